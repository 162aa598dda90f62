"""The solver loop: pick a neighbourhood, solve it exactly, and keep the step unless it is worse."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from bnnsolve.arrays import Ints, Words
from bnnsolve.search.budget import Budget
from bnnsolve.search.neighbourhoods import PICKERS, Situation, whole_network
from bnnsolve.search.objective import Objective, Scored
from bnnsolve.search.outcome import BatchReport, KindReport
from bnnsolve.search.reduction import Neighbourhood, reduce
from bnnsolve.search.settings import Settings
from bnnsolve.solvers.processes import SolverProcesses
from bnnsolve.solvers.subproblem import Request, Solution, Status

SUBPROBLEM_SECONDS = 0.2
GRACE_SECONDS = 0.6  # for a solver to hand over what it has, before its process is ended
QUEUED_PER_WORKER = 3  # so that one slow subproblem leaves no worker idle
FIRST_SIZE = 4.0
GROWTH, SHRINKAGE = 1.02, 0.88  # in balance when six subproblems in seven are proved
FAITHFUL = 0.85  # the least share of the goals' weight that a batch should hold
MEMORY = 0.95
EXPLORATION = 0.2

Answer = TypeVar("Answer")


class Proposal(NamedTuple):
    kind: "Kind"
    area: Neighbourhood
    coverage: float
    solution: Solution
    building_seconds: float
    solving_seconds: float


@dataclass
class Kind:
    """A kind of neighbourhood: the size that the solver can manage, and what it lately earned."""

    report: KindReport
    recent_gain: float = 0.0
    recent_effort: float = 0.0

    def learn(self, proposal: Proposal, gain: int, counted: bool, adapt: bool) -> None:
        report, proved = self.report, proposal.solution.status is Status.OPTIMAL
        report.tried += 1
        report.optimal += proved
        report.improving += gain > 0
        report.gain += gain
        report.building_seconds += proposal.building_seconds
        report.solving_seconds += proposal.solving_seconds
        seconds = proposal.building_seconds + proposal.solving_seconds
        self.recent_gain = MEMORY * self.recent_gain + gain
        self.recent_effort = MEMORY * self.recent_effort + (
            proposal.solution.work if counted else seconds
        )
        if adapt:
            # The optimum of a sample is worth having only while it helps on all the rows.
            manageable = proved and (proposal.coverage >= FAITHFUL or gain > 0)
            offered = len(proposal.area.masks) + 1
            report.size = max(
                2.0, min(offered, report.size * (GROWTH if manageable else SHRINKAGE))
            )


def choose(kinds: list[Kind], rng: np.random.Generator) -> Kind:
    """Mostly in proportion to recent gain per second."""
    rates = np.array([kind.recent_gain / (kind.recent_effort + 1e-3) for kind in kinds]) + 1e-9
    chances = (1 - EXPLORATION) * rates / rates.sum() + EXPLORATION / len(kinds)
    return kinds[rng.choice(len(kinds), p=chances)]


@dataclass
class SolverStage:
    objective: Objective
    settings: Settings
    solvers: SolverProcesses
    threads: ThreadPoolExecutor
    budget: Budget
    rng: np.random.Generator
    report: Callable[[float, Scored], None]

    def improve(self, now: Scored, pool: Words) -> tuple[Scored, list[KindReport]]:
        """Proposals are made side by side but taken in the order of asking, so runs repeat."""
        workers, free = self.settings.workers, self.settings.free
        usable = [name for name in PICKERS if name != "pool" or len(pool)]
        kinds = [Kind(KindReport(name, float(free or FIRST_SIZE))) for name in usable]
        queue: deque[Future[Proposal | None]] = deque()
        known_costs: dict[int, Ints] = {}
        asked = 0
        while True:
            while (
                len(queue) < QUEUED_PER_WORKER * workers and self.budget.used(asked / workers) < 1
            ):
                kind = choose(kinds, self.rng)
                situation = Situation(self.objective, now, pool, self.rng.spawn(1)[0], known_costs)
                queue.append(
                    self.threads.submit(self._propose, kind, round(kind.report.size), situation)
                )
                asked += 1
            if not queue:
                return now, [kind.report for kind in kinds]
            if proposal := self._await(queue.popleft(), now):
                after = self._step(now, proposal.area, proposal.solution)
                proposal.kind.learn(proposal, now.cost - after.cost, self.budget.counted, not free)
                if after is not now:
                    now, known_costs = after, {}
            self.report(self.budget.used((asked - len(queue)) / workers), now)

    def solve_whole(self, now: Scored) -> tuple[Scored, BatchReport]:
        """One model of every weight, on one batch of rows, with all the time and workers."""
        rows, margin = self.objective.rows, self.objective.margin
        batch = np.sort(self.rng.permutation(len(rows.labels))[: self.settings.batch])
        area = whole_network(now.weights, rows.width)
        goals, _ = reduce(self.objective, now, area, np.iinfo(np.int32).max, self.rng, batch)
        seconds = (
            SUBPROBLEM_SECONDS * self.budget.rounds
            if self.budget.rounds
            else self.budget.seconds_left
        )
        request = self._request(seconds, self.rng, whole_network=True)
        solution, _ = self._await(self.threads.submit(self.solvers.solve, goals, request), now)
        if solution.status is Status.UNKNOWN:
            return now, BatchReport(len(batch), solution.status)

        solved = Objective(rows.take(batch), margin, len(batch)).score(
            area.apply(now.weights, solution.chosen)
        )
        after = self._step(now, area, solution)
        value = solved.correct if margin == 0 else solved.cost
        bound = value + solution.gap if margin == 0 else value - solution.gap
        return after, BatchReport(len(batch), solution.status, value, bound, kept=after is not now)

    def _propose(self, kind: Kind, size: int, situation: Situation) -> Proposal | None:
        if self.budget.used(0) >= 1:
            return None
        started = time.perf_counter()
        area = PICKERS[kind.report.name](situation, size)
        goals, coverage = reduce(
            self.objective, situation.now, area, self.settings.batch, situation.rng
        )
        built = time.perf_counter() - started
        # A size that the user has fixed may well need longer than one that adapts.
        seconds = SUBPROBLEM_SECONDS * (10 if self.settings.free else 1)
        if not self.budget.counted:
            seconds = min(seconds, self.budget.seconds_left)
        solution, solving = self.solvers.solve(goals, self._request(seconds, situation.rng))
        return Proposal(kind, area, coverage, solution, built, solving)

    def _request(
        self, seconds: float, rng: np.random.Generator, whole_network: bool = False
    ) -> Request:
        threads = self.settings.workers if whole_network else 1
        seed = int(rng.integers(2**31))
        return Request(
            str(self.settings.back_end), seconds, self.budget.counted, seed, threads, whole_network
        )

    def _step(self, now: Scored, area: Neighbourhood, solution: Solution) -> Scored:
        if not any(solution.chosen):
            return now
        after = self.objective.rescore(now, area.apply(now.weights, solution.chosen))
        return after if after.cost <= now.cost else now

    def _await(self, future: Future[Answer], now: Scored) -> Answer:
        while not wait([future], timeout=0.05).done:
            if self.budget.used(0) >= 1:
                self.solvers.interrupt()
                if not wait([future], timeout=GRACE_SECONDS).done:
                    self.solvers.kill()
                break
            self.report(self.budget.used(0), now)
        return future.result()
