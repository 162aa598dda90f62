"""The solver loop: pick a neighbourhood, solve it exactly, and keep the step unless it is worse.

For most of its budget the loop works on fresh augmented rows, so that it cannot learn any by heart.
It ends on the rows of the objective, which are the only ones that its proofs are about.
"""

import math
import time
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnnsolve.search.choices import Neighbourhood
from bnnsolve.search.neighbourhoods import PICKERS, Picker, Situation
from bnnsolve.search.objective import Scored
from bnnsolve.search.reduction import reduce
from bnnsolve.search.result import KindReport
from bnnsolve.search.solver_stage import SUBPROBLEM_SECONDS, SolverStage
from bnnsolve.search.survey import Surveyor
from bnnsolve.solvers import BACK_ENDS
from bnnsolve.solvers.circuit import Solution, Status

QUEUED_PER_WORKER = 2  # so that one slow subproblem leaves no worker idle
FIRST_SIZE = 4.0  # While steps come easily, subproblems of this size gain the most in a second.
GROWTH, SHRINKAGE = 1.03, 0.88
QUICK = 0.125  # of a subproblem's time limit: one that takes longer is too large
OVERHEAD = 0.002  # nominal seconds for each subproblem, beside the solver's counted work
FAITHFUL = 0.85  # the least share of the goals' weight that a batch should hold
MEMORY = 0.95  # of a kind's gain and effort, from one subproblem to the next
EXPLORATION = 0.2  # the share of subproblems whose kind is drawn evenly
FRESH_SHARE = 0.9  # of the budget, on fresh rows
FIRST_ROWS, LAST_ROWS = 15_000, 400_000  # in a fresh batch


class Proposal(NamedTuple):
    """A proposal is the solver's answer for one neighbourhood."""

    kind: "Kind"
    basis: Scored  # the network and the rows that it was asked about
    area: Neighbourhood
    coverage: float
    solution: Solution
    building_seconds: float
    solving_seconds: float
    effort: float  # in seconds, which are nominal ones if the budget is counted
    quick: bool

    @property
    def exact(self) -> bool:
        """Say whether it is optimal for all the goals, and not just for a sample of them."""
        return self.solution.status is Status.OPTIMAL and self.coverage == 1


@dataclass
class Kind:
    """A kind of neighbourhood has a size that the solver can manage, and a recent yield."""

    pick: Picker
    report: KindReport
    recent_gain: float = 0.0
    recent_effort: float = 0.0

    def learn(self, proposal: Proposal, gain: int, adapt: bool) -> None:
        """Count a proposal, and adapt the size to how it went."""
        report, proved = self.report, proposal.solution.status is Status.OPTIMAL
        report.tried += 1
        report.optimal += proved
        report.exact += proposal.exact
        report.improving += gain > 0
        report.gain += gain
        report.building_seconds += proposal.building_seconds
        report.solving_seconds += proposal.solving_seconds
        self.recent_gain = MEMORY * self.recent_gain + gain
        self.recent_effort = MEMORY * self.recent_effort + proposal.effort
        if not adapt:
            return
        # The optimum of a sample is worth having only while it helps on all the rows.
        if not (proved and proposal.quick and (proposal.coverage >= FAITHFUL or gain)):
            report.size = max(2.0, report.size * SHRINKAGE)
        elif gain and report.size > FIRST_SIZE:
            report.size = max(FIRST_SIZE, report.size * SHRINKAGE)
        else:
            report.size = min(len(proposal.area.positions) + 1, report.size * GROWTH)


class Loop:
    """Proposals are made side by side, but taken in the order of asking, so that runs repeat."""

    def __init__(self, stage: SolverStage) -> None:
        size = float(stage.settings.free or FIRST_SIZE)
        pickers = PICKERS[stage.architecture.kind]
        self.stage = stage
        self.from_scratch = (stage.settings.start, stage.architecture.kind) == ("random", "binary")
        self.kinds = [Kind(pick, KindReport(name, size)) for name, pick in pickers.items()]
        self.surveyor, self.now = Surveyor(stage.objective), stage.best
        self.settled: set[bytes] = set()  # neighbourhoods of the best network with none better

    @property
    def reports(self) -> list[KindReport]:
        """Return what the subproblems of each kind have come to."""
        return [kind.report for kind in self.kinds]

    @property
    def on_fresh_rows(self) -> bool:
        """Say whether `now` is scored on other rows than the objective's."""
        return self.surveyor.objective is not self.stage.objective

    def run(self, share: float = 1.0, patience: float = math.inf) -> None:
        """Go on for this share of the budget, or until the cost is 0 or has long stood still."""
        stage, workers = self.stage, self.stage.settings.workers
        queue: deque[Future[Proposal | None]] = deque()
        asked = idle = 0
        try:
            while True:
                while (
                    len(queue) < QUEUED_PER_WORKER * workers
                    and (used := stage.budget.used(asked / workers)) < share
                    and stage.best.cost > 0
                    and idle < patience
                ):
                    self._choose_rows(asked, used)
                    queue.append(self._ask())
                    asked += 1
                if not queue:
                    return
                if proposal := stage.wait_for(queue.popleft()):
                    idle = 0 if self._take(proposal) else idle + 1
                if (done := asked - len(queue)) % 8 == 0:
                    stage.report(stage.budget.used(done / workers), stage.best)
        finally:
            self._keep_if_best()

    def _choose_rows(self, asked: int, used: float) -> None:
        """Draw fresh rows once in as many subproblems as there are perceptrons."""
        stage, objective = self.stage, self.stage.objective
        if stage.draw and used < FRESH_SHARE and asked % stage.architecture.perceptrons == 0:
            self._keep_if_best()
            count = most = len(objective.rows.labels)
            if self.from_scratch:
                # Few rows show the way while the network is poor, and are quick to reduce.
                count = min(most, round(FIRST_ROWS * (LAST_ROWS / FIRST_ROWS) ** used))
            rows, price = stage.draw(count, stage.rng), objective.price * count / most
            fresh = objective._replace(rows=rows, real_rows=count, price=price)
            self.surveyor, self.now = Surveyor(fresh), fresh.score(self.now.perceptrons)
        elif used >= FRESH_SHARE and self.on_fresh_rows:
            self._keep_if_best()
            self.surveyor, self.now = Surveyor(objective), stage.best

    def _keep_if_best(self) -> None:
        if self.on_fresh_rows:
            scored = self.stage.objective.score(self.now.perceptrons)
            self.stage.best = min(scored, self.stage.best, key=lambda each: each.cost)

    def _ask(self) -> Future[Proposal | None]:
        """Choose a kind, mostly in proportion to its recent gain per second, and ask about it."""
        stage, kinds = self.stage, self.kinds
        rates = np.array([kind.recent_gain / (kind.recent_effort + 1e-3) for kind in kinds]) + 1e-9
        chances = (1 - EXPLORATION) * rates / rates.sum() + EXPLORATION / len(kinds)
        kind = kinds[stage.rng.choice(len(kinds), p=chances)]
        if self.on_fresh_rows and self.from_scratch:
            # Small batches flatter the other kinds, which fit more of their noise.
            kind = kinds[0]
        situation = Situation(self.surveyor, self.now, stage.rng.spawn(1)[0])
        return stage.threads.submit(_propose, stage, kind, round(kind.report.size), situation)

    def _take(self, proposal: Proposal) -> int:
        """Make the proposed step unless it is worse, and return its gain."""
        stage, before, chosen = self.stage, self.now, proposal.solution.chosen
        if any(chosen):
            proposed = proposal.area.apply(proposal.basis.perceptrons, chosen, before.perceptrons)
            self.now = stage.step(self.surveyor.objective, before, proposed)
        if not self.on_fresh_rows:
            if moved := self.now is not before:
                stage.best, self.settled = self.now, set()
            # A proof about other rows, or about weights that have changed since, is no proof.
            if proposal.exact and proposal.basis is before and moved == any(chosen):
                self.settled.add(proposal.area.identity())
        gain = before.cost - self.now.cost
        proposal.kind.learn(proposal, gain, not stage.settings.free)
        return gain


def _propose(stage: SolverStage, kind: Kind, size: int, situation: Situation) -> Proposal | None:
    settings, budget, now = stage.settings, stage.budget, situation.now
    if budget.used(0) >= 1:
        return None
    started = time.perf_counter()
    area, survey = kind.pick(situation, size)
    sample = settings.batch, situation.rng
    goals, coverage = reduce(situation.objective, now, area, survey, sample)
    if stage.limit:
        goals = stage.limit.constrain(goals, area, now.perceptrons)
    built = time.perf_counter() - started
    # A size that the user has fixed may need longer, and so may a program that must start first.
    slow = settings.free or settings.back_end not in BACK_ENDS
    limit = SUBPROBLEM_SECONDS * (10 if slow else 1)
    seconds = limit if budget.counted else min(limit, budget.seconds_left)
    solution, solving = stage.solvers.solve(goals.circuit, stage.request(seconds, situation.rng))
    spent = solution.work if budget.counted else solving
    effort = spent + (OVERHEAD if budget.counted else built)
    return Proposal(
        kind, now, area, coverage, solution, built, solving, effort, spent < QUICK * limit
    )
