"""Augmented rows, which stand in for the rows that the network has yet to meet.

An augmented row starts as a training row or a warped image. It takes some inputs from near
neighbours of its class (blending), and has some redrawn from their whole column (noise). The bits
of one category are replaced together. A row's weight decides how often it is drawn.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Floats, Ints, Shorts, Words
from bnnsolve.encoding.examples import Examples
from bnnsolve.encoding.images import pixel_code
from bnnsolve.jit import compiled, pasted, scramble
from bnnsolve.search.nearest import NEIGHBOURS, Neighbours
from bnnsolve.search.packed import Rows, pack
from bnnsolve.search.warp import Warper

PATTERNS = 4096  # of masks and of donors, mixed at random; a power of two
BLOCKS = 16  # in which masks are drawn, so that those of wide rows stay in the cache
MOST_REPEATS, LEAST_ROOM = 4, 100_000  # with their repeats, rows may grow so much, or to this
FINENESS = 8  # repeats of the lightest row, where weights are not whole multiples of its own
MOST_PIXELS = 300_000_000  # that the warper holds
SECONDS_PER_PIXEL = 3e-10  # of warping

Indices = NDArray[np.uint32]


def count_repeats(
    labels: Shorts, row_weights: Floats | None, balanced: bool, rng: np.random.Generator
) -> Ints:
    """Return how often each row counts. Whole weights are met exactly, if there is room."""
    if row_weights is None and not balanced:
        return np.ones(len(labels), dtype=np.int64)
    shares = np.ones(len(labels)) if row_weights is None else row_weights.astype(np.float64)
    shares /= shares[shares > 0].min()
    if not np.allclose(shares, shares.round()):
        shares *= FINENESS
    if balanced:
        totals = np.bincount(labels, shares)
        shares *= totals.max() / totals.clip(1)[labels]
    shares *= min(1, max(LEAST_ROOM, MOST_REPEATS * len(labels)) / shares.sum())
    # Rounding the running total keeps each class's sum, and is fair to every row in expectation.
    order = np.lexsort((rng.random(len(labels)), labels))
    repeats = np.empty(len(labels), dtype=np.int64)
    repeats[order] = np.diff(np.floor(np.cumsum(shares[order]) + 0.5), prepend=0)
    return repeats


@dataclass
class Augmenter:
    """An augmenter draws fresh rows. Threads may draw side by side, but only one may renew."""

    rows: Rows
    stock: Words  # word x row: what augmented rows start from, shuffled
    originals: Indices  # the training row behind each row of the stock
    noise_masks: Words
    donors: Words
    blend_masks: Words
    neighbours: Indices  # no columns if there is no blending
    jitter: Callable[[Rows, np.random.Generator], Rows] | None = None
    warper: Warper | None = None
    strength: float = 0.0  # of the warps
    renewed: int = 0  # rows of the stock so far

    @staticmethod
    def of(
        rows: Rows,
        groups: Ints,
        noise: float,
        blend: float,
        rng: np.random.Generator,
        emphasis: int = 0,
        repeats: Ints | None = None,
        seconds: float = math.inf,
    ) -> "Augmenter":
        """Return an augmenter that takes about `seconds` at most to prepare for blending.

        `groups` numbers the inputs from 0; those with the same number are replaced together.
        """

        def masks(chance: float) -> Words:
            shape = PATTERNS // BLOCKS, groups.max() + 1
            drawn = (rng.random(shape, dtype=np.float32) < chance for _ in range(BLOCKS))
            return np.vstack([pack(block.take(groups, axis=1)) for block in drawn]).T.copy()

        counts = np.ones(len(rows.labels), dtype=np.int64) if repeats is None else repeats.copy()
        friends = np.empty((len(counts), 0), np.uint32)
        counted = rows.take(np.flatnonzero(counts))
        givers = rng.integers(
            len(counted.labels), size=(groups.max() + 1, PATTERNS), dtype=np.uint32
        )
        if blend:
            neighbours = Neighbours.of(rows, rng, seconds)
            counts[neighbours.borderline()] *= 1 + emphasis
            friends = neighbours.friends
        originals = rng.permutation(np.arange(len(counts), dtype=np.uint32).repeat(counts))
        return Augmenter(
            rows,
            rows.take(originals).words,
            originals,
            masks(noise),
            _mix_donors(counted.words, groups, givers),
            masks(blend / 2) if blend else rows.words,
            friends,
        )

    def warp(
        self, examples: Examples, strength: float, count: int, rng: np.random.Generator
    ) -> None:
        """Replace the stock with `count` warped images."""
        assert examples.images is not None
        originals = self.originals[: max(1, MOST_PIXELS // examples.images[0].size)]
        code = pixel_code(examples.encoder.features)
        warper = Warper.of(examples.images, originals, *code, self.rows.width)
        self.warper = warper.keeping_ink(strength)
        self.stock, sources = self.warper.draw(count, strength, rng)
        self.originals, self.strength = sources.astype(np.uint32), strength

    def renew(self, seconds: float, rng: np.random.Generator) -> float:
        """Replace the oldest warped rows for about `seconds`, and return the nominal time taken.

        Warping a row may take longer than a sweep over it, so each one serves in several batches.
        """
        if not self.warper:
            return 0.0
        each = len(self.warper.members) * SECONDS_PER_PIXEL
        count = min(len(self.originals), math.ceil(seconds / each))
        places = np.arange(self.renewed, self.renewed + count) % len(self.originals)
        self.stock[:, places], self.originals[places] = self.warper.draw(count, self.strength, rng)
        self.renewed += count
        return 2e-4 + count * each

    def seconds_to_draw(self, count: int) -> float:
        """Return the nominal time of drawing so many rows."""
        return count * (1 + len(self.stock) * (4 if self.neighbours.size else 1)) * 1e-9

    def draw(self, count: int, rng: np.random.Generator) -> Rows:
        """Return fresh rows, in which every row of the stock appears about equally often."""
        words, labels = _draw(
            self.rows,
            self.stock,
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


@compiled
def _mix_donors(words: Words, groups: Ints, givers: Indices) -> Words:
    """Return rows in which each group of inputs comes from another training row."""
    donors = np.zeros((len(words), PATTERNS), dtype=np.uint64)
    for position, group in enumerate(groups):
        word, bit = position >> 6, np.uint64(1) << np.uint64(position & 63)
        for pattern in range(PATTERNS):
            donors[word, pattern] |= words[word, givers[group, pattern]] & bit
    return donors


@compiled
def _draw(
    rows: Rows,
    stock: Words,
    originals: Indices,
    noise_masks: Words,
    donors: Words,
    blend_masks: Words,
    neighbours: Indices,
    count: int,
    seed: int,
) -> tuple[Words, Shorts]:
    places, dice = np.empty(count, dtype=np.uint32), np.empty(count, dtype=np.uint64)
    labels, place = np.empty(count, dtype=np.int16), seed % len(originals)
    for row in range(count):
        places[row], labels[row] = place, rows.labels[originals[place]]
        place = place + 1 if place + 1 < len(originals) else 0
    for row in range(count):
        dice[row] = scramble(np.uint64(seed + row))

    words = np.empty((len(stock), count), dtype=np.uint64)
    for word in range(len(words)):
        plain, first, given = rows.words[word], stock[word], donors[word]
        noise, blend = noise_masks[word], blend_masks[word]
        for row in range(count):
            bits, throw = first[places[row]], dice[row]
            for _ in range(2 if neighbours.shape[1] else 0):
                neighbour, throw = _roll(throw, NEIGHBOURS)
                mask, throw = _roll(throw, PATTERNS)
                bits ^= blend[mask] & (bits ^ plain[neighbours[originals[places[row]], neighbour]])
            mask, throw = _roll(throw, PATTERNS)
            donor, throw = _roll(throw, PATTERNS)
            words[word, row] = bits ^ (noise[mask] & (bits ^ given[donor]))
    return words, labels


@pasted
def _roll(throw: np.uint64, faces: int) -> tuple[np.uint64, np.uint64]:
    """Return a number below `faces`, and what is left of the random bits."""
    return throw % np.uint64(faces), throw // np.uint64(faces)
