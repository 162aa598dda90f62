"""Jitter moves each number of an augmented row a few levels up or down, by a random walk."""

import math
from typing import NamedTuple

import numpy as np

from bnnsolve.arrays import Flags, Ints, Words
from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.features import Number
from bnnsolve.jit import compiled
from bnnsolve.search.packed import Rows, pack

PATTERNS = 1024
MOST_STEPS = 64
ONE, TOP = np.uint64(1), np.uint64(63)


class Jitter(NamedTuple):
    """A number's inputs are ones and then zeros, so a step of one level is a shift by one bit."""

    ups: Words  # word x pattern: the inputs of the numbers that rise in one step
    downs: Words
    lowest: Words  # the input of each number's lowest cut
    highest: Words
    steps: int

    @staticmethod
    def of(encoder: Encoder, share: float, rng: np.random.Generator) -> "Jitter":
        """Make walks whose standard deviation is this share of each number's cuts."""
        columns = whole_columns(encoder)
        is_cut = cut_inputs(encoder)
        variances = (share * np.bincount(columns, is_cut)) ** 2
        steps = min(MOST_STEPS, math.ceil(1.3 * variances.max()))
        chances = np.minimum(1, variances / max(1, steps)) / 2
        dice = rng.random((PATTERNS, len(chances)))
        ups, downs = (
            np.ascontiguousarray(pack(moves[:, columns] & is_cut).T)
            for moves in (dice < chances, 1 - dice < chances)
        )
        edges = np.diff(np.where(is_cut, columns, -1), prepend=-1, append=-1) != 0
        lowest, highest = pack(np.array([edges[:-1], edges[1:]]))
        return Jitter(ups, downs, lowest, highest, steps)

    def move(self, rows: Rows, rng: np.random.Generator) -> Rows:
        """Move the numbers of these rows in place."""
        blocks = -(-2 * len(rows.labels) // PATTERNS)
        _walk(rows.words, self, rng.integers(PATTERNS // 2, size=(blocks, self.steps)))
        return rows


def whole_columns(encoder: Encoder) -> Ints:
    """Return, for each input, the number of its column, or of its position in a sequence."""
    sizes = [
        size
        for feature in encoder.features
        for size in ([feature.width] if isinstance(feature, Number) else feature.group_sizes)
    ]
    return np.repeat(np.arange(len(sizes) + 1), [*sizes, encoder.constants])


def cut_inputs(encoder: Encoder) -> Flags:
    """Say which inputs test a cut point."""
    counts = [len(each.thresholds) if isinstance(each, Number) else 0 for each in encoder.features]
    flags = [np.arange(each.width) < n for each, n in zip(encoder.features, counts, strict=True)]
    return np.concatenate([*flags, np.zeros(encoder.constants, np.bool_)])


@compiled
def _walk(words: Words, jitter: Jitter, offsets: Ints) -> None:
    """Each block of rows takes each step by a stretch of the patterns, so the loops vectorise."""
    size = PATTERNS // 2
    carry = np.zeros(size, np.uint64)
    for block in range(len(offsets)):
        rows = slice(block * size, (block + 1) * size)
        for offset in offsets[block]:
            for word in range(len(words)):
                line, above = words[word, rows], words[min(word + 1, len(words) - 1), rows].copy()
                ups, downs = jitter.ups[word, offset:], jitter.downs[word, offset:]
                lowest, highest = jitter.lowest[word], jitter.highest[word]
                for i in range(len(line)):
                    bits = line[i]
                    raised = bits << ONE | carry[i] | lowest
                    lowered = (bits >> ONE | above[i] << TOP) & ~highest
                    carry[i] = bits >> TOP
                    line[i] = (bits | raised & ups[i]) & (lowered | ~downs[i])
