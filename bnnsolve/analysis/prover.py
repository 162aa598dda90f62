"""Answering a question in stages: bounds, a greedy attack, a compiled search, and a solver."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from bnnsolve.analysis import kernels
from bnnsolve.analysis.question import Question
from bnnsolve.analysis.region import Region
from bnnsolve.analysis.results import Effort, Stage
from bnnsolve.arrays import Ints
from bnnsolve.parallel import Link
from bnnsolve.parallel.pool import open_pool
from bnnsolve.progress import Listener, Progress, Stop
from bnnsolve.search.settings import all_cores
from bnnsolve.solvers.circuit import Request, Status
from bnnsolve.solvers.processes import SolverProcesses

# The back end behind each choice of solver. With "auto", the compiled search goes first.
BACK_ENDS = {"auto": "cpsat", "cpsat": "cpsat", "maxsat": "rc2"}
STEPS_AT_ONCE = 1_000_000  # of the compiled search, between two looks at the clock
SEARCH_STEPS = 30_000_000  # before the solver takes over
GLANCE = 0.05  # of the time that is left, for a question whose answer is not needed
ATTACK_STEPS = 30  # beyond those that spend the budget

Result = TypeVar("Result")


class Answer(NamedTuple):
    """An answer is a row of another class, or else says whether none can exist."""

    witness: Ints | None = None
    impossible: bool = False


class Prover:
    """A prover holds what the rows of one command share. Its solvers start when first needed."""

    def __init__(self, effort: Effort, stop: Stop) -> None:
        self.effort, self.stop, self.workers = effort, stop, effort.workers or all_cores()
        self._processes: SolverProcesses | None = None
        self._starting = threading.Lock()

    def inquiry(self, share: float = 1) -> "Inquiry":
        """Begin an inquiry that may take that share of a row's time."""
        return Inquiry(self, time.perf_counter() + share * self.effort.time)

    def for_each(
        self, rows: int, work: Callable[[int, "Inquiry"], Result], listener: Listener, verb: str
    ) -> list[Result]:
        """Do the work for each row, across the cores. After a stop, only whole results are kept."""
        done: dict[int, Result] = {}
        waiting = iter(range(rows))
        self.workers = min(self.workers, rows)

        def task(_link: Link) -> None:
            for index in waiting:
                result = work(index, self.inquiry())
                if self.stop.is_set():
                    return
                done[index] = result
                listener(Progress(len(done) / rows, f"{len(done):,} of {rows:,} rows {verb}"))

        with self._ending_solvers(), open_pool(None, self.workers, self.stop) as pool:
            for _ in pool.run([task] * self.workers):
                pass
        return [done[index] for index in sorted(done)]

    def processes(self) -> SolverProcesses:
        """Return the solver's processes, one for each worker."""
        with self._starting:
            if self._processes is None:
                self._processes = SolverProcesses(BACK_ENDS[self.effort.solver], self.workers)
                self._processes.wait_until_ready()
            return self._processes

    @contextmanager
    def _ending_solvers(self) -> Iterator[None]:
        """End the solvers at a stop, since the workers that wait for them cannot."""
        finished = threading.Event()

        def watch() -> None:
            while not finished.wait(0.05):
                if self.stop.is_set() and self._processes:
                    self._processes.end()

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            finished.set()
            if self._processes:
                self._processes.close()


@dataclass
class Inquiry:
    """An inquiry puts the questions about one row, and keeps count of its time and its stages."""

    prover: Prover
    deadline: float
    searched: bool = False
    solved: bool = False

    @property
    def stage(self) -> Stage:
        """Name the last stage that any answer took: "bounds", "search", "cpsat" or "maxsat"."""
        if self.solved:
            return "maxsat" if self.prover.effort.solver == "maxsat" else "cpsat"
        return "search" if self.searched else "bounds"

    def ask(self, region: Region, budget: int | None, share: float = 1) -> Answer:
        """Ask for a row of another class, within that share of the time that is left.

        A share of 0 is for an answer that would be nice to have, and allows it only a moment.
        """
        if self.prover.stop.is_set():
            return Answer()
        questions = []
        for rival in region.rivals(budget):
            question = region.question(rival, budget)
            if (options := _attack(question)) is not None:
                return Answer(region.changed(question.states[options]))
            questions.append(question)
        deadline = self.deadline - (1 - (share or GLANCE)) * (self.deadline - time.perf_counter())
        searching = self.prover.effort.solver == "auto"
        for question in questions:
            options, impossible = None, False
            if searching:
                options, impossible = self._search(question, deadline, SEARCH_STEPS if share else 1)
            if options is None and not impossible and (share or not searching):
                options, impossible = self._solve(question, deadline)
            if not impossible:
                return Answer(None if options is None else region.changed(question.states[options]))
        return Answer(impossible=True)

    def _in_time(self, deadline: float) -> bool:
        return time.perf_counter() < deadline and not self.prover.stop.is_set()

    def _search(self, question: Question, deadline: float, steps: int) -> Answer:
        """Answer with options in place of a row, if the compiled search gets to the end."""
        starts, costs, count = question.starts, question.costs, len(question.needs)
        gains = np.zeros((len(costs), count + -count % kernels.LANES), np.int16)
        gains[:, :count] = question.gains
        # The perceptrons that fill the last lanes need 1 and gain nothing, so they never count.
        needs = np.ones((len(starts), gains.shape[1]), np.int16)
        needs[0, :count] = question.needs
        left = np.full(len(starts), question.budget)
        path = kernels.Path(np.zeros(1, np.int64), starts - 1, left, needs)
        reach = kernels.reach_of(gains, starts, costs, question.budget)
        for _ in range(0, steps, STEPS_AT_ONCE):
            if not self._in_time(deadline):
                break
            kernels.search(gains, starts, costs, reach, question.enough, STEPS_AT_ONCE, path)
            if not 0 <= path.depth[0] < len(starts) - 1:
                self.searched = True
                return Answer(impossible=True) if path.depth[0] < 0 else Answer(path.chosen[:-1])
        return Answer()

    def _solve(self, question: Question, deadline: float) -> Answer:
        """Answer with options in place of a row, if the solver gets to the end."""
        if not self._in_time(deadline):
            return Answer()
        seconds, began = deadline - time.perf_counter(), time.perf_counter()
        processes = self.prover.processes()
        self.deadline += time.perf_counter() - began  # no row pays for starting the solvers
        request = Request(BACK_ENDS[self.prover.effort.solver], seconds)
        solution, _ = processes.solve(question.circuit, request)
        if solution.status is not Status.OPTIMAL:
            return Answer()
        self.solved = True
        if solution.bound:
            return Answer(impossible=True)
        return Answer(question.options_in(solution.chosen))


def _attack(question: Question) -> Ints | None:
    """Return options with which the rival wins, if greedy steps find some."""
    chosen = question.starts[:-1].copy()
    steps = ATTACK_STEPS + question.budget
    found = kernels.attack(
        question.gains,
        question.starts,
        question.costs,
        question.needs,
        question.enough,
        question.budget,
        steps,
        chosen,
    )
    return chosen if found else None
