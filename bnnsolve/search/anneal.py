"""Simulated annealing on ever new noisy copies. Each worker anneals a replica of the leader."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from bnnsolve.arrays import Words
from bnnsolve.search import schedule as tuning
from bnnsolve.search.augment import Copier
from bnnsolve.search.budget import Budget
from bnnsolve.search.kernels import sweep
from bnnsolve.search.objective import Objective, Scored
from bnnsolve.search.schedule import SECONDS_PER_ROUND, Plan

MEETINGS = 6  # at least; at each, the workers go on from the best replica
SECONDS_APART = 1.0  # at most
QUENCH_SWEEPS = 3
MOST_SWEEPS_PER_ROUND = 24
LONGEST_CALL = 0.15  # nominal seconds: compiled code does not read the clock
POOL_SIZE = 32


@dataclass
class Annealer:
    objective: Objective
    copier: Copier
    plan: Plan
    workers: int
    threads: ThreadPoolExecutor
    budget: Budget
    rng: np.random.Generator
    report: Callable[[float, Scored], None]
    coolness: float = 0.0  # how far into the schedule to begin
    rows_swept: int = 0

    def anneal(self, start: Scored) -> tuple[Scored, Words]:
        """The best weights, and a pool of the last replicas for the solvers to choose from."""
        best, leader, rounds = start, start, 0
        pool: deque[Words] = deque(maxlen=POOL_SIZE)
        while True:
            stretch = self._next_stretch(rounds)
            advance = partial(self._advance, leader.weights, *stretch)
            replicas = list(self.threads.map(advance, self.rng.spawn(self.workers)))
            self.rows_swept += sum(swept for _, swept in replicas)
            pool.extend(replica.weights for replica, _ in replicas)
            leader = min((replica for replica, _ in replicas), key=lambda replica: replica.cost)
            best, rounds = leader if leader.cost <= best.cost else best, rounds + 1
            self.report(self.budget.used(rounds), best)
            if stretch[1] >= 1 or self.budget.stop.is_set():
                return best, np.array(pool)

    def _next_stretch(self, rounds: int) -> tuple[float, float]:
        """The fractions of the budget at which the workers part and meet again."""
        if self.budget.rounds:
            return rounds / self.budget.rounds, (rounds + 1) / self.budget.rounds
        begin = self.budget.used(rounds)
        length = min(1 / MEETINGS, SECONDS_APART / self.budget.seconds)
        return begin, begin + length if begin + 1.5 * length < 1 else 1.0

    def _advance(
        self, weights: Words, begin: float, end: float, rng: np.random.Generator
    ) -> tuple[Scored, int]:
        weights, swept, margin = weights.copy(), 0, self.objective.margin
        stop = self.budget.stop
        longest = min(
            LONGEST_CALL, SECONDS_PER_ROUND if self.budget.counted else self.budget.seconds / 24
        )
        quench = self._seconds(len(self.objective.rows.labels)) * (QUENCH_SWEEPS + 1)
        if self.budget.counted:
            moments = iter([(begin + end) / 2])
        else:
            last = min(end, 1 - quench / self.budget.seconds)
            moments = iter(lambda: used if (used := self.budget.used(0)) < last else None, None)
        for moment in moments:
            fraction = self.coolness + (1 - self.coolness) * moment
            count = self.plan.rows_at(fraction)
            most = MOST_SWEEPS_PER_ROUND if self.budget.counted else tuning.SWEEPS
            sweeps = max(1, min(most, round(longest / self._seconds(count))))
            temperature, seed = self.plan.temperature_at(fraction), int(rng.integers(2**62))
            sweep(
                self.copier.copies(count, rng),
                weights,
                margin,
                temperature,
                sweeps,
                tuning.PASSES,
                seed,
                stop.flag,
            )
            swept += sweeps * count
        # After a request to stop, one sweep still takes out the heat, if that is quick.
        if end >= 1 or stop.is_set():
            sweeps, seed = 1 if stop.is_set() else QUENCH_SWEEPS, int(rng.integers(2**62))
            halt = stop.flag if quench > 4 * LONGEST_CALL else bytearray(1)
            sweep(self.objective.rows, weights, margin, 0.0, sweeps, 2, seed, halt)
            swept += sweeps * len(self.objective.rows.labels)
        return self.objective.score(weights), swept

    def _seconds(self, rows: int) -> float:
        return rows * self.plan.seconds_per_row
