"""The solver loop: pick a neighbourhood, solve it exactly, and keep the step unless it is worse."""

import time
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnnsolve.arrays import Ints
from bnnsolve.search.neighbourhoods import PICKERS, Situation
from bnnsolve.search.objective import Scored
from bnnsolve.search.reduction import Neighbourhood, reduce
from bnnsolve.search.result import KindReport
from bnnsolve.search.solver_stage import SUBPROBLEM_SECONDS, SolverStage
from bnnsolve.solvers import BACK_ENDS
from bnnsolve.solvers.circuit import Solution, Status

QUEUED_PER_WORKER = 3  # so that one slow subproblem leaves no worker idle
FIRST_SIZE = 4.0
GROWTH, SHRINKAGE = 1.02, 0.88  # in balance when six subproblems in seven are proved
FAITHFUL = 0.85  # the least share of the goals' weight that a batch should hold
MEMORY = 0.95  # of a kind's gain and effort, from one subproblem to the next
EXPLORATION = 0.2  # the share of subproblems whose kind is drawn evenly


class Proposal(NamedTuple):
    kind: "Kind"
    area: Neighbourhood
    coverage: float
    solution: Solution
    building_seconds: float
    solving_seconds: float

    @property
    def exact(self) -> bool:
        """Optimal for the whole objective, not just for a sample of its goals."""
        return self.solution.status is Status.OPTIMAL and self.coverage == 1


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
        report.exact += proposal.exact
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


def improve(stage: SolverStage) -> tuple[list[KindReport], int]:
    """Each kind's report, and in how many neighbourhoods the last weights are optimal.

    Proposals are made side by side but taken in the order of asking, so runs repeat.
    """
    workers, free, budget = stage.settings.workers, stage.settings.free, stage.budget
    kinds = [Kind(KindReport(name, float(free or FIRST_SIZE))) for name in PICKERS]
    queue: deque[tuple[Scored, Future[Proposal | None]]] = deque()
    known_costs: dict[int, Ints] = {}
    settled: set[bytes] = set()
    now, asked = stage.standing, 0
    while True:
        while len(queue) < QUEUED_PER_WORKER * workers and budget.used(asked / workers) < 1:
            kind = choose(kinds, stage.rng)
            situation = Situation(stage.objective, now, stage.rng.spawn(1)[0], known_costs)
            size = round(kind.report.size)
            queue.append((now, stage.threads.submit(_propose, stage, kind, size, situation)))
            asked += 1
        if not queue:
            return [kind.report for kind in kinds], len(settled)
        basis, pending = queue.popleft()
        if proposal := stage.wait_for(pending):
            before, area, chosen = now, proposal.area, proposal.solution.chosen
            if any(chosen):
                now = stage.standing = stage.step(now, area.apply(now.perceptrons.signs, chosen))
            if now is not before:
                known_costs, settled = {}, set()
            proposal.kind.learn(proposal, before.cost - now.cost, budget.counted, not free)
            # A proof about weights that have changed since it was asked for is no proof.
            if proposal.exact and basis is before:
                settled.add(area.identity())
        stage.report(budget.used((asked - len(queue)) / workers), now)


def _propose(stage: SolverStage, kind: Kind, size: int, situation: Situation) -> Proposal | None:
    settings, budget = stage.settings, stage.budget
    if budget.used(0) >= 1:
        return None
    started = time.perf_counter()
    area = PICKERS[kind.report.name](situation, size)
    goals, coverage = reduce(stage.objective, situation.now, area, settings.batch, situation.rng)
    built = time.perf_counter() - started
    # A size that the user has fixed may need longer, and so may a program that must start first.
    slow = settings.free or settings.back_end not in BACK_ENDS
    seconds = SUBPROBLEM_SECONDS * (10 if slow else 1)
    if not budget.counted:
        seconds = min(seconds, budget.seconds_left)
    solution, solving = stage.solvers.solve(goals, stage.request(seconds, situation.rng))
    return Proposal(kind, area, coverage, solution, built, solving)
