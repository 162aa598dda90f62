"""Many networks vote alike on every row. A proof is shorter if only one of them is allowed."""

from itertools import pairwise

import numpy as np

from bnnsolve.arrays import Ints, Signs
from bnnsolve.search.goals import Order
from bnnsolve.search.packed import Rows, unpack


def break_symmetries(weights: Signs, rows: Rows) -> tuple[Signs, list[Order]]:
    """Return binary weights that give each row the same lead, and orders that they obey."""
    team, inputs = len(weights) // rows.classes, unpack(rows.words.T, rows.width)
    frame = np.tile(inputs[0], (len(weights), 1))
    if rows.classes == 2 and rows.width % 2:
        # No sum is 0, so a perceptron may change sides if it changes all its signs.
        frame[team:] *= -1
        team *= 2
    seen = weights * frame

    # Inputs that are equal or opposite in every row, such as the constants, may swap weights.
    _, kinds = np.unique(np.packbits(inputs == inputs[0], axis=0), axis=1, return_inverse=True)
    twins = [np.flatnonzero(kinds == kind) for kind in np.flatnonzero(np.bincount(kinds) > 1)]
    for group in twins:
        seen[:, group] = np.sort(seen[:, group], axis=1)
    seen = seen[sorted_lines(seen, team)]
    chains = [line for group in twins for line in _positive(seen)[:, group, None].tolist()]
    orders = [pair for chain in chains for pair in pairwise(chain)]
    return seen * frame, orders + line_orders(seen, team)


def sorted_lines(values: Signs, team: int) -> Ints:
    """Return the permutation that sorts every `team` consecutive lines lexicographically."""
    return np.lexsort([*values.T[::-1], np.arange(len(values)) // team])


def line_orders(values: Signs, team: int) -> list[Order]:
    """Return the orders that keep such lines sorted, when each choice negates one of the values."""
    teams = _positive(values).reshape(-1, team, values.shape[1]).tolist()
    return [pair for lines in teams for pair in pairwise(lines)]


def _positive(values: Signs) -> Ints:
    """Return, for each value, the literal that holds if the choices leave it positive."""
    return -values * np.arange(1, values.size + 1).reshape(values.shape)
