"""Each row's nearest rows, by the number of inputs in which they differ."""

import math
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
    """Neighbours are what blending and emphasis need to know of each row."""

    friends: NDArray[np.uint32]  # for each row, the nearest of its own class
    clearance: Floats  # how much further away the nearest rows of other classes are

    @staticmethod
    def of(rows: Rows, rng: np.random.Generator, seconds: float = math.inf) -> "Neighbours":
        """Find them, among fewer candidates if that would take more than `seconds`."""
        compared = max(2 * NEIGHBOURS, int(COMPARED * min(1, seconds / seconds_to_find(rows))))
        friends = np.empty((len(rows.labels), NEIGHBOURS), dtype=np.uint32)
        clearance = np.empty(len(rows.labels))
        shuffled = rng.permutation(len(rows.labels))
        labels = rows.labels[shuffled]
        for number in np.unique(labels):
            members = shuffled[labels == number]
            strangers = shuffled[: compared + len(members)]
            strangers = strangers[rows.labels[strangers] != number][:compared]
            kin, foreign = rows.take(members[:compared]).words, rows.take(strangers).words
            # In pieces, since compiled code cannot be interrupted.
            for first in range(0, len(members), COMPARED):
                piece = members[first : first + COMPARED]
                closest, near = nearest(rows.take(piece).words, kin, first == 0)
                _, far = nearest(rows.take(piece).words, foreign, False)
                friends[piece], clearance[piece] = members[closest], (far - near).mean(axis=1)
        return Neighbours(friends, clearance)

    def borderline(self) -> Ints:
        """Return the rows closest to another class. Where classes overlap, those are noise."""
        if np.mean(self.clearance < 0) > MOST_OVERLAP:
            return np.arange(0)
        return np.argsort(self.clearance, kind="stable")[: int(BORDER_SHARE * len(self.clearance))]


def seconds_to_find(rows: Rows) -> float:
    """Return the nominal time of finding every row's neighbours."""
    count = len(rows.labels)
    compared = min(count / rows.classes, COMPARED) + min(count - count / rows.classes, COMPARED)
    return count * compared * (len(rows.words) + 4) * 1.5e-10


@compiled
def nearest(words: Words, others: Words, among_them: bool) -> tuple[Ints, Ints]:
    """Return the nearest of `others`, and their distances. If too few, a row fills in itself."""
    count, compared = words.shape[1], others.shape[1]
    closest = np.empty((count, NEIGHBOURS), dtype=np.int64)
    gaps = np.empty((count, NEIGHBOURS), dtype=np.int64)
    distances = np.empty(compared, dtype=np.int64)
    for row in range(count):
        distances[:] = 0
        for word in range(len(words)):
            line, own = others[word], words[word, row]
            for other in range(compared):
                distances[other] += popcount(line[other] ^ own)
        best, worst, limit = gaps[row], 0, 64 * len(words) + 1
        for place in range(NEIGHBOURS):
            closest[row, place], best[place] = row, limit
        for other in range(compared):
            if distances[other] < limit and not (among_them and other == row):
                closest[row, worst], best[worst] = other, distances[other]
                limit = -1
                for place in range(NEIGHBOURS):
                    if best[place] > limit:
                        worst, limit = place, best[place]
    return closest, gaps
