"""Noisy copies of the training rows, which stand in for the rows that the network has yet to meet.

A copy takes some inputs from near neighbours of its class (blending), and has some redrawn from
their whole column (noise). The bits of one category are replaced together.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Ints, Shorts, Words
from bnnsolve.jit import compiled, scramble
from bnnsolve.search.nearest import NEIGHBOURS, Neighbours
from bnnsolve.search.packed import Rows, pack

PATTERNS = 4096  # of masks and of donors, mixed at random; a power of two
RAREST_SHARE = 0.3  # a class is repeated until it has this fraction of the largest one's rows

Indices = NDArray[np.uint32]


@dataclass(frozen=True)
class Augmenter:
    rows: Rows
    originals: Indices  # shuffled, with repeats of borderline rows and of rare classes
    noise_masks: Words
    donors: Words
    blend_masks: Words
    neighbours: Indices  # no columns if there is no blending
    jitter: Callable[[Rows, np.random.Generator], Rows] | None = None

    @staticmethod
    def of(
        rows: Rows,
        groups: Ints,
        noise: float,
        blend: float,
        rng: np.random.Generator,
        emphasis: int = 0,
    ) -> "Augmenter":
        """`groups` numbers the inputs from 0; those with the same number are replaced together."""

        def masks(chance: float) -> Words:
            return np.ascontiguousarray(pack(draw() < chance).T)

        def draw() -> NDArray[np.float32]:
            return rng.random((PATTERNS, groups.max() + 1), dtype=np.float32).take(groups, axis=1)

        givers = rng.integers(len(rows.labels), size=(groups.max() + 1, PATTERNS))
        originals, friends = balanced(rows.labels, rng), np.empty((len(rows.labels), 0), np.uint32)
        if blend:
            neighbours = Neighbours.of(rows, rng)
            originals = np.concatenate([originals, *[neighbours.borderline()] * emphasis])
            friends = neighbours.friends
        return Augmenter(
            rows,
            rng.permutation(originals).astype(np.uint32),
            masks(noise),
            _mix_donors(rows.words, groups, givers),
            masks(blend / 2) if blend else rows.words,
            friends,
        )

    def draw(self, count: int, rng: np.random.Generator) -> Rows:
        """Every original is copied equally often, give or take one."""
        words, labels = _copy(
            self.rows,
            self.originals,
            self.noise_masks,
            self.donors,
            self.blend_masks,
            self.neighbours,
            count,
            int(rng.integers(2**62)),
        )
        drawn = self.rows._replace(words=words, labels=labels)
        return self.jitter(drawn, rng) if self.jitter else drawn


def balanced(labels: Shorts, rng: np.random.Generator) -> Ints:
    """Every row once, then repeats from the classes that the search would otherwise give up."""
    counts = np.bincount(labels)
    repeats = [
        np.resize(rng.permutation(np.flatnonzero(labels == number)), lacking)
        for number, lacking in enumerate(int(RAREST_SHARE * counts.max()) - counts)
        if lacking > 0 and counts[number]
    ]
    return np.concatenate([np.arange(len(labels)), *repeats])


@compiled
def _mix_donors(words: Words, groups: Ints, givers: Ints) -> Words:
    """Rows in which each group of inputs comes from another training row."""
    donors = np.zeros((len(words), PATTERNS), dtype=np.uint64)
    for position, group in enumerate(groups):
        word, bit = position >> 6, np.uint64(1) << np.uint64(position & 63)
        for pattern in range(PATTERNS):
            donors[word, pattern] |= words[word, givers[group, pattern]] & bit
    return donors


@compiled
def _copy(
    rows: Rows,
    originals: Indices,
    noise_masks: Words,
    donors: Words,
    blend_masks: Words,
    neighbours: Indices,
    count: int,
    seed: int,
) -> tuple[Words, Shorts]:
    sources, dice = np.empty(count, dtype=np.uint32), np.empty(count, dtype=np.uint64)
    labels, position = np.empty(count, dtype=np.int16), seed % len(originals)
    for copy in range(count):
        sources[copy], labels[copy] = originals[position], rows.labels[originals[position]]
        position = position + 1 if position + 1 < len(originals) else 0
    for copy in range(count):
        dice[copy] = scramble(np.uint64(seed + copy))

    words = np.empty((len(rows.words), count), dtype=np.uint64)
    for word in range(len(words)):
        line, noise, blend, given = (
            rows.words[word],
            noise_masks[word],
            blend_masks[word],
            donors[word],
        )
        for copy in range(count):
            source, throw = sources[copy], dice[copy]
            bits = line[source]
            for _ in range(2 if neighbours.shape[1] else 0):
                neighbour, throw = _roll(throw, NEIGHBOURS)
                mask, throw = _roll(throw, PATTERNS)
                bits ^= blend[mask] & (bits ^ line[neighbours[source, neighbour]])
            mask, throw = _roll(throw, PATTERNS)
            donor, throw = _roll(throw, PATTERNS)
            words[word, copy] = bits ^ (noise[mask] & (bits ^ given[donor]))
    return words, labels


@compiled
def _roll(throw: np.uint64, faces: int) -> tuple[np.uint64, np.uint64]:
    """A number below `faces`, and what is left of the random bits."""
    return throw % np.uint64(faces), throw // np.uint64(faces)
