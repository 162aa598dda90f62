"""A Dask cluster as a place for tasks. Dask waits for ever by design, so a watchdog does not."""

import logging
import pickle
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import dask
from distributed import Client, KilledWorker
from distributed.comm import get_address_host_port
from distributed.versions import VersionMismatchWarning

from bnnsolve.errors import InputError, VerificationError
from bnnsolve.parallel import Listener, Result, Stop, Task
from bnnsolve.parallel.worker import TOPIC, Parcel, run_linked

CONNECT_SECONDS = 5.0
FIRST_WORKER_SECONDS = 10.0
SILENT_SECONDS = 30.0  # later on, when there is work to lose and a worker may be restarting
CLOSE_SECONDS = 0.5
TICK_SECONDS = 0.1


@contextmanager
def open_cluster(address: str, stop: Stop) -> Iterator["Cluster"]:
    # Whatever Dask would log here at length is either harmless or ends in an error of one line.
    logging.disable()
    warnings.filterwarnings("ignore", category=VersionMismatchWarning)
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
        client = _connect(address)
        cluster = Cluster(address, client, stop)
        try:
            cluster.begin()
            yield cluster
        finally:
            cluster.closed.set()
            # The scheduler cancels the tasks of a client that has gone, however it went.
            with suppress(OSError):
                client.close(CLOSE_SECONDS)


def _connect(address: str) -> Any:
    """Dask's time limit does not cover a peer that accepts the connection and then says nothing."""
    client: Future[Any] = Future()

    def connect() -> None:
        try:
            client.set_result(
                Client(address, timeout=CONNECT_SECONDS, set_as_default=False, name="bnnsolve")
            )
        except Exception as error:
            client.set_exception(error)

    try:
        # Dask would read a missing host or port as this machine's, or as any.
        if not all(get_address_host_port(address)):
            raise ValueError("it lacks a host or a port")
        threading.Thread(target=connect, daemon=True).start()
        return client.result(CONNECT_SECONDS)
    except OSError:
        raise ConnectionError(
            f"no Dask scheduler answers at {address}; start one with `dask scheduler`"
        ) from None
    except (ValueError, TypeError, RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"cannot use the scheduler {address!r} ({error}); an address is like tcp://HOST:8786"
        ) from None


@dataclass
class Cluster:
    address: str
    client: Any
    stop: Stop
    slots: int = 0
    closed: threading.Event = field(default_factory=threading.Event)
    answered: float = field(default_factory=time.monotonic)  # when the scheduler last did
    staffed: float = field(default_factory=time.monotonic)  # when it last had a worker
    listeners: dict[str, Callable[[Any], None]] = field(default_factory=dict)
    pending: dict[Any, Future[list[Any]]] = field(default_factory=dict)  # by Dask's future

    def begin(self) -> None:
        self.client.subscribe_topic(TOPIC, self._hear)
        threading.Thread(target=self._count_slots, daemon=True).start()
        while not self.slots:
            if fault := self._silence(FIRST_WORKER_SECONDS):
                raise fault
            time.sleep(TICK_SECONDS / 10)
        threading.Thread(target=self._watch, daemon=True).start()

    def linked(self, number: int, task: Task[Result], listener: Listener) -> Callable[[], Result]:
        name = uuid.uuid4().hex
        self.listeners[name] = partial(listener, number)
        return partial(run_linked, task, name)

    def submit(self, batch: Callable[[], list[Any]]) -> Future[list[Any]]:
        answer: Future[list[Any]] = Future()
        try:
            remote = self.client.submit(
                pickle.loads, Parcel.wrap(batch), key=f"bnnsolve-{uuid.uuid4().hex}"
            )
        except Exception as error:  # raised in one of joblib's callbacks, it would go unseen
            answer.set_exception(self._in_one_line(error))
        else:
            self.pending[remote] = answer
            # Not Dask's own callbacks: they share a thread that a lost scheduler blocks for good.
            threading.Thread(target=self._collect, args=(remote,), daemon=True).start()
        return answer

    def _collect(self, remote: Any) -> None:
        try:
            self._settle(remote, pickle.loads(remote.result()))
        except (Exception, CancelledError) as error:
            self._settle(remote, self._in_one_line(error))

    def _settle(self, remote: Any, outcome: list[Any] | BaseException) -> None:
        """Dask and the watchdog may both come here for a task; the first one counts."""
        if answer := self.pending.pop(remote, None):
            if isinstance(outcome, BaseException):
                answer.set_exception(outcome)
            else:
                answer.set_result(outcome)

    def _hear(self, event: tuple[float, tuple[str, bytes]]) -> None:
        _, (name, news) = event
        # Other commands on the same cluster share the topic.
        if name in self.listeners and not self.closed.is_set():
            self.listeners[name](pickle.loads(news))

    def _count_slots(self) -> None:
        """On a thread of its own, since a frozen scheduler never answers."""
        while not self.closed.is_set():
            with suppress(Exception, CancelledError):
                self.slots = sum(self.client.nthreads().values())
                self.answered = time.monotonic()
                self.staffed = self.answered if self.slots else self.staffed
            self.closed.wait(5 * TICK_SECONDS)

    def _watch(self) -> None:
        while not self.closed.wait(TICK_SECONDS):
            fault = self._silence(SILENT_SECONDS)
            if fault or self.stop.is_set():
                for remote in list(self.pending):
                    self._settle(remote, fault or [])

    def _silence(self, patience: float) -> ConnectionError | None:
        if self.client.status != "running":
            return self._lost()
        if time.monotonic() - self.staffed < patience:
            return None
        if self.answered == self.staffed:
            return self._lost()
        return ConnectionError(
            f"the scheduler at {self.address} has had no workers for {patience:g} s; "
            f"start some with `dask worker {self.address}`"
        )

    def _lost(self) -> ConnectionError:
        return ConnectionError(f"the scheduler at {self.address} has stopped answering")

    def _in_one_line(self, error: BaseException) -> BaseException:
        if isinstance(error, InputError | VerificationError):
            return error
        if isinstance(error, CancelledError) or self.client.status != "running":
            return self._lost()
        if isinstance(error, KilledWorker):
            cause = "died each time that it ran one of the tasks; it may lack memory"
        elif isinstance(error, ModuleNotFoundError):
            cause = f"lacks {error.name}; install the same bnnsolve on every worker"
        else:
            cause = f"failed: {type(error).__name__}: {error}"
        return ChildProcessError(f"a worker of {self.address} {cause}")
