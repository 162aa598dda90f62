"""Robust accuracy, by which runs on the same training rows compete. It uses no held-out rows.

It is the accuracy on copies of the training rows in which some values are redrawn. On a table that
follows crisp rules, a redrawn value may well change the class, so a forest labels the copies. On a
noisy table, the trees that have not seen a copy's row count most, so memorising it earns nothing.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Flags, Floats, Ints, Shorts, Signs
from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.features import Number
from bnnsolve.model import Model
from bnnsolve.search.settings import all_cores
from bnnsolve.tables.images import PIXELS_AT_ONCE, image_column, image_table
from bnnsolve.tables.table import Table

VERSION = 4  # scores of different versions cannot be compared

# These shares of the values are redrawn. Many rows need little, since they are hard to memorise.
FOREST_NOISE, IMAGE_NOISE, LARGE_NOISE = 0.18, 0.1, 0.03
FOREST_COPIES, PLAIN_COPIES = 16_000, 120_000  # at most, with a forest and without one
MOST_OUT_OF_BAG = 0.8  # of a copy's votes; the other trees keep the row's own label in play
IN_BAG = 0.63  # the share of the rows that a tree is grown on
TREE_ROWS = 200_000  # trees times rows
MOST_INPUTS, MOST_PRODUCTS = 16_000_000, 200_000_000  # of all the copies; and times the classes

Part = tuple[str, int | None]
Redrawn = dict[Part, tuple[Ints, Ints]]  # the copies in which a part is redrawn, and its donors


@dataclass
class Ranking:
    """A ranking holds the copies as references to cells, so that any encoder can read them."""

    table: Table
    sources: Ints  # each copy's row
    redrawn: Redrawn
    credit: Floats  # copy x class: what that answer earns
    _encoded: tuple[Encoder, Signs] | None = field(default=None, repr=False)

    @staticmethod
    def of(table: Table, encoder: Encoder, class_weight: str | None = None) -> "Ranking":
        """Build the ranking from the training rows alone. The encoder's cut points play no part."""
        rng = np.random.default_rng(0)
        # A forest would be too slow for many rows, and is no match for a network on images.
        images = encoder.is_contest or image_column(table) is not None
        plain = images or len(table) > FOREST_COPIES
        noise = IMAGE_NOISE if images else LARGE_NOISE if plain else FOREST_NOISE
        width = sum(8 if isinstance(each, Number) else each.real_width for each in encoder.features)
        classes = len(encoder.classes.names)
        affordable = min(MOST_INPUTS // width, MOST_PRODUCTS // (classes * max(width, 50)))
        count = min(PLAIN_COPIES if plain else FOREST_COPIES, max(500, affordable))
        table = table.take(rng.permutation(len(table))[:count])
        sources, redrawn = np.arange(count - count % len(table)) % len(table), {}
        for part in () if image_column(table) else encoder.parts:
            copies = np.flatnonzero(rng.random(len(sources)) < noise)
            redrawn[part] = copies, rng.integers(len(table), size=len(copies))

        if plain:
            credit = _tally(encoder.targets(table)[None, sources], np.ones(1), classes)
        else:
            credit = _forest_votes(table, encoder, sources, redrawn, rng)
        if table.row_weights is not None:
            credit *= table.row_weights[sources, None]
        if class_weight:
            credit /= np.where(credit.any(axis=0), credit.sum(axis=0), 1)
        if column := image_column(table):
            # Whole images are copied, so that every grouping of their pixels meets the same noise.
            pixels = _noisy_images(column.by_row(), sources, rng)
            table, sources = image_table(table.source, pixels), np.arange(len(sources))
        return Ranking(table, sources, redrawn, credit / credit.max(axis=1).sum())

    def score(self, model: Model) -> float:
        """Return the model's credit, as a percentage of what the best answers would earn."""
        answers = model.network.classify(self._inputs(model.encoder))
        return min(100.0, 100 * float(self.credit[np.arange(len(answers)), answers].sum()))

    def _inputs(self, encoder: Encoder) -> Signs:
        encoded = self._encoded
        if encoded is None or encoded[0] != encoder:
            rows = encoder.signs(self.table)
            inputs = rows[self.sources]
            for part, where in encoder.parts.items():
                if part in self.redrawn:
                    copies, donors = self.redrawn[part]
                    inputs[copies, where] = rows[donors, where]
            encoded = self._encoded = encoder, inputs
        return encoded[1]


def _noisy_images(pixels: NDArray[Any], sources: Ints, rng: np.random.Generator) -> NDArray[Any]:
    """Copy the images, with some pixels taken from the same place in other images."""
    copies, size = pixels[sources], pixels[0].size
    blocks = np.array_split(copies, copies.size // PIXELS_AT_ONCE + 1)
    redrawn = [rng.random(block.size, dtype=np.float32) < IMAGE_NOISE for block in blocks]
    for block, places in zip(blocks, map(np.flatnonzero, redrawn), strict=True):
        donors = rng.integers(len(pixels), size=len(places))
        block.put(places, pixels.take(donors * size + places % size))
    return copies


def _forest_votes(
    table: Table, encoder: Encoder, sources: Ints, redrawn: Redrawn, rng: np.random.Generator
) -> Floats:
    """Return each class's share of the trees' votes on each copy."""
    from bnnsolve.training.forest import tree_labels

    count, truth = len(table), encoder.targets(table)
    rows, ordered = _values(table, encoder)
    values = np.hstack([rows, rows.take(sources, axis=1)])
    for line, (copies, donors) in zip(values, redrawn.values(), strict=True):
        line[count + copies] = line[donors]
    in_bag = rng.random((min(64, max(16, TREE_ROWS // count)), count)) < IN_BAG
    in_bag[:, 0] |= ~in_bag.any(axis=1)
    tries = 8 + 2 * math.isqrt(min(len(values), 144))

    def grow(tree: int) -> Shorts:
        return tree_labels(values, ordered, truth, np.flatnonzero(in_bag[tree]), tries, tree)

    with ThreadPoolExecutor(all_cores()) as threads:
        labels = np.array([*threads.map(grow, range(len(in_bag)))])

    classes, unseen = len(encoder.classes.names), ~in_bag / (~in_bag).sum(axis=0).clip(1)
    error = np.mean(_tally(labels[:, :count], unseen, classes).argmax(axis=1) != truth)
    share = min(MOST_OUT_OF_BAG, 2 * float(error))
    weights = share * unseen + (1 - share) / len(labels)
    return _tally(labels[:, count:], weights[:, sources], classes)


def _tally(labels: NDArray[np.integer], weights: Floats, classes: int) -> Floats:
    """Add up weighted labels, given as voter x row, for each row and class."""
    rows = labels.shape[1]
    cells, amounts = np.broadcast_arrays(classes * np.arange(rows) + labels, weights)
    totals = np.bincount(cells.ravel(), amounts.ravel(), rows * classes)
    return np.asarray(totals, dtype=np.float64).reshape(rows, classes)


def _values(table: Table, encoder: Encoder) -> tuple[NDArray[Any], Flags]:
    """Return a line of ranks or category numbers for each part, and which of them are ranks."""
    inputs, columns = np.ascontiguousarray(encoder.signs(table).T), encoder.match(table)
    numbers = {each.name: each for each in encoder.features if isinstance(each, Number)}
    lines: list[NDArray[Any]] = []
    for (name, _), where in encoder.parts.items():
        if name in numbers:
            values = numbers[name].values(table, columns[name])[columns[name].codes]
            line = np.searchsorted(np.sort(values), values)  # Missing values come last.
        else:
            line = np.arange(1, where.stop - where.start + 1) @ (inputs[where] > 0)
        # The forest reads these at random, so it is the faster the less room they take.
        lines.append(line.astype(np.min_scalar_type(line.max())))
    return np.array(lines), np.array([name in numbers for name, _ in encoder.parts])
