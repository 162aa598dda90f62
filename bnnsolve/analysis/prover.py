"""Answering a question in stages: bounds, a greedy attack, a compiled search, and a solver."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from bnnsolve.analysis.effort import Effort
from bnnsolve.analysis.question import Question
from bnnsolve.analysis.region import Region
from bnnsolve.analysis.results import Stage
from bnnsolve.analysis.search import Search, attack, compile_kernels
from bnnsolve.arrays import Ints
from bnnsolve.parallel import Link
from bnnsolve.parallel.pool import open_pool
from bnnsolve.progress import Listener, Progress, Stop
from bnnsolve.search.settings import all_cores
from bnnsolve.solvers.circuit import Request, Status
from bnnsolve.solvers.processes import SolverProcesses

# The back end behind each choice of solver. With "auto", the compiled search goes first.
BACK_ENDS = {"auto": "cpsat", "cpsat": "cpsat", "maxsat": "rc2"}
ATTACK_STEPS = 30
# A stretch of the compiled search has so many steps, of a few nanoseconds each.
FIRST_STEPS, GLANCE_STEPS, MOST_STEPS = 20_000, 100_000, 5_000_000
SEARCH_SHARE = 0.7  # of a question's time, before the solver takes over
GLANCE = 0.05  # of the time that is left, for a question whose answer is not needed
MOMENT = 0.02  # seconds of a solver

Result = TypeVar("Result")


class Answer(NamedTuple):
    """An answer has the states of a row of another class, or else says whether none can exist."""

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
        compile_kernels()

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
    strained: bool = False  # whether some question has taken more than a moment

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
            if (states := attack(question, ATTACK_STEPS)) is not None:
                return Answer(region.changed(states))
            questions.append(question)
        deadline = self.deadline - (1 - (share or GLANCE)) * (self.deadline - time.perf_counter())
        for question in questions:
            states, impossible = self._decide(question, deadline, needed=share > 0)
            if not impossible:
                return Answer(None if states is None else region.changed(states))
        return Answer(impossible=True)

    def _decide(self, question: Question, deadline: float, needed: bool) -> Answer:
        """Search, unless the user named a solver, and give the solver what that leaves open."""
        if self.prover.effort.solver == "auto":
            now = time.perf_counter()
            answer = self._search(question, now + SEARCH_SHARE * (deadline - now), needed)
            if answer.witness is not None or answer.impossible or not needed:
                return answer
        elif (states := attack(question, 10 * ATTACK_STEPS)) is not None:
            return Answer(states)
        return self._solve(question, deadline)

    def _in_time(self, deadline: float) -> bool:
        return time.perf_counter() < deadline and not self.prover.stop.is_set()

    def _search(self, question: Question, deadline: float, needed: bool) -> Answer:
        """Search in ever longer stretches. Between them, ever longer attacks look for a witness."""
        search, steps = Search(question), FIRST_STEPS
        while self._in_time(deadline) and (needed or steps <= GLANCE_STEPS):
            if search.run(steps):
                self.searched = True
                return Answer(search.states, search.states is None)
            self.strained = True
            if steps < MOST_STEPS:
                steps *= 4
                if (states := attack(question, steps // question.gains.size)) is not None:
                    return Answer(states)
        return Answer()

    def _solve(self, question: Question, deadline: float) -> Answer:
        if not self._in_time(deadline):
            return Answer()
        began = time.perf_counter()
        request = Request(BACK_ENDS[self.prover.effort.solver], deadline - began)
        processes = self.prover.processes()
        self.deadline += time.perf_counter() - began  # no row pays for starting the solvers
        solution, taken = processes.solve(question.circuit, request)
        self.strained |= taken > MOMENT
        if solution.status is not Status.OPTIMAL:
            return Answer()
        self.solved = True
        return (
            Answer(impossible=True) if solution.bound else Answer(question.decode(solution.chosen))
        )
