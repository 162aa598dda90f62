"""Simulated annealing on ever fresh rows, for either kind of network."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from bnnsolve.arrays import Ints, Shorts
from bnnsolve.search.budget import SECONDS_PER_ROUND, Budget
from bnnsolve.search.crew import Crew
from bnnsolve.search.objective import Scored
from bnnsolve.search.packed import Perceptrons, Rows
from bnnsolve.search.problem import Problem
from bnnsolve.search.schedule import cycles
from bnnsolve.search.team import Team

SWEEPS = 3  # over the perceptrons, before the rows are drawn afresh
WARPING_SHARE = 0.07  # of the time goes into renewing warped rows
LONGEST_QUENCH = 0.15  # as a share of a cycle
GRACE = 0.3  # seconds for which a quench may go on after the time is up
WORK_PER_SCORING = 25  # the objective is scored after this many times the work that scoring takes
SHORTEST_REPORT = 0.005  # nominal seconds between two scorings
LONGEST_CALL = 0.05  # nominal seconds, since compiled code does not read the clock
CALL_SECONDS = 3e-5  # of Python, around a kernel
SHORTEST_SHARE = 2e-4  # nominal seconds of visiting one class that are worth a thread
EFFICIENCY = 0.8  # of each further thread


@dataclass
class Annealer:
    """An annealer cools the network once or several times, and reports the best one so far."""

    problem: Problem
    crew: Crew
    budget: Budget
    rng: np.random.Generator
    report: Callable[[float, Scored], None]
    best: Scored
    rows_swept: int = 0
    work: float = 0.0  # nominal seconds so far
    scored_at: float = 0.0  # the work at the last scoring

    def __post_init__(self) -> None:
        self.objective, self.augmenter = self.problem.objective, self.problem.augmenter
        self.moves, self.plan = self.problem.moves, self.problem.plan

    def run(self, coolness: float) -> None:
        """Spend the budget. Each cycle begins at `coolness`, where 0 is the hottest."""
        for begin, end in cycles(self.plan.seconds):
            # Even if setting up took all the time, a quick descent beats a random network.
            if self._used < 1 or not (begin or self.budget.stop.is_set()):
                self._cool(self.best.perceptrons.copy(), coolness, begin, end)
        self.report(1, self.best)

    def _cool(self, perceptrons: Perceptrons, coolness: float, begin: float, end: float) -> None:
        """Cool from one fraction of the budget to another, and end with a greedy descent."""
        seconds, fixed = (end - begin) * self.plan.seconds, len(self.objective.rows.labels)
        final = self.plan.batch(seconds, 1)
        # The descent is on the objective's own rows, unless the time is too short for so many.
        affordable = fixed <= 3 * final and self.plan.sweep_seconds(fixed) <= seconds
        quenched = fixed if affordable else final
        quench = (SWEEPS + 1) * self.plan.sweep_seconds(quenched) / self._speed(quenched)
        last = end - (end - begin) * min(LONGEST_QUENCH, quench / seconds)
        between_scorings = max(SHORTEST_REPORT, WORK_PER_SCORING * self.plan.scoring_seconds(fixed))
        while self._used < last:
            cooled = coolness + (1 - coolness) * max(0, self._used - begin) / (last - begin)
            count = self.plan.batch(seconds, cooled)
            self._load(count, perceptrons)
            self._sweep(count, perceptrons, cooled, last)
            if self.work - self.scored_at > between_scorings:
                self._score(perceptrons)
        if not self._is_perfect:
            self._load(quenched, perceptrons, self.objective.rows if quenched == fixed else None)
            self._sweep(quenched, perceptrons, None, end)
            self._score(perceptrons)

    @property
    def _is_perfect(self) -> bool:
        return self.best.cost == 0 and not self.plan.fresh

    @property
    def _used(self) -> float:
        return 1.0 if self._is_perfect else self.budget.used(self.work / SECONDS_PER_ROUND)

    def _score(self, perceptrons: Perceptrons) -> None:
        now = self.objective.score(self.moves.within_limit(perceptrons, self.objective.rows))
        self.best = now if now.cost <= self.best.cost else self.best
        self.work += self.plan.scoring_seconds(len(now.leads)) + 5 * CALL_SECONDS
        self.scored_at = self.work
        self.report(self._used, self.best)

    def _team_size(self, count: int) -> int:
        worthwhile = int(self.plan.sweep_seconds(count) / self.plan.classes / SHORTEST_SHARE)
        return max(1, min(self.plan.workers if self.moves.side_by_side else 1, worthwhile))

    def _speed(self, count: int) -> float:
        return 1 + EFFICIENCY * (self._team_size(count) - 1)

    def _load(self, count: int, perceptrons: Perceptrons, given: Rows | None = None) -> None:
        """Share out fresh rows, or the given ones, among the threads."""
        size, speed = self._team_size(count), self._speed(count)
        spans = list(pairwise(count * member // size for member in range(size + 1)))
        if given is None:
            warping = WARPING_SHARE * SWEEPS * self.plan.sweep_seconds(count) / speed
            self.work += self.augmenter.renew(warping, self.rng)
            streams = zip(spans, self.rng.spawn(size), strict=True)
            sources = [
                partial(self.augmenter.draw, end - first, rng) for (first, end), rng in streams
            ]
        else:
            sources = [partial(given.take, np.arange(*span)) for span in spans]
        self.crew.load(sources, perceptrons)
        shared = self.plan.scoring_seconds(count) + self.augmenter.seconds_to_draw(count)
        self.work += shared / speed + 3 * CALL_SECONDS

    def _sweep(
        self, count: int, perceptrons: Perceptrons, cooled: float | None, until: float
    ) -> None:
        """Sweep over the perceptrons, a few classes at a time, until that much budget is used."""
        classes, began = np.arange(self.plan.classes), time.perf_counter()
        per_class = self.plan.sweep_seconds(count) / len(classes)
        step = max(1, int(LONGEST_CALL / per_class))
        for turn in range(SWEEPS):
            seed = int(self.rng.integers(2**62))
            for chosen in np.split(classes, classes[step::step]):
                # Even when the time is up, one quick sweep of a quench takes out the heat.
                if cooled is None and turn == 0:
                    if self.budget.used(0) >= 1 and time.perf_counter() > began + GRACE:
                        return
                elif self._used >= until:
                    return
                visit = partial(self._visit, chosen, cooled, seed)
                spent = self.crew.run(visit, perceptrons, per_class * len(chosen))
                self.work += spent / self._speed(count) + CALL_SECONDS
            self.rows_swept += count

    def _visit(
        self,
        classes: Ints,
        cooled: float | None,
        seed: int,
        rows: Rows,
        perceptrons: Perceptrons,
        votes: Shorts,
        team: Team,
    ) -> float:
        halt = bytearray(1) if cooled is None else self.budget.stop.flag
        return self.moves.sweep(rows, perceptrons, votes, classes, cooled, seed, halt, team)
