"""Run tasks on a Dask cluster. Dask waits for ever by design, so the time limits are ours."""

import asyncio
import pickle
import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import dask
from distributed import Client, KilledWorker
from distributed.comm import get_address_host_port

from bnnsolve.errors import InputError, VerificationError
from bnnsolve.parallel import Result, Task
from bnnsolve.parallel.worker import TOPIC, Parcel, run_linked
from bnnsolve.progress import Listener, Stop

CONNECT_SECONDS = 5.0
FIRST_WORKER_SECONDS = 10.0
SILENT_SECONDS = 30.0  # later on, when there is work to lose and a worker may be restarting
CLOSE_SECONDS = 0.5
TICK_SECONDS = 0.1


class Cluster:
    """A cluster is the workers that a Dask scheduler has at the moment."""

    def __init__(self, address: str, client: Any, stop: Stop) -> None:
        self.address, self.client, self.stop = address, client, stop
        self.executor = client.get_executor()
        self.listeners: dict[str, Listener] = {}
        self.slots = 0
        self.patience, self.last_had_workers = FIRST_WORKER_SECONDS, time.monotonic()
        client.subscribe_topic(TOPIC, self._hear)
        self.counting = asyncio.run_coroutine_threadsafe(self._count(), client.loop.asyncio_loop)

    def submit(self, task: Task[Result], listener: Listener) -> Future[Any]:
        """Send a task to the scheduler. Its future holds the pickled result."""
        key = f"bnnsolve-{uuid.uuid4().hex}"
        self.listeners[key] = listener
        parcel = pickle.dumps(Parcel(partial(run_linked, task)))
        self._check_health()
        future: Future[Any] = self.executor.submit(pickle.loads, parcel, key=key)
        return future

    def collect(self, running: dict[Future[Any], int]) -> list[tuple[int, Any]]:
        """Return the numbers and results of the tasks that end soon. A stop gives up the rest."""
        ended = wait(running, TICK_SECONDS, FIRST_COMPLETED).done
        results = [(running.pop(future), self._result(future)) for future in ended]
        if self.stop.is_set():
            running.clear()
        elif running:
            self._check_health()
        return results

    def close(self) -> None:
        """Leave the cluster. The scheduler then cancels the tasks that are left."""
        self.listeners.clear()
        self.counting.cancel()
        with suppress(OSError):
            self.client.close(CLOSE_SECONDS)

    def _result(self, future: Future[bytes]) -> Any:
        try:
            return pickle.loads(future.result())
        except (InputError, VerificationError):
            raise
        except CancelledError:
            raise self._lost() from None
        except KilledWorker:
            cause = "died each time that it ran one of the tasks; it may lack memory"
        except ModuleNotFoundError as error:
            cause = f"lacks {error.name}; install the same bnnsolve on every worker"
        except Exception as error:
            cause = f"failed: {type(error).__name__}: {error}"
        raise ChildProcessError(f"a worker of {self.address} {cause}")

    def _hear(self, event: tuple[float, tuple[str, bytes]]) -> None:
        _, (key, progress) = event
        # Other commands on the same cluster share the topic.
        if listener := self.listeners.get(key):
            listener(pickle.loads(progress))

    async def _count(self) -> None:
        """Keep counting the slots, on Dask's own thread, since a frozen scheduler never answers."""
        while True:
            self.slots = sum((await self.client.nthreads(asynchronous=True)).values())
            if self.slots:
                self.patience, self.last_had_workers = SILENT_SECONDS, time.monotonic()
            await asyncio.sleep(2 * TICK_SECONDS)

    def _check_health(self) -> None:
        overdue = time.monotonic() - self.last_had_workers > self.patience
        if self.client.status != "running" or self.counting.done() or (overdue and self.slots):
            raise self._lost()
        if overdue:
            raise ConnectionError(
                f"the scheduler at {self.address} has had no workers for {self.patience:g} s; "
                f"start some with 'dask worker {self.address}'"
            )

    def _lost(self) -> ConnectionError:
        return ConnectionError(f"the scheduler at {self.address} has stopped answering")


@contextmanager
def open_cluster(address: str, stop: Stop) -> Iterator[Cluster]:
    """Connect to a scheduler for the length of a `with` block."""
    # Tasks carry their rows on purpose: data that is scattered is lost with its worker.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
        cluster = Cluster(address, _connect(address), stop)
        try:
            yield cluster
        finally:
            cluster.close()


def _connect(address: str) -> Any:
    """Return a client. Dask's time limit misses a peer that accepts and then says nothing."""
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
            f"no Dask scheduler answers at {address}; start one with 'dask scheduler'"
        ) from None
    except (ValueError, TypeError, RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"cannot use the scheduler {address!r} ({error}); an address is like tcp://HOST:8786"
        ) from None
