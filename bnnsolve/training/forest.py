"""A forest of extremely randomised trees (Geurts et al., 2006), which labels the ranking's rows.

It is compiled here since scikit-learn's would add seconds to every run, and since stored scores
must not change with a library's version. No tree is kept: the rows to label go down it as it grows.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Flags, Ints, Shorts
from bnnsolve.jit import borrowing, compiled, scramble

MOST_DEPTH = 40

Levels = NDArray[np.unsignedinteger[Any]]  # ranks, or the numbers of categories


@compiled
def tree_labels(
    values: Levels, ordered: Flags, labels: Ints, rows: Ints, tries: int, seed: int
) -> Shorts:
    """Grow a tree on some `rows`, and return its label for every row of `values` (column x row).

    Each node takes the best of `tries` random splits, by Gini impurity. Columns that are not
    `ordered` are categories.
    """
    answers, asked = np.empty(values.shape[1], np.int16), np.arange(values.shape[1])
    counts = np.zeros((2, labels.max() + 1), np.int64)
    nodes, draws = [(0, len(rows), 0, len(asked), 0)], seed << 32
    while nodes:
        first, end, first_asked, end_asked, depth = nodes.pop()
        here, best, column, cut = rows[first:end], 0.0, -1, np.float32(0)
        commonest = _commonest(labels, here, counts[0])
        mixed = False
        for row in here:
            mixed |= labels[row] != commonest
        left = tries if mixed and depth < MOST_DEPTH and first_asked < end_asked else 0
        # A draw fails if its two rows agree in its column, so there are spare ones.
        for _ in range(8 * left):
            draws += 1
            dice = np.int64(scramble(np.uint64(draws)) >> np.uint64(1))
            tried = int(dice % len(values))
            one = np.float32(values[tried, here[(dice >> 20) % len(here)]])
            other = np.float32(values[tried, here[(dice >> 40) % len(here)]])
            if one != other and left:
                left -= 1
                at = (one + other) / np.float32(2) if ordered[tried] else one
                purity = _purity(values[tried], ordered[tried], at, labels, here, counts)
                if purity > best:
                    best, column, cut = purity, tried, at
        if column < 0:
            for place in range(first_asked, end_asked):
                answers[asked[place]] = commonest
            continue
        line, is_ordered = values[column], ordered[column]
        middle = first + _partition(line, is_ordered, cut, here)
        split = first_asked + _partition(line, is_ordered, cut, asked[first_asked:end_asked])
        nodes.append((first, middle, first_asked, split, depth + 1))
        nodes.append((middle, end, split, end_asked, depth + 1))
    return answers


@borrowing
def _commonest(labels: Ints, rows: Ints, counts: Ints) -> int:
    best = labels[rows[0]]
    for row in rows:
        counts[labels[row]] += 1
        if counts[labels[row]] > counts[best]:
            best = labels[row]
    for row in rows:
        counts[labels[row]] = 0
    return int(best)


@borrowing
def _passes(value: np.float32, ordered: bool, cut: np.float32) -> int:
    return int(value <= cut if ordered else value == cut)


@borrowing
def _purity(
    line: Levels, ordered: bool, cut: np.float32, labels: Ints, rows: Ints, counts: Ints
) -> float:
    """Return the sum, over both sides, of the squared class counts divided by the side's rows."""
    passed, squares, all_squares = 0, 0, 0
    for row in rows:
        side = _passes(line[row], ordered, cut)
        growth = 2 * counts[side, labels[row]] + 1
        counts[side, labels[row]] += 1
        passed, squares, all_squares = passed + side, squares + side * growth, all_squares + growth
    for row in rows:
        counts[0, labels[row]] = counts[1, labels[row]] = 0
    if not 0 < passed < len(rows):
        return 0.0
    return squares / passed + (all_squares - squares) / (len(rows) - passed)


@borrowing
def _partition(line: Levels, ordered: bool, cut: np.float32, rows: Ints) -> int:
    """Move the rows that pass to the front, and count them."""
    passed = 0
    for place in range(len(rows)):
        row = rows[place]
        rows[place], rows[passed] = rows[passed], row
        passed += _passes(line[row], ordered, cut)
    return passed
