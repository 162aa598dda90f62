"""Many networks vote alike on every row. A proof is shorter if only one of them is allowed."""

from itertools import pairwise

import numpy as np

from bnnsolve.arrays import Signs
from bnnsolve.search.goals import Order
from bnnsolve.search.packed import Rows, unpack


def break_symmetries(weights: Signs, rows: Rows) -> tuple[Signs, list[Order]]:
    """Weights that give each row the same lead, and orders on flips that these weights obey."""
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
    seen = seen[np.lexsort([*seen.T[::-1], np.arange(len(seen)) // team])]

    positive = -seen * np.arange(1, seen.size + 1).reshape(seen.shape)
    chains = [line for group in twins for line in positive[:, group, None].tolist()]
    chains += positive.reshape(-1, team, rows.width).tolist()
    return seen * frame, [pair for chain in chains for pair in pairwise(chain)]
