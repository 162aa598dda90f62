"""Rows that are ready for a binary network."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnnsolve.arrays import Ints, Signs
from bnnsolve.data import cells
from bnnsolve.data.encoder import Encoder
from bnnsolve.data.features import Number
from bnnsolve.data.fitting import Columns, fit_classes, fit_encoder
from bnnsolve.data.table import Table


@dataclass(frozen=True)
class Examples:
    inputs: Signs
    labels: Ints
    encoder: Encoder

    @staticmethod
    def encode(table: Table, encoder: Encoder) -> "Examples":
        labels = encoder.targets(table)
        return Examples(encoder.signs(table), labels, encoder)

    @staticmethod
    def fit(table: Table, columns: Columns) -> "Examples":
        return Examples.encode(table, fit_encoder(table, columns, fit_classes(table, columns)))

    def __len__(self) -> int:
        return len(self.labels)

    def distinct_rows(self) -> set[bytes]:
        return {row.tobytes() for row in np.packbits(self.inputs > 0, axis=1)}

    @cached_property
    def fingerprint(self) -> str:
        """Equal for the same rows with the same meaning, however their file was saved."""
        classes = [cells.key(name) for name in self.encoder.classes.names]
        # The same ranks of other numbers give the same bits, but need another encoder.
        cuts = [
            feature.thresholds for feature in self.encoder.features if isinstance(feature, Number)
        ]
        digest = hashlib.sha256(json.dumps([self.encoder.width, classes, cuts]).encode())
        digest.update(np.packbits(self.inputs > 0).tobytes())
        digest.update(self.labels.astype("<i4").tobytes())
        return digest.hexdigest()
