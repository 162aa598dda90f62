"""Rows and weights as bits, and the compiled scorer.

A perceptron outputs +1 when its weights and the row differ in at most `reach` places.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Flags, Shorts, Signs, Words, to_signs
from bnnsolve.jit import compiled, popcount

BLOCK = 512  # rows whose running sums stay in the fastest cache


class Rows(NamedTuple):
    words: Words  # word x row, so that a loop over rows vectorises
    labels: Shorts
    width: int
    classes: int

    @staticmethod
    def of(inputs: Signs, labels: NDArray[np.integer], classes: int) -> "Rows":
        words = np.ascontiguousarray(pack(inputs).T)
        return Rows(words, labels.astype(np.int16), inputs.shape[1], classes)

    def take(self, chosen: NDArray[np.integer]) -> "Rows":
        return self._replace(words=self.words.take(chosen, axis=1), labels=self.labels[chosen])


def pack(signs: Signs | Flags) -> Words:
    octets = np.zeros((len(signs), -(-signs.shape[1] // 64) * 8), dtype=np.uint8)
    packed = np.packbits(signs > 0, axis=1, bitorder="little")
    octets[:, : packed.shape[1]] = packed
    return octets.view("<u8")


def unpack(words: Words, width: int) -> Signs:
    octets = np.ascontiguousarray(words).view(np.uint8)
    return to_signs(np.unpackbits(octets, axis=1, count=width, bitorder="little").view(np.bool_))


@compiled
def reach(rows: Rows) -> int:
    """w . x = width - 2 * differences, and a sum of 0 counts as negative."""
    return (rows.width - 1) // 2


@compiled
def fire(rows: Rows, weights: Words, fired: NDArray[np.int8]) -> None:
    """Set `fired` to 1 for the rows on which one perceptron outputs +1, and to 0 for the others."""
    most = reach(rows)
    if len(weights) == 1:
        words, only = rows.words[0], weights[0]
        for row in range(len(fired)):
            fired[row] = popcount(words[row] ^ only) <= most
        return
    differences = np.empty(BLOCK, dtype=np.int64)
    for start in range(0, len(fired), BLOCK):
        block = fired[start : start + BLOCK]
        differences[:] = 0
        for word in range(len(weights)):
            words, these = rows.words[word, start : start + BLOCK], weights[word]
            for row in range(len(block)):
                differences[row] += popcount(words[row] ^ these)
        for row in range(len(block)):
            block[row] = differences[row] <= most


@compiled
def tally(rows: Rows, weights: Words, fired: NDArray[np.int8]) -> Shorts:
    """Class x row: how many of the class's perceptrons output +1.

    `fired` takes the outputs. It has a line for each perceptron, or one line to be overwritten.
    """
    per_class = len(weights) // rows.classes
    votes = np.zeros((rows.classes, len(rows.labels)), dtype=np.int16)
    for perceptron in range(len(weights)):
        outputs, total = fired[perceptron % len(fired)], votes[perceptron // per_class]
        fire(rows, weights[perceptron], outputs)
        for row in range(len(total)):
            total[row] += outputs[row]
    return votes


def count_votes(rows: Rows, weights: Words) -> Shorts:
    return tally(rows, weights, np.empty((1, len(rows.labels)), dtype=np.int8))
