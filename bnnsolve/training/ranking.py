"""The score by which runs on the same training rows compete. It uses no held-out rows."""

from dataclasses import dataclass, field

import numpy as np

from bnnsolve.arrays import Floats, Ints, Signs
from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.features import Number
from bnnsolve.model import Model
from bnnsolve.tables.table import Table

VERSION = 1  # scores of different versions cannot be compared

NOISE = 0.1
MOST_ROWS = 60_000
MOST_CELLS = 6_000_000
MOST_PRODUCTS = 2e9

Part = tuple[str, int]


def parts_of(encoder: Encoder) -> dict[Part, slice]:
    """Return the inputs of each part of a row: a column, or one position of a string."""
    parts, first = {}, 0
    for feature in encoder.features:
        sizes = [feature.width] if isinstance(feature, Number) else feature.group_sizes
        for position, size in enumerate(sizes):
            parts[feature.name, position] = slice(first, first + size)
            first += size
    return parts


@dataclass
class Ranking:
    """A ranking holds noisy copies of the training rows, as cells that any encoder can read."""

    table: Table
    sources: Ints
    labels: Ints
    weights: Floats
    redrawn: dict[Part, tuple[Ints, Ints]]  # the copies in which a part is redrawn, and its donors
    _encoded: tuple[Encoder, Signs] | None = field(default=None, repr=False)

    @staticmethod
    def of(table: Table, encoder: Encoder, class_weight: str | None = None) -> "Ranking":
        """Build the ranking from the training rows alone."""
        rng, parts = np.random.default_rng(0), parts_of(encoder)
        classes = len(encoder.classes.names)
        count = int(min(MOST_CELLS / len(parts), MOST_PRODUCTS / (classes * 15 * 400), 100_000))
        table = table.take(rng.permutation(len(table))[: min(count, MOST_ROWS)])
        sources = np.arange(count) % len(table)
        labels = encoder.targets(table)[sources]
        weights = 1 / np.bincount(labels)[labels] if class_weight else np.ones(count)
        redrawn = {}
        for part in parts:
            copies = np.flatnonzero(rng.random(count) < NOISE)
            redrawn[part] = copies, rng.integers(len(table), size=len(copies))
        return Ranking(table, sources, labels, weights, redrawn)

    def score(self, model: Model) -> float:
        """Return the percentage of the copies that the model gets right."""
        right = model.network.classify(self._inputs(model.encoder)) == self.labels
        return float(100 * np.average(right, weights=self.weights))

    def _inputs(self, encoder: Encoder) -> Signs:
        if self._encoded is None or self._encoded[0] != encoder:
            rows = encoder.signs(self.table)
            inputs = rows[self.sources]
            for part, where in parts_of(encoder).items():
                if part in self.redrawn:
                    copies, donors = self.redrawn[part]
                    inputs[copies, where] = rows[donors, where]
            self._encoded = encoder, inputs
        return self._encoded[1]
