"""The moves of a sparse network, with their temperatures, their defaults and their size limit."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Ints, Shorts
from bnnsolve.network import Architecture
from bnnsolve.search.packed import Perceptrons, Rows, count_votes, unpack
from bnnsolve.search.size_limit import SizeLimit
from bnnsolve.search.sparse_kernels import Ledger, Terms, sweep
from bnnsolve.search.stakes import classes_read, depth_of
from bnnsolve.search.team import Team

HOTTEST, COLDEST = 3.0, 0.3  # in the price of a weight
LEAST_PRICE = 0.3  # in votes of one row: a cheaper weight does not lower the temperature further
WIDENED = 0.6  # the share of the cooling in which the margin grows, so that rules form first
STEPS = 3
RENEWAL = 0.3
FIRST_BARRIER, LAST_BARRIER = 0.02, 0.002  # for each row
NO_LIMIT = 2**40
GUMBEL_DRAWS = 2**15


@dataclass(frozen=True)
class SparseMoves:
    """The moves of a sparse network add, drop or exchange one condition, or grow a new rule.

    Under a size limit, bytes get dearer as they run out. So the perceptrons trade them until each
    byte is where it gains the most.
    """

    margin: int
    price: float
    least_price: float
    limit: SizeLimit | None
    gumbel: NDArray[np.float32]
    side_by_side: bool = False

    @staticmethod
    def of(
        margin: int, price: float, rows: Rows, limit: SizeLimit | None, rng: np.random.Generator
    ) -> "SparseMoves":
        """Return the moves for training `rows`, where `price` is in votes of one of them."""
        gumbel = rng.gumbel(size=GUMBEL_DRAWS + 8 * rows.width).astype(np.float32)
        count = len(rows.labels)
        return SparseMoves(margin, price / count, LEAST_PRICE / count, limit, gumbel)

    def first(self, architecture: Architecture, rng: np.random.Generator) -> Perceptrons:
        """Return perceptrons that have no conditions and never fire."""
        masks = np.zeros((architecture.perceptrons, -(-architecture.inputs // 64)), np.uint64)
        return Perceptrons(masks.copy(), masks, np.full(len(masks), -1))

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
        """Offer moves to each perceptron of these classes."""
        # A start's weights may have a sign where they are 0.
        perceptrons.signs[:] &= perceptrons.masks
        ledger = self._ledger(perceptrons, rows.width)
        terms = self._terms(rows, perceptrons, int(ledger.spare[0]), cooled)
        visits, near = sweep(rows, perceptrons, votes, classes, ledger, terms, seed, halt)
        per_class, words = len(perceptrons.signs) // rows.classes, len(rows.words)
        each_row = 1e-10 * (per_class * words + 2 * classes_read(rows.classes))
        each_visit = per_class * (2e-6 + 2e-8 * rows.width) + each_row * len(rows.labels)
        return 5e-5 + visits * each_visit + near * per_class * (1 + 0.15 * words) * 1.5e-9

    def within_limit(self, perceptrons: Perceptrons, rows: Rows) -> Perceptrons:
        """Return a copy that meets the size limit exactly, by making bytes ever dearer."""
        trimmed, classes = perceptrons.copy(), np.arange(rows.classes)
        trimmed.signs[:] &= trimmed.masks
        terms = self._terms(rows, trimmed, 0, None)
        while self.limit and (spare := self.limit.spare_bytes(trimmed)) < 0:
            ledger = self._ledger(trimmed, rows.width)
            ledger.spare[0] = spare
            votes = count_votes(rows, trimmed)
            sweep(rows, trimmed, votes, classes, ledger, terms, 0, bytearray(1))
            terms = terms._replace(barrier=2 * terms.barrier)
        return trimmed

    def _terms(
        self, rows: Rows, perceptrons: Perceptrons, spare: int, cooled: float | None
    ) -> Terms:
        count, fraction = len(rows.labels), 1.0 if cooled is None else cooled
        barrier = 0.0
        if self.limit:
            barrier = count * FIRST_BARRIER * (LAST_BARRIER / FIRST_BARRIER) ** fraction
        unit = count * max(self.price, self.least_price) + barrier / (max(spare, 0) + 20)
        temperature = 0.0 if cooled is None else unit * HOTTEST * (COLDEST / HOTTEST) ** cooled
        margin = min(self.margin, math.floor(self.margin * fraction / WIDENED) + 1)
        depth = depth_of(rows.classes, len(perceptrons.signs) // rows.classes)
        price = count * self.price
        return Terms(margin, price, temperature, STEPS, RENEWAL, depth, barrier, self.gumbel)

    def _ledger(self, perceptrons: Perceptrons, width: int) -> Ledger:
        if not self.limit:
            return Ledger(
                np.zeros(width, np.int64), np.zeros(width, np.int64), np.full(1, NO_LIMIT)
            )
        prices, uses = self.limit.prices, (unpack(perceptrons.masks, width) > 0).sum(axis=0)
        size = self.limit.architecture.classes * prices.per_class + prices.inputs[uses > 0].sum()
        size += uses.sum() + np.count_nonzero(perceptrons.reaches >= 0)
        return Ledger(prices.inputs, uses, np.full(1, self.limit.max_bytes - size))
