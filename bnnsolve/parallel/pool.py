"""Spread folds, restarts and the study's runs over threads or a cluster."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Protocol

from bnnsolve.errors import InputError
from bnnsolve.parallel import Link, Result, Task
from bnnsolve.progress import Listener, Progress, Stop


class Workers(Protocol):
    """Workers are this machine's threads, or a cluster's."""

    slots: int  # how many tasks they can run at once, which may change

    def submit(self, task: Task[Result], listener: Listener) -> Future[Result]:
        """Start a task."""

    def collect(self, running: dict[Future[Result], int]) -> list[tuple[int, Result]]:
        """Wait a while, take ended tasks out of `running`, and return their numbers and results."""


@dataclass(frozen=True)
class Pool:
    """A pool keeps its workers busy with independent tasks."""

    workers: Workers
    stop: Stop

    def run(
        self,
        tasks: Iterable[Task[Result]],
        listener: Callable[[int, Progress], None] = lambda *_: None,
    ) -> Iterator[tuple[int, Result]]:
        """Yield each task's number, from 0, and its result as they come.

        A task is drawn only when a slot is free. `listener` hears its number and its events, on
        any thread. After a stop, some results are missing and others are cut short.
        """
        waiting = enumerate(tasks)
        running: dict[Future[Result], int] = {}
        ended: list[tuple[int, Result]] = []
        while True:
            while len(running) < max(1, self.workers.slots) and not self.stop.is_set():
                if not (drawn := next(waiting, None)):
                    break
                number, task = drawn
                running[self.workers.submit(task, partial(listener, number))] = number
            yield from ended
            if not running:
                return
            ended = self.workers.collect(running)


@dataclass
class Threads:
    """Threads suffice, since the kernels release the GIL and solvers have their own processes."""

    executor: ThreadPoolExecutor
    slots: int
    stop: Stop

    def submit(self, task: Task[Result], listener: Listener) -> Future[Result]:
        """Start a task on a thread."""
        return self.executor.submit(task, Link(self.stop, listener))

    def collect(self, running: dict[Future[Result], int]) -> list[tuple[int, Result]]:
        """Wait for a task to end, and return the numbers and results of all that have."""
        ended = wait(running, return_when=FIRST_COMPLETED).done
        return [(running.pop(future), future.result()) for future in ended]


@contextmanager
def open_pool(scheduler: str | None, slots: int, stop: Stop) -> Iterator[Pool]:
    """Open a pool of `slots` threads, or of a scheduler's workers. A failure stops every task."""
    with ExitStack() as resources:
        workers: Workers
        if scheduler is None:
            workers = Threads(resources.enter_context(ThreadPoolExecutor(slots)), slots, stop)
        elif find_spec("distributed"):
            from bnnsolve.parallel.cluster import open_cluster

            workers = resources.enter_context(open_cluster(scheduler, stop))
        else:
            raise InputError(
                '`scheduler` needs Dask; in the folder of bnnsolve, run pip install ".[cluster]"'
            )
        try:
            yield Pool(workers, stop)
        except BaseException:
            stop.set()
            raise
