"""Simulated annealing on ever new noisy copies. Each worker anneals a replica of the leader."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from bnnsolve.arrays import Ints, Shorts
from bnnsolve.network import Architecture
from bnnsolve.search import schedule as tuning
from bnnsolve.search.augment import Augmenter
from bnnsolve.search.budget import Budget
from bnnsolve.search.kernels import sweep
from bnnsolve.search.objective import Objective, Scored
from bnnsolve.search.packed import Perceptrons, Rows, count_votes, pack
from bnnsolve.search.schedule import SECONDS_PER_ROUND, Plan

MEETINGS = 6  # at least; at each, the workers go on from the best replica
SECONDS_APART = 1.0  # at most
QUENCH_SWEEPS = 3
MOST_SWEEPS_PER_ROUND = 24
LONGEST_CALL = 0.15  # nominal seconds: compiled code does not read the clock


class Moves(Protocol):
    """The moves are all that differs between annealing a binary network and a sparse one."""

    @property
    def price(self) -> float:
        """Return the cost of a non-zero weight, for each row of a batch."""

    @property
    def side_by_side(self) -> bool:
        """Say whether two threads may sweep different classes at once."""

    def first(self, architecture: Architecture, rng: np.random.Generator) -> Perceptrons:
        """Return the perceptrons with which a search starts, unless it is given some."""

    def sweep(
        self,
        rows: Rows,
        perceptrons: Perceptrons,
        votes: Shorts,
        classes: Ints,
        cooled: float | None,
        seed: int,
        halt: bytearray,
    ) -> None:
        """Visit each perceptron of these classes once, and change it and its class's votes.

        `cooled` runs from 0 to 1 as the temperature falls. With None, only gains are taken.
        """


@dataclass(frozen=True)
class BinaryMoves:
    """The moves of a binary network flip one weight at a time."""

    margin: int
    plan: Plan
    price: float = 0.0
    side_by_side: bool = True

    def first(self, architecture: Architecture, rng: np.random.Generator) -> Perceptrons:
        """Return random perceptrons."""
        return Perceptrons.binary(pack(rng.random(architecture.shape) < 0.5), architecture.inputs)

    def sweep(
        self,
        rows: Rows,
        perceptrons: Perceptrons,
        votes: Shorts,
        classes: Ints,
        cooled: float | None,
        seed: int,
        halt: bytearray,
    ) -> None:
        """Offer flips to each perceptron of these classes."""
        heat, passes = (
            (0.0, 2) if cooled is None else (self.plan.temperature_at(cooled), tuning.PASSES)
        )
        sweep(rows, perceptrons, votes, classes, self.margin, heat, passes, seed, halt)


@dataclass
class Annealer:
    objective: Objective
    augmenter: Augmenter
    moves: Moves
    plan: Plan
    workers: int
    threads: ThreadPoolExecutor
    budget: Budget
    rng: np.random.Generator
    report: Callable[[float, Scored], None]
    coolness: float = 0.0  # how far into the schedule to begin
    rows_swept: int = 0

    def anneal(self, start: Scored) -> Scored:
        """Return the best perceptrons that the budget leads to."""
        best, leader, rounds = start, start, 0
        while True:
            stretch = self._next_stretch(rounds)
            advance = partial(self._advance, leader.perceptrons, *stretch)
            replicas = list(self.threads.map(advance, self.rng.spawn(self.workers)))
            self.rows_swept += sum(swept for _, swept in replicas)
            leader = min((replica for replica, _ in replicas), key=lambda replica: replica.cost)
            best, rounds = leader if leader.cost <= best.cost else best, rounds + 1
            self.report(self.budget.used(rounds), best)
            if stretch[1] >= 1 or self.budget.stop.is_set():
                return best

    def _next_stretch(self, rounds: int) -> tuple[float, float]:
        """The fractions of the budget at which the workers part and meet again."""
        if self.budget.rounds:
            return rounds / self.budget.rounds, (rounds + 1) / self.budget.rounds
        begin = self.budget.used(rounds)
        length = min(1 / MEETINGS, SECONDS_APART / self.budget.seconds)
        return begin, begin + length if begin + 1.5 * length < 1 else 1.0

    def _advance(
        self, weights: Perceptrons, begin: float, end: float, rng: np.random.Generator
    ) -> tuple[Scored, int]:
        weights, swept = weights.copy(), 0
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
            seed = int(rng.integers(2**62))
            self._sweep(self.augmenter.draw(count, rng), weights, fraction, sweeps, seed, stop.flag)
            swept += sweeps * count
        # After a request to stop, one sweep still takes out the heat, if that is quick.
        if end >= 1 or stop.is_set():
            sweeps, seed = 1 if stop.is_set() else QUENCH_SWEEPS, int(rng.integers(2**62))
            halt = stop.flag if quench > 4 * LONGEST_CALL else bytearray(1)
            self._sweep(self.objective.rows, weights, None, sweeps, seed, halt)
            swept += sweeps * len(self.objective.rows.labels)
        return self.objective.score(weights), swept

    def _sweep(
        self,
        rows: Rows,
        perceptrons: Perceptrons,
        cooled: float | None,
        sweeps: int,
        seed: int,
        halt: bytearray,
    ) -> None:
        votes, classes = count_votes(rows, perceptrons), np.arange(rows.classes)
        for turn in range(sweeps):
            dice = seed + turn * len(perceptrons.signs)
            self.moves.sweep(rows, perceptrons, votes, classes, cooled, dice, halt)

    def _seconds(self, rows: int) -> float:
        return rows * self.plan.seconds_per_row
