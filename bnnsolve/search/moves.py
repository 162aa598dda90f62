"""The moves of annealing: all that differs between a binary network and a sparse one."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bnnsolve.arrays import Flags, Ints, Shorts, Signs
from bnnsolve.network import Architecture
from bnnsolve.search.kernels import Rule, sweep
from bnnsolve.search.nearest import NEIGHBOURS, nearest
from bnnsolve.search.objective import FAR
from bnnsolve.search.packed import Perceptrons, Rows, pack, unpack
from bnnsolve.search.stakes import depth_of
from bnnsolve.search.team import Team

HOTTEST, COLDEST = 1.1e-2, 1e-3  # for each row, times the width
LEAST_HOTTEST, LEAST_COLDEST = 1.5, 0.15  # costs are whole numbers, however few the rows are
SHARPENED = 0.7  # the share of the cooling in which the horizon closes in from twice as far
FEWEST_PAIRS, ROWS_PER_PAIR = 400, 40  # offered in one sweep; a larger batch pays for more
FEW_ROWS = 4096  # leaving out those that are far from their margin would save nothing

SAMPLE = 2048  # rows on which inputs are compared
COMPARED = 2048  # neighbouring inputs among which partners are sought
MOST_DIFFERENT = 0.35  # the share of the rows on which two partners may differ


class Moves(Protocol):
    """Moves change the perceptrons of one kind of network."""

    @property
    def price(self) -> float:
        """Return the cost of a non-zero weight, for each row of a batch."""

    @property
    def side_by_side(self) -> bool:
        """Say whether `sweep` adds up over its team, so that threads can share out the rows."""

    def first(self, architecture: Architecture, rng: np.random.Generator) -> Perceptrons:
        """Return the perceptrons with which a search starts, unless it is given some."""

    def within_limit(self, perceptrons: Perceptrons, rows: Rows) -> Perceptrons:
        """Return a copy that meets `max_bytes`, and loses as little as it can on these rows."""

    def sweep(
        self,
        rows: Rows,
        perceptrons: Perceptrons,
        votes: Shorts,
        classes: Ints,
        cooled: float | None,
        seed: int,
        halt: bytearray,
        team: Team,
    ) -> float:
        """Visit each perceptron of these classes once, and return the nominal seconds taken.

        The perceptrons and their votes change in place. `cooled` runs from 0 to 1 as the
        temperature falls; with None, only gains are taken.
        """


@dataclass(frozen=True)
class BinaryMoves:
    """The moves of a binary network flip one weight, or two whose effects nearly cancel."""

    margin: int
    horizon: int
    flips: Ints
    price: float = 0.0
    side_by_side: bool = True

    def first(self, architecture: Architecture, rng: np.random.Generator) -> Perceptrons:
        """Return random perceptrons."""
        return Perceptrons.binary(pack(rng.random(architecture.shape) < 0.5), architecture.inputs)

    def within_limit(self, perceptrons: Perceptrons, rows: Rows) -> Perceptrons:
        """Return a copy, since the size of a binary network follows from its shape alone."""
        return perceptrons.copy()

    def sweep(
        self,
        rows: Rows,
        perceptrons: Perceptrons,
        votes: Shorts,
        classes: Ints,
        cooled: float | None,
        seed: int,
        halt: bytearray,
        team: Team,
    ) -> float:
        """Offer flips to each perceptron of these classes."""
        per_class, horizon, temperature = len(perceptrons.signs) // rows.classes, self.horizon, 0.0
        if cooled is not None:
            # The more inputs there are, the less a single weight matters.
            per_row = HOTTEST * (COLDEST / HOTTEST) ** cooled / rows.width
            least = LEAST_HOTTEST * (LEAST_COLDEST / LEAST_HOTTEST) ** cooled
            temperature = max(least, per_row * team.rows)
            horizon = min(FAR, round(horizon * max(1, 2 - cooled / SHARPENED)))
        depth = per_class if team.rows < FEW_ROWS else depth_of(rows.classes, per_class)
        share = max(FEWEST_PAIRS, team.rows / ROWS_PER_PAIR) / len(self.flips)
        offered = np.random.default_rng(seed).random(len(self.flips)) < share
        flips = self.flips[offered | (self.flips[:, 0] == self.flips[:, 1])]
        passes = 2 if len(rows.words) == 1 else 1  # A second one is cheap only on narrow rows.
        rule = Rule(self.margin, horizon, temperature, flips, passes, depth)
        return sweep(rows, perceptrons, votes, classes, rule, seed, halt, team)


def list_flips(rows: Rows, rng: np.random.Generator) -> Ints:
    """List the moves of `Rule`: every single flip, and pairs of inputs.

    If two inputs mostly agree and have opposite weights, flipping both changes few outputs. These
    small steps keep a network moving at temperatures at which every single flip costs too much.
    """
    sample = rows.take(rng.permutation(len(rows.labels))[:SAMPLE])
    columns = unpack(sample.words.T, rows.width).T
    # Narrow rows have so few pairs that even those which agree less are worth a try.
    one, other, agree = (_all_pairs if len(rows.words) == 1 else _close_pairs)(columns)
    return rng.permutation(np.column_stack([one, other, (one != other) & agree]))


def _all_pairs(columns: Signs) -> tuple[Ints, Ints, Flags]:
    """Pair each input with itself and every other, and say whether the two mostly agree."""
    one, other = np.triu_indices(len(columns))
    return one, other, (columns[one] == columns[other]).mean(axis=1) >= 0.5


def _close_pairs(columns: Signs) -> tuple[Ints, Ints, Flags]:
    """Pair each input with itself, and with the few that agree with it or oppose it the most."""
    # With each input's usual value made -1, inputs that are mostly opposite agree as well.
    usual = np.where(columns.sum(axis=1) > 0, np.int8(1), np.int8(-1))
    lines = pack(columns * -usual[:, None]).T
    pairs = [np.arange(len(columns)).repeat(2).reshape(-1, 2)]
    for first in range(0, len(columns), COMPARED):
        block = np.ascontiguousarray(lines[:, first : first + COMPARED])
        partners, gaps = nearest(block, block, True)
        found = np.column_stack([np.arange(len(gaps)).repeat(NEIGHBOURS), partners.ravel()])
        useful = (gaps.ravel() > 0) & (gaps.ravel() < MOST_DIFFERENT * columns.shape[1])
        pairs.append(first + np.sort(found[useful], axis=1))
    one, other = np.unique(np.concatenate(pairs), axis=0).T
    return one, other, usual[one] == usual[other]
