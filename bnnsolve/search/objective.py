"""What the search minimises.

A row's lead is its class's votes minus those of the strongest rival, where a lower-numbered rival
has one more, since it wins ties. The row is correct exactly when its lead is at least 0.

With margin 0 a wrong row costs 1. With margin M, the first vote by which the lead falls short of M
costs 1, and each further vote costs 2. Where a horizon is set, the last vote before it costs 1 and
those beyond it nothing, so that hopeless rows do not pull the network away from the others.
"""

from typing import NamedTuple, cast

import numpy as np

from bnnsolve.arrays import Ints, Shorts
from bnnsolve.jit import borrowing, compiled
from bnnsolve.search.packed import Perceptrons, Rows, count_votes, fire

NO_RIVAL = -8192  # far below any vote count, yet safe to add to in 16 bits
FAR = 16384  # a horizon that no row reaches
STEEPEST = 2
FIRST_CLASS = cast(int, np.int64(0))  # Numba would compile a kernel anew for a plain 0


@borrowing
def step_cost(shortfall: np.int16, margin: int, horizon: int = FAR) -> np.int16:
    """Return what it costs a row to fall short by `shortfall` votes rather than by one fewer."""
    left = np.int16(np.int16(horizon if margin else 2) - shortfall)
    return max(np.int16(0), min(shortfall, left, np.int16(STEEPEST)))


@borrowing
def add_standings(
    votes: Shorts, labels: Shorts, first: int, last: int, own: Shorts, rival: Shorts
) -> None:
    """Count the classes from `first` up to `last` into each row's own votes and its rival's."""
    for number in range(first, last):
        counts, this = votes[number], np.int16(number)
        for row in range(len(labels)):
            label, count = labels[row], counts[row]
            own[row] += count if label == this else np.int16(0)
            threat = (
                np.int16(NO_RIVAL) if label == this else np.int16(count + np.int16(this < label))
            )
            rival[row] = max(rival[row], threat)


@compiled
def leads_and_cost(votes: Shorts, labels: Shorts, margin: int, horizon: int) -> tuple[Shorts, int]:
    """Return each row's lead, and the sum of all the steps by which rows fall short."""
    leads, rival = np.zeros(len(labels), np.int16), np.full(len(labels), NO_RIVAL, np.int16)
    add_standings(votes, labels, FIRST_CLASS, len(votes), leads, rival)
    for row in range(len(leads)):
        leads[row] -= rival[row]
    cost = 0
    # The steps that cost at least `height` are those from `height` to the horizon less `height`.
    for height in range(1, STEEPEST + 1):
        wanted = np.int16(margin - height + 1)
        most = np.int16((horizon if margin else 2) - 2 * height + 1)
        for row in range(len(leads)):
            cost += int(max(np.int16(0), min(np.int16(wanted - leads[row]), most)))
    return leads, cost


class Objective(NamedTuple):
    """The objective sums the cost of fixed rows, and the price of the non-zero weights."""

    rows: Rows  # the training rows, then augmented ones
    margin: int
    real_rows: int
    price: float = 0.0  # of each non-zero weight
    horizon: int = FAR  # the shortfall from which further votes cost nothing

    def on(self, chosen: Ints) -> "Objective":
        """Return the same objective on the chosen rows alone."""
        price = self.price * len(chosen) / len(self.rows.labels)
        return self._replace(rows=self.rows.take(chosen), real_rows=len(chosen), price=price)

    def in_its_unit(self, cost: int) -> int:
        """Return a cost as it is reported: with margin 0, as the number of correct rows."""
        return cost if self.margin or self.price else len(self.rows.labels) - cost

    def score(self, perceptrons: Perceptrons) -> "Scored":
        """Score perceptrons on every row."""
        return self._scored(perceptrons, count_votes(self.rows, perceptrons))

    def rescore(self, before: "Scored", perceptrons: Perceptrons) -> "Scored":
        """Score perceptrons quickly, where few of them differ from `before`."""
        votes, old = before.votes.copy(), before.perceptrons
        fired = np.empty(votes.shape[1], dtype=np.int8)
        changed = ((perceptrons.signs ^ old.signs) | (perceptrons.masks ^ old.masks)).any(axis=1)
        for number in np.flatnonzero(changed | (perceptrons.reaches != old.reaches)).tolist():
            counts = votes[number * len(votes) // len(old.signs)]
            fire(self.rows, old, number, fired)
            counts -= fired
            fire(self.rows, perceptrons, number, fired)
            counts += fired
        return self._scored(perceptrons, votes)

    def _scored(self, perceptrons: Perceptrons, votes: Shorts) -> "Scored":
        leads, cost = leads_and_cost(votes, self.rows.labels, self.margin, self.horizon)
        if self.price:
            # The price is charged in hundredths, so that a solver's whole numbers state it exactly.
            weights = int(np.bitwise_count(perceptrons.masks).sum())
            cost += (round(100 * self.price) * weights + 50) // 100
        correct = int(np.count_nonzero(leads[: self.real_rows] >= 0))
        return Scored(perceptrons, votes, leads, cost, correct)


class Scored(NamedTuple):
    """Perceptrons and how they fare. Nothing in it is changed in place, so threads may share it."""

    perceptrons: Perceptrons
    votes: Shorts
    leads: Shorts
    cost: int
    correct: int  # of the training rows
