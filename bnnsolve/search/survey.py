"""How a few perceptrons stand on every row. Picking choices and reducing rows both start here."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bnnsolve.arrays import Ints, Shorts
from bnnsolve.jit import LANES, compiled, popcount
from bnnsolve.search.kernels import find_nonzero
from bnnsolve.search.objective import Objective, Scored
from bnnsolve.search.packed import Perceptrons, Rows
from bnnsolve.search.stakes import enter_class, new_outside, new_stakes, set_stakes

MOST_KEPT = 40_000_000  # slacks, at two bytes each
LANE_NUMBERS = np.arange(64, dtype=np.uint64)


class Survey(NamedTuple):
    """A survey has a line for each of some perceptrons, and a column for each row."""

    numbers: Ints  # ascending
    slacks: Shorts  # a perceptron fires where its slack is at least 0
    gains: Shorts  # what the row gains if the perceptron fires, while the others stay as they are


@dataclass
class Surveyor:
    """A surveyor compares a perceptron with the rows again only after it has changed."""

    objective: Objective
    known: dict[int, tuple[bytes, Shorts]] = field(default_factory=dict)

    def survey(self, now: Scored, numbers: Ints) -> Survey:
        """Survey the perceptrons that have these ascending numbers."""
        rows, margin = self.objective.rows, self.objective.margin
        slacks = np.stack([self._slacks(now.perceptrons, number) for number in numbers.tolist()])
        classes = numbers * rows.classes // len(now.perceptrons.signs)
        gains = _gains(rows, now.votes, margin, self.objective.horizon, classes, slacks)
        return Survey(numbers, slacks, gains)

    def _slacks(self, perceptrons: Perceptrons, number: int) -> Shorts:
        identity = b"".join([part[number].tobytes() for part in perceptrons])
        known = self.known.get(number)
        if known and known[0] == identity:
            return known[1]
        slacks = _find_slacks(self.objective.rows, perceptrons, number)
        if known or len(self.known) * len(slacks) < MOST_KEPT:
            self.known[number] = identity, slacks
        return slacks


@compiled
def _find_slacks(rows: Rows, perceptrons: Perceptrons, number: int) -> Shorts:
    slacks = np.full(len(rows.labels), perceptrons.reaches[number], dtype=np.int16)
    for word in range(len(rows.words)):
        words = rows.words[word]
        sign, mask = perceptrons.signs[number, word], perceptrons.masks[number, word]
        for row in range(len(slacks) if mask else 0):
            slacks[row] -= np.int16(popcount((words[row] ^ sign) & mask))
    return slacks


@compiled
def _gains(
    rows: Rows, votes: Shorts, margin: int, horizon: int, classes: Ints, slacks: Shorts
) -> Shorts:
    count, gains = len(rows.labels), np.empty_like(slacks)
    stakes, outside, fired = new_stakes(count), new_outside(count), np.empty(count, dtype=np.int8)
    for line, number in enumerate(classes):
        if line == 0 or number != classes[line - 1]:
            enter_class(stakes, outside, rows, votes, number, margin)
        these, found, given = slacks[line], gains[line], stakes.gains
        for row in range(count):
            fired[row] = these[row] >= 0
        set_stakes(stakes, rows.labels, votes[number], fired, number, margin, horizon)
        for row in range(count):
            found[row] = given[row]
    return gains


@compiled
def step_gains(rows: Rows, survey: Survey) -> Ints:
    """Return the gain from moving a slack by one step on just the rows where an input is off or on.

    The axes are the survey's line, the step (down or up), the input's value, and the input.
    """
    count, lanes = len(rows.labels), LANE_NUMBERS
    sums = np.zeros((len(survey.numbers), 2, 2, 64 * len(rows.words)), dtype=np.int64)
    marked, found = np.zeros(count + LANES, np.int16), np.empty(count + LANES, np.uint32)
    for line in range(len(sums)):
        slacks, gains = survey.slacks[line], survey.gains[line]
        for row in range(count):
            marked[row] = gains[row] * np.int16((slacks[row] >= -1) & (slacks[row] <= 0))
        totals = np.zeros(2, dtype=np.int64)
        for row in found[: find_nonzero(marked, count, found)]:
            up = -slacks[row]
            gain = (2 * up - 1) * gains[row]
            totals[up] += gain
            for word in range(len(rows.words)):
                bits, on = rows.words[word, row], sums[line, up, 1, 64 * word : 64 * word + 64]
                for lane in range(64):
                    on[lane] += gain if bits >> lanes[lane] & np.uint64(1) else 0
        for up in range(2):
            for position in range(rows.width):
                sums[line, up, 0, position] = totals[up] - sums[line, up, 1, position]
    return sums[:, :, :, : rows.width]
