"""Simulated annealing on ever fresh rows, for either kind of network."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from bnnsolve.arrays import Ints, Shorts
from bnnsolve.search.budget import SECONDS_PER_ROUND, Budget
from bnnsolve.search.objective import Scored
from bnnsolve.search.packed import Perceptrons, Rows, count_votes, join
from bnnsolve.search.problem import Problem
from bnnsolve.search.schedule import cycles
from bnnsolve.search.team import Team

SWEEPS = 3  # over the perceptrons, before the rows are drawn afresh
WARPING_SHARE = 0.07  # of the time
QUENCH_SWEEPS = 3
LONGEST_QUENCH = 0.15  # as a share of a cycle
GRACE = 0.3  # seconds for which a quench may go on after the time is up
WORK_PER_SCORING = 25  # the objective is scored after this many times the work that scoring takes
SHORTEST_REPORT = 0.005  # nominal seconds between two scorings
LONGEST_CALL = 0.05  # nominal seconds, since compiled code does not read the clock
CALL_SECONDS = 3e-5  # of Python, around a kernel
SHORTEST_SHARE = 2e-4  # nominal seconds of visiting one class that are worth a thread
EFFICIENCY = 0.8  # of each further thread
SHORTEST_REST, LONGEST_REST = 0.01, 2.0  # seconds of working alone, after a team broke up

Value = TypeVar("Value")


class Share(NamedTuple):
    """One thread's rows of a batch, and the votes on them."""

    rows: Rows
    votes: Shorts


@dataclass
class Annealer:
    """An annealer cools the network once or several times, and reports the best one so far."""

    problem: Problem
    threads: ThreadPoolExecutor
    budget: Budget
    rng: np.random.Generator
    report: Callable[[float, Scored], None]
    best: Scored
    rows_swept: int = 0
    work: float = 0.0  # nominal seconds so far
    scored_at: float = 0.0  # the work at the last scoring
    rest: float = SHORTEST_REST
    resting_until: float = 0.0

    def __post_init__(self) -> None:
        self.objective, self.augmenter = self.problem.objective, self.problem.augmenter
        self.moves, self.plan = self.problem.moves, self.problem.plan

    def run(self, coolness: float) -> None:
        """Spend the budget. Each cycle begins at `coolness`, where 0 is the hottest."""
        for begin, end in cycles(self.plan.seconds):
            if self._used < 1:
                self._cool(self.best.perceptrons.copy(), coolness, begin, end)
        self.report(1, self.best)

    def _cool(self, perceptrons: Perceptrons, coolness: float, begin: float, end: float) -> None:
        seconds = (end - begin) * self.plan.seconds
        final = self.plan.batch(seconds, 1)
        on_objective = len(self.objective.rows.labels) <= 3 * final
        quenched = len(self.objective.rows.labels) if on_objective else final
        quench = (QUENCH_SWEEPS + 1) * self.plan.sweep_seconds(quenched) / self._speed(quenched)
        last = end - (end - begin) * min(LONGEST_QUENCH, quench / seconds)
        while self._used < last:
            cooled = coolness + (1 - coolness) * max(0, self._used - begin) / (last - begin)
            count = self.plan.batch(seconds, cooled)
            self._sweep(self._draw(count, perceptrons), perceptrons, cooled, SWEEPS, last)
            scoring = self.plan.scoring_seconds(len(self.objective.rows.labels))
            if self.work - self.scored_at > max(SHORTEST_REPORT, WORK_PER_SCORING * scoring):
                self._score(perceptrons)
        if not self._is_perfect:
            rows = self.objective.rows if on_objective else None
            self._sweep(
                self._draw(quenched, perceptrons, rows), perceptrons, None, QUENCH_SWEEPS, end
            )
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
        worthwhile = int(
            self.plan.sweep_seconds(count) / self.augmenter.rows.classes / SHORTEST_SHARE
        )
        return max(1, min(self.plan.workers if self.moves.side_by_side else 1, worthwhile))

    def _speed(self, count: int) -> float:
        return 1 + EFFICIENCY * (self._team_size(count) - 1)

    def _draw(self, count: int, perceptrons: Perceptrons, given: Rows | None = None) -> list[Share]:
        """Return a share of fresh rows, or of the given ones, for each thread."""
        ends = np.linspace(0, count, self._team_size(count) + 1).astype(int).tolist()
        warping = WARPING_SHARE * SWEEPS * self.plan.sweep_seconds(count) / self._speed(count)
        seconds = self.augmenter.renew(warping, self.rng) if given is None else 0.0

        def share(first: int, last: int, rng: np.random.Generator) -> Share:
            if given is None:
                rows = self.augmenter.draw(last - first, rng)
            else:
                rows = given.take(np.arange(first, last))
            return Share(rows, count_votes(rows, perceptrons))

        shared = self.plan.scoring_seconds(count) + self.augmenter.seconds_to_draw(count)
        self.work += seconds + shared / self._speed(count) + 3 * CALL_SECONDS
        parts = zip(ends[:-1], ends[1:], self.rng.spawn(len(ends) - 1), strict=True)
        return self._spread([partial(share, *part) for part in parts])

    def _sweep(
        self,
        shares: list[Share],
        perceptrons: Perceptrons,
        cooled: float | None,
        sweeps: int,
        until: float,
    ) -> None:
        """Sweep over the perceptrons, a few classes at a time, until that much budget is used."""
        count, classes = sum(len(share.rows.labels) for share in shares), len(shares[0].votes)
        seconds, began = self.plan.sweep_seconds(count), time.perf_counter()
        step = max(1, int(classes * LONGEST_CALL / seconds))
        for turn in range(sweeps):
            seed = int(self.rng.integers(2**62))
            for first in range(0, classes, step):
                # Even when the time is up, one quick sweep of a quench takes out the heat.
                if cooled is None and turn == 0:
                    if self.budget.used(0) >= 1 and time.perf_counter() > began + GRACE:
                        return
                elif self._used >= until:
                    return
                chosen = np.arange(first, min(classes, first + step))
                spent = self._visit(shares, perceptrons, chosen, cooled, seed, count)
                self.work += spent / self._speed(count) + CALL_SECONDS
            self.rows_swept += count

    def _visit(
        self,
        shares: list[Share],
        perceptrons: Perceptrons,
        classes: Ints,
        cooled: float | None,
        seed: int,
        count: int,
    ) -> float:
        """Visit some classes with a team if it holds together, and otherwise alone."""
        halt = self.budget.stop.flag if cooled is not None else bytearray(1)

        def visit(share: Share, own: Perceptrons, team: Team) -> float:
            return self.moves.sweep(share.rows, own, share.votes, classes, cooled, seed, halt, team)

        if len(shares) > 1 and time.perf_counter() >= self.resting_until:
            alone = self.plan.sweep_seconds(count) * len(classes) / len(shares[0].votes)
            team, copies = (
                Team.of(len(shares), count, alone / 2 + 0.001),
                [perceptrons.copy() for _ in shares],
            )
            spent = self._spread(
                [partial(visit, *part) for part in zip(shares, copies, team, strict=True)]
            )
            if not team[0].broke_up:
                for target, source in zip(perceptrons, copies[0], strict=True):
                    target[:] = source
                self.rest = max(SHORTEST_REST, 0.8 * self.rest)
                return spent[0]
            self.resting_until = time.perf_counter() + self.rest
            self.rest = min(LONGEST_REST, 2 * self.rest)
        if len(shares) > 1:
            rows = join([share.rows for share in shares])
            shares[:] = [Share(rows, count_votes(rows, perceptrons))]
        return visit(shares[0], perceptrons, Team.of(1, count)[0])

    def _spread(self, tasks: Sequence[Callable[[], Value]]) -> list[Value]:
        """Run the tasks side by side, with the first on this thread."""
        others = [self.threads.submit(task) for task in tasks[1:]]
        return [tasks[0](), *(other.result() for other in others)]
