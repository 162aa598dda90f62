"""Where to cut numeric columns: at quantiles, and where small decision trees split the classes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bnnsolve.arrays import Floats, Ints
from bnnsolve.export.cut_points import storable_cut

# For each kind of network: the cuts that all columns share, the most for one, and the share of
# those that the labels may choose. A binary network must weigh every cut, so it likes them even.
ALLOWANCE = {"binary": (384, 24, 1 / 6), "sparse": (640, 24, 1 / 3)}
TREES, DEPTH = 8, 4
BINS = 16  # of a column, while a tree looks for the best column to split
MOST_GROUPS = 4  # a tree tells apart this many groups of classes
TREE_CELLS = 60_000  # rows times columns that one tree is grown on
MOST_ROWS = 20_000  # that place a cut
LEAST_GAIN = 4.0  # in log-likelihood; chance alone often gives less


class Split(NamedTuple):
    """A split is a cut in one column, with the log-likelihood that it gains."""

    gain: float
    cut: float


def choose_cuts(
    numbers: Sequence[Floats], labels: Ints | None = None, kind: str = "binary"
) -> list[list[float]]:
    """Return the rising cut points of each column, which has a value or NaN for every row.

    Without class numbers in `labels`, the cuts are at quantiles alone.
    """
    if not numbers:
        return []
    shared, most, chosen_share = ALLOWANCE[kind]
    levels = min(most, max(1 if kind == "binary" else 3, shared // len(numbers)))
    chosen = 0 if labels is None else round(levels * chosen_share)
    splits = _splits(numbers, labels) if labels is not None and chosen else [[] for _ in numbers]
    return [
        _cuts_of(column, found, levels, chosen)
        for column, found in zip(numbers, splits, strict=True)
    ]


def _cuts_of(column: Floats, splits: list[Split], levels: int, chosen: int) -> list[float]:
    """Take the most gainful splits, fill up with quantiles, and keep one cut in any gap."""
    distinct, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(distinct) <= levels + 1:
        return [*map(storable_cut, distinct[:-1].tolist(), distinct[1:].tolist())]
    cuts: dict[int, float] = {}
    gains: dict[int, float] = {}
    for gain, cut in sorted(splits, reverse=True):
        gap = int(distinct.searchsorted(cut, "right"))
        cuts.setdefault(gap, cut)
        gains[gap] = gains.get(gap, 0) + gain
    cuts = {gap: cuts[gap] for gap in sorted(gains, key=gains.__getitem__, reverse=True)[:chosen]}
    for cut in _quantiles(distinct, counts, levels - len(cuts)):
        cuts.setdefault(int(distinct.searchsorted(cut, "right")), cut)
    return sorted(cuts.values())


def _quantiles(distinct: Floats, counts: Ints, levels: int) -> Iterator[float]:
    """Yield round cuts near quantiles in which no one value outweighs a level.

    Plain quantiles would spend every level of a column that is mostly zeros on zero.
    """
    mass = np.minimum(counts, counts.sum() / levels)
    shares = np.cumsum(mass)[:-1] / mass.sum()
    wanted = (np.arange(1, levels + 1) + np.array([[-0.2], [0.2]])) / (levels + 1)
    lows, highs = np.interp(wanted, shares, np.arange(len(shares))).round().astype(int)
    return map(storable_cut, distinct[lows].tolist(), distinct[highs + 1].tolist())


def _splits(numbers: Sequence[Floats], labels: Ints) -> list[list[Split]]:
    """List each column's best split of all the rows, and its splits in a few small trees."""
    rng = np.random.default_rng(0)
    sample = _sample(labels, max(2000, min(MOST_ROWS, 20 * TREE_CELLS // len(numbers))), rng)
    values, labels = np.array([column[sample] for column in numbers]), labels[sample]
    bins = np.array([_binned(column) for column in values])
    splits: list[list[Split]] = [[] for _ in numbers]
    for tree in range(TREES):
        groups = (rng.permutation(labels.max() + 1) % MOST_GROUPS)[labels]
        if tree == 0:
            for column, found in zip(values, splits, strict=True):
                found += _best_split(column, groups)
        count = max(500, min(TREE_CELLS // len(numbers), len(labels)))
        nodes = [np.unique(rng.choice(_sample(labels, count, rng), count))]
        for _ in range(DEPTH):
            parents, nodes = nodes, []
            for rows in (rows for rows in parents if np.ptp(groups[rows])):
                best = _best_column(bins[:, rows], groups[rows], rng)
                for split in _best_split(values[best, rows], groups[rows]):
                    splits[best].append(split)
                    above = values[best, rows] > split.cut
                    nodes += [rows[above], rows[~above]]
    return splits


def _sample(labels: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Draw about `count` rows at most. Common classes are thinned first."""
    if len(labels) <= count:
        return np.arange(len(labels))
    sizes = np.bincount(labels)
    rising = np.sort(sizes)
    cap = ((count - np.cumsum(rising) + rising) / np.arange(len(sizes), 0, -1)).max()
    return np.flatnonzero(rng.random(len(labels)) * sizes[labels] < cap)


def _binned(column: Floats) -> Ints:
    """Return each value's bin. Missing values go with the lowest, as they do in the trees."""
    edges = np.sort(column)[len(column) * np.arange(1, BINS) // BINS]
    return np.where(np.isnan(column), 0, edges.searchsorted(column))


def _best_column(bins: Ints, groups: Ints, rng: np.random.Generator) -> int:
    """Return a column that splits the rows well. Chance has a say, so that the trees differ."""
    size = int(groups.max()) + 1
    cells = (groups * len(bins) + np.arange(len(bins))[:, None]) * BINS + bins
    counts = np.bincount(cells.ravel(), minlength=size * len(bins) * BINS)
    gains = _gains(counts.reshape(size, len(bins), BINS).cumsum(axis=-1)).max(axis=-1)
    return int((gains * rng.uniform(0.5, 1, len(bins))).argmax())


def _best_split(column: Floats, groups: Ints) -> list[Split]:
    """Return the best split of a column, or none if it gains no more than chance would."""
    order = np.argsort(column)[: np.count_nonzero(~np.isnan(column))]
    rising = column[order]
    gaps = np.flatnonzero(rising[1:] > rising[:-1])
    if not len(gaps):
        return []
    below = (groups[order] == np.arange(groups.max() + 1)[:, None]).cumsum(axis=-1)
    gains = _gains(below[:, np.append(gaps, -1)])
    gain, gap = float(gains.max()), gaps[gains[:-1].argmax()]
    cut = storable_cut(float(rising[gap]), float(rising[gap + 1]))
    return [Split(gain, cut)] if gain >= LEAST_GAIN else []


def _gains(below: Ints) -> Floats:
    """Return the gain at each place, from each group's (first axis) running count (last axis)."""

    def likelihood(counts: Ints) -> Floats:
        totals = np.maximum(counts.sum(axis=0), 1)
        return np.asarray((counts * np.log(np.maximum(counts, 1) / totals)).sum(axis=0))

    whole = below[..., -1:]
    return likelihood(below) + likelihood(whole - below) - likelihood(whole)
