"""The choices that a subproblem offers, for either kind of network.

A perceptron's slack on a row is by how many inputs it has more agreement than it needs, so it fires
if its slack is at least 0. A choice adds -1, 0 or +1 to the slack, depending on one input:

- A flip negates a weight of a binary perceptron.
- A sparse perceptron is a rule, "at least k of these conditions hold". A choice adds or removes a
  condition, which is a weight of +1 or -1, or it moves k by one.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bnnsolve.arrays import Ints, Shorts, Signs
from bnnsolve.search.goals import Order
from bnnsolve.search.packed import Perceptrons, pack, unpack

THRESHOLD = -1  # the position of a choice that depends on no input


class Neighbourhood(NamedTuple):
    """A neighbourhood holds the networks that any combination of its choices gives."""

    perceptrons: Ints  # ascending
    spans: Ints  # perceptrons[g] owns the choices from spans[g] up to spans[g + 1]
    positions: Ints  # each choice's input
    effects: Shorts  # choice x 2: what it adds to the slack if that input is off, and if it is on

    @staticmethod
    def of_flips(weights: Signs, owners: Ints, lines: Ints, positions: Ints) -> "Neighbourhood":
        """Offer to flip `weights[lines, positions]`. `owners` has the perceptron of each line."""
        order = np.argsort(lines, kind="stable")
        lines, positions = lines[order], positions[order]
        used, starts = np.unique(lines, return_index=True)
        effects = np.outer(weights[lines, positions], [1, -1]).astype(np.int16)
        return Neighbourhood(owners[used], np.append(starts, len(lines)), positions, effects)

    @staticmethod
    def of_rules(rules: Sequence["Rule"]) -> "Neighbourhood":
        """Offer the choices of each rule, in the order of their perceptrons."""
        positions, effects = zip(*(rule.choices() for rule in rules), strict=True)
        return Neighbourhood(
            np.array([rule.number for rule in rules]),
            np.cumsum([0, *map(len, positions)]),
            np.concatenate(positions),
            np.concatenate(effects),
        )

    @property
    def added_weights(self) -> Ints:
        """Return by how much each choice changes the number of non-zero weights."""
        return np.asarray(self.effects.sum(axis=1) * (self.positions != THRESHOLD), np.int64)

    def apply(
        self, basis: Perceptrons, chosen: Sequence[bool], onto: Perceptrons | None = None
    ) -> Perceptrons:
        """Make the chosen changes to `basis`, and put the changed perceptrons into `onto`."""
        taken = np.flatnonzero(chosen)
        changed, lines = np.unique(self.spans.searchsorted(taken, "right") - 1, return_inverse=True)
        numbers, (off, on) = self.perceptrons[changed], self.effects[taken].T
        weights = weights_of(basis, numbers, 64 * basis.signs.shape[1])
        # On inputs of 0 and 1, a slack is linear: its value where all are off, plus a sum.
        slacks = basis.reaches[numbers] - (weights > 0).sum(axis=1)
        np.add.at(slacks, lines, off)
        np.add.at(weights, (lines, self.positions[taken]), on - off)
        result = (onto or basis).copy()
        result.signs[numbers], result.masks[numbers] = pack(weights), pack(weights != 0)
        result.reaches[numbers] = slacks + (weights > 0).sum(axis=1)
        return result

    def conditions(self, gate: int) -> list[tuple[int, int]]:
        """Return the input of each free condition, and the literal for its being in the rule."""
        span = slice(self.spans[gate], self.spans[gate + 1])
        positions = self.positions[span]
        literals = self.effects[span].sum(axis=1) * np.arange(span.start + 1, span.stop + 1)
        free = (positions != THRESHOLD) & (literals != 0)
        return [*zip(positions[free].tolist(), literals[free].tolist(), strict=True)]

    def steps(self, gate: int) -> tuple[int, list[int]]:
        """Return how far a threshold may fall, and a literal for each step up from there."""
        start, stop = self.spans[gate : gate + 2]
        choices = start + np.flatnonzero(self.positions[start:stop] == THRESHOLD)
        literals = -self.effects[choices, 0] * (choices + 1)
        return int((literals < 0).sum()), literals.tolist()

    def orders(self) -> list[Order]:
        """Allow one way to each threshold, and no input as a condition both ways round."""
        orders: list[Order] = []
        for gate in range(len(self.perceptrons)):
            first: dict[int, int] = {}
            for position, literal in self.conditions(gate):
                if (other := first.setdefault(position, literal)) != literal:
                    orders.append(([literal], [-other]))
            orders += [([higher], [lower]) for lower, higher in pairwise(self.steps(gate)[1])]
        return orders

    def identity(self) -> bytes:
        """Return bytes that are equal for the same choices in any order."""
        owners = np.repeat(self.perceptrons, np.diff(self.spans))
        choices = np.column_stack([owners, self.positions, self.effects])
        return b"".join(sorted(map(bytes, choices)))


class Rule(NamedTuple):
    """A rule says what is free in one sparse perceptron."""

    number: int
    weights: Signs  # as they are
    positions: Ints  # of the free conditions
    signs: Ints  # +1 for "this input is on", and -1 for "it is off"
    lower: int  # by how much the number of conditions that must hold may fall
    higher: int  # and rise

    def choices(self) -> tuple[Ints, Shorts]:
        """Return the positions and effects of the conditions, then of the threshold's steps."""
        change = np.where(self.weights[self.positions] == self.signs, -1, 1)
        conditions = np.column_stack([change * (self.signs < 0), change * (self.signs > 0)])
        steps = np.repeat([[1, 1], [-1, -1]], [self.lower, self.higher], axis=0)
        positions = np.append(self.positions, np.full(len(steps), THRESHOLD))
        return positions, np.concatenate([conditions, steps]).astype(np.int16)


def weights_of(perceptrons: Perceptrons, numbers: Ints, width: int) -> Signs:
    """Return the weights of some perceptrons as -1, 0 and +1."""
    used = unpack(perceptrons.masks[numbers], width) > 0
    return unpack(perceptrons.signs[numbers], width) * used
