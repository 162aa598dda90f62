"""Each row's nearest rows, by the number of inputs in which they differ."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Floats, Ints, Words
from bnnsolve.jit import compiled, popcount
from bnnsolve.search.packed import Rows

NEIGHBOURS = 8  # a power of two
COMPARED = 6000  # rows among which they are sought
BORDER_SHARE = 0.15
MOST_OVERLAP = 0.03


class Neighbours(NamedTuple):
    friends: NDArray[np.uint32]  # for each row, the nearest of its own class
    clearance: Floats  # how much further away the nearest rows of other classes are

    @staticmethod
    def of(rows: Rows, rng: np.random.Generator) -> "Neighbours":
        friends = np.empty((len(rows.labels), NEIGHBOURS), dtype=np.uint32)
        clearance = np.empty(len(rows.labels))
        for number in np.unique(rows.labels):
            members = rng.permutation(np.flatnonzero(rows.labels == number))
            strangers = rng.permutation(np.flatnonzero(rows.labels != number))[:COMPARED]
            kin, foreign = rows.take(members[:COMPARED]).words, rows.take(strangers).words
            # In pieces, since compiled code cannot be interrupted.
            for first in range(0, len(members), COMPARED):
                piece = members[first : first + COMPARED]
                nearest, near = _nearest(rows.take(piece).words, kin, first == 0)
                _, far = _nearest(rows.take(piece).words, foreign, False)
                friends[piece], clearance[piece] = members[nearest], (far - near).mean(axis=1)
        return Neighbours(friends, clearance)

    def borderline(self) -> Ints:
        """The rows closest to another class. None if classes overlap, as those are then noise."""
        if np.mean(self.clearance < 0) > MOST_OVERLAP:
            return np.arange(0)
        return np.argsort(self.clearance, kind="stable")[: int(BORDER_SHARE * len(self.clearance))]


def seconds_to_find(rows: Rows) -> float:
    """Nominal, not measured."""
    count = len(rows.labels)
    compared = min(count / rows.classes, COMPARED) + min(count - count / rows.classes, COMPARED)
    return count * compared * (len(rows.words) + 4) * 1.5e-10


@compiled
def _nearest(words: Words, others: Words, among_them: bool) -> tuple[Ints, Ints]:
    """Positions in `others`, and distances. Where there are too few, a row fills in itself."""
    count, compared = words.shape[1], others.shape[1]
    nearest = np.empty((count, NEIGHBOURS), dtype=np.int64)
    gaps = np.full((count, NEIGHBOURS), 64 * len(words) + 1)
    distances = np.empty(compared, dtype=np.int64)
    for row in range(count):
        distances[:] = 0
        for word in range(len(words)):
            line, own = others[word], words[word, row]
            for other in range(compared):
                distances[other] += popcount(line[other] ^ own)
        nearest[row], best = row, gaps[row]
        worst, limit = 0, best[0]
        for other in range(compared):
            if distances[other] < limit and not (among_them and other == row):
                nearest[row, worst], best[worst] = other, distances[other]
                worst = int(best.argmax())
                limit = best[worst]
    return nearest, gaps
