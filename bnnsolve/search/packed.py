"""Rows and weights as bits, and the compiled scorer.

A perceptron fires if its non-zero weights differ from the row in at most its reach of places.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Flags, Ints, Shorts, Signs, Words, to_signs
from bnnsolve.jit import WIDE_LANES, borrowing, compiled, count_within, inlined, popcount
from bnnsolve.network import Architecture, Network


class Rows(NamedTuple):
    """Labelled rows, with 64 inputs to a word."""

    words: Words  # word x row, so that a loop over rows vectorises
    labels: Shorts
    width: int
    classes: int

    @staticmethod
    def of(inputs: Signs, labels: NDArray[np.integer], classes: int) -> "Rows":
        """Pack rows of -1 and +1."""
        words = np.ascontiguousarray(pack(inputs).T)
        return Rows(words, labels.astype(np.int16), inputs.shape[1], classes)

    def take(self, chosen: NDArray[np.integer]) -> "Rows":
        """Return the rows that have the chosen numbers."""
        return self._replace(words=self.words.take(chosen, axis=1), labels=self.labels[chosen])


def join(parts: Sequence[Rows]) -> Rows:
    """Return the rows of all the parts, in their order."""
    words, labels = (np.hstack([part[field] for part in parts]) for field in (0, 1))
    return parts[0]._replace(words=words, labels=labels)


class Perceptrons(NamedTuple):
    """Packed perceptrons of either kind. One fires if `popcount((x ^ signs) & masks) <= reach`."""

    signs: Words  # perceptron x word: set where a weight is +1
    masks: Words  # set where a weight is not 0
    reaches: Ints

    @staticmethod
    def binary(signs: Words, width: int) -> "Perceptrons":
        """Return binary perceptrons, for which a sum of 0 counts as negative."""
        masks = pack(np.ones((1, width), dtype=np.bool_)).repeat(len(signs), axis=0)
        return Perceptrons(signs, masks, np.full(len(signs), (width - 1) // 2))

    def copy(self) -> "Perceptrons":
        """Return perceptrons that may be changed without changing these."""
        return Perceptrons(self.signs.copy(), self.masks.copy(), self.reaches.copy())


def pack_network(network: Network) -> Perceptrons:
    """Return the packed form of a network."""
    used = network.weights != 0
    return Perceptrons(pack(network.weights), pack(used), used.sum(axis=1) - network.needs)


def unpack_network(perceptrons: Perceptrons, architecture: Architecture) -> Network:
    """Return the network that packed perceptrons stand for."""
    weights = unpack(perceptrons.signs, architecture.inputs)
    if architecture.kind == "binary":
        return Network(architecture, weights)
    weights *= unpack(perceptrons.masks, architecture.inputs) > 0
    return Network(architecture, weights, (weights > 0).sum(axis=1) - perceptrons.reaches)


def pack(signs: Signs | Flags) -> Words:
    """Pack each line into words, with a set bit for every positive value."""
    octets = np.zeros((len(signs), -(-signs.shape[1] // 64) * 8), dtype=np.uint8)
    packed = np.packbits(signs > 0, axis=1, bitorder="little")
    octets[:, : packed.shape[1]] = packed
    return octets.view("<u8")


def unpack(words: Words, width: int) -> Signs:
    """Turn each line of words back into `width` values of -1 and +1."""
    octets = np.ascontiguousarray(words).view(np.uint8)
    return to_signs(np.unpackbits(octets, axis=1, count=width, bitorder="little").view(np.bool_))


@borrowing
def reach(rows: Rows) -> int:
    """Return a binary perceptron's reach. Its sum is the width less twice the differences."""
    return (rows.width - 1) // 2


@inlined
def _count(rows: Rows, perceptrons: Perceptrons, first: int, last: int, counts: Any) -> None:
    """Set `counts` to how many of the perceptrons from `first` up to `last` fire on each row."""
    signs, masks = perceptrons.signs[first:last], perceptrons.masks[first:last]
    reaches, ragged = perceptrons.reaches[first:last], len(counts) % WIDE_LANES
    for start in range(0, len(counts) - ragged, WIDE_LANES):
        count_within(rows.words, start, signs, masks, reaches, counts)
    if ragged and len(counts) > WIDE_LANES:
        count_within(rows.words, len(counts) - WIDE_LANES, signs, masks, reaches, counts)
        return
    for row in range(ragged):
        counts[row] = 0
        for line in range(len(reaches)):
            differences = 0
            for word in range(len(rows.words)):
                differing = rows.words[word, row] ^ signs[line, word]
                differences += popcount(differing & masks[line, word])
            counts[row] += differences <= reaches[line]


@borrowing
def fire(rows: Rows, perceptrons: Perceptrons, number: int, fired: NDArray[np.int8]) -> None:
    """Set `fired` to 1 for the rows on which one perceptron fires, and to 0 for the others."""
    _count(rows, perceptrons, number, number + 1, fired)


@borrowing
def recount(rows: Rows, perceptrons: Perceptrons, number: int, counts: Shorts) -> None:
    """Set `counts` to the votes of one class on each row."""
    per_class = len(perceptrons.signs) // rows.classes
    _count(rows, perceptrons, number * per_class, (number + 1) * per_class, counts)


@compiled
def count_votes(rows: Rows, perceptrons: Perceptrons) -> Shorts:
    """Count, for each class (down) and row (across), the class's perceptrons that fire."""
    votes = np.empty((rows.classes, len(rows.labels)), dtype=np.int16)
    for number in range(rows.classes):
        recount(rows, perceptrons, number, votes[number])
    return votes
