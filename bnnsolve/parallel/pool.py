"""The one seam through which folds, restarts and the study's runs are spread."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import takewhile
from typing import Any, Protocol

from joblib import Parallel, ParallelBackendBase, delayed

from bnnsolve.errors import InputError
from bnnsolve.parallel import Link, Listener, Result, Stop, Task


class Place(Protocol):
    """Where tasks run."""

    @property
    def slots(self) -> int:
        """How many can run at once."""

    def linked(self, number: int, task: Task[Result], listener: Listener) -> Callable[[], Result]:
        """The task as a call that finds its own link."""

    def submit(self, batch: Callable[[], list[Any]]) -> Future[list[Any]]:
        """Start a batch of such calls. A batch that is given up on a stop has no results."""


@dataclass(frozen=True)
class Pool:
    place: Place
    stop: Stop

    def run(
        self, tasks: Iterable[Task[Result]], listener: Listener = lambda *_: None
    ) -> Iterator[tuple[int, Result]]:
        """Each task's number from 0 and its result, as they come. Tasks are drawn as needed.

        After a stop, some results are missing and others are cut short.
        """
        wanted = takewhile(lambda _: not self.stop.is_set(), tasks)
        parallel = Parallel(
            backend=_Backend(self.place), batch_size=1, return_as="generator_unordered"
        )
        yield from parallel(
            delayed(_numbered)(number, self.place.linked(number, task, listener))
            for number, task in enumerate(wanted)
        )


@contextmanager
def open_pool(scheduler: str | None, slots: int, stop: Stop) -> Iterator[Pool]:
    """`slots` threads, or else the scheduler's workers. A failure stops every task."""
    # After a failure, joblib would add a paragraph on the tasks that were left.
    warnings.filterwarnings("ignore", r"-?\d+ tasks ", module="joblib")
    with ExitStack() as resources:
        place: Place
        if scheduler is None:
            place = _Cores(resources.enter_context(ThreadPoolExecutor(slots)), slots, stop)
        elif find_spec("distributed"):
            from bnnsolve.parallel.cluster import open_cluster

            place = resources.enter_context(open_cluster(scheduler, stop))
        else:
            raise InputError(
                '--scheduler needs Dask; in the folder of bnnsolve, run pip install ".[cluster]"'
            )
        try:
            yield Pool(place, stop)
        except BaseException:
            stop.set()
            raise


@dataclass(frozen=True)
class _Cores:
    """Threads suffice, since the kernels release the GIL and solvers have their own processes."""

    threads: ThreadPoolExecutor
    slots: int
    stop: Stop

    def linked(self, number: int, task: Task[Result], listener: Listener) -> Callable[[], Result]:
        return partial(task, Link(self.stop, partial(listener, number)))

    def submit(self, batch: Callable[[], list[Any]]) -> Future[list[Any]]:
        return self.threads.submit(lambda: [] if self.stop.is_set() else batch())


class _Backend(ParallelBackendBase):  # type: ignore[misc]
    """joblib's own back ends would not do.

    The threading one leaves its tasks running after a failure. The Dask one hangs when Dask gives
    up on a task, and loses large arguments with the worker that held them.
    """

    supports_retrieve_callback = True

    def __init__(self, place: Place) -> None:
        super().__init__()
        self.place = place

    def effective_n_jobs(self, _asked: int) -> int:
        # Told of a single slot, joblib would run the tasks itself, in the calling thread.
        return max(2, self.place.slots)

    def submit(self, batch: Any, callback: Any) -> Future[list[Any]]:
        future = self.place.submit(batch)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Future[list[Any]]) -> list[Any]:
        return future.result()


def _numbered(number: int, call: Callable[[], Result]) -> tuple[int, Result]:
    return number, call()
