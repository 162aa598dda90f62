"""Rows that are ready for a binary network."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Flags, Floats, Ints, Signs, to_signs
from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.features import Number
from bnnsolve.encoding.fitting import Columns, fit_classes, fit_encoder
from bnnsolve.encoding.images import images_of
from bnnsolve.tables import cells
from bnnsolve.tables.table import Table

INPUTS_AT_ONCE = 2**22


@dataclass(frozen=True)
class Examples:
    inputs: Signs
    labels: Ints
    encoder: Encoder
    row_weights: Floats | None = None
    images: NDArray[np.uint8] | None = None  # For each row, its height x width pixels.

    @staticmethod
    def encode(table: Table, encoder: Encoder) -> "Examples":
        labels = encoder.targets(table)
        inputs, images = encoder.signs(table), images_of(table, encoder.features)
        return Examples(inputs, labels, encoder, table.row_weights, images)

    @staticmethod
    def fit(table: Table, columns: Columns, kind: str = "binary") -> "Examples":
        encoder = fit_encoder(table, columns, fit_classes(table, columns), kind)
        return Examples.encode(table, encoder)

    def __len__(self) -> int:
        return len(self.labels)

    def __reduce__(self) -> tuple[Any, ...]:
        """A bit for each input, since examples travel to other machines."""
        bits = np.vstack([np.packbits(flags, axis=1) for flags in self._flags()])
        return _unpacked, (
            bits,
            self.inputs.shape[1],
            self.labels,
            self.encoder,
            self.row_weights,
            self.images,
        )

    def distinct_rows(self) -> set[bytes]:
        return {row.tobytes() for flags in self._flags() for row in np.packbits(flags, axis=1)}

    def _flags(self) -> Iterator[Flags]:
        """The inputs in blocks of a multiple of 8 rows, which therefore pack into whole bytes."""
        step = 8 * (INPUTS_AT_ONCE // (8 * self.inputs.shape[1]) + 1)
        return (self.inputs[start : start + step] > 0 for start in range(0, len(self) or 1, step))

    @cached_property
    def fingerprint(self) -> str:
        """Equal for the same rows with the same meaning, however their file was saved."""
        classes = [cells.key(name) for name in self.encoder.classes.names]
        # The same ranks of other numbers give the same bits, but need another encoder.
        cuts = [
            feature.thresholds for feature in self.encoder.features if isinstance(feature, Number)
        ]
        digest = hashlib.sha256(json.dumps([self.encoder.width, classes, cuts]).encode())
        for flags in self._flags():
            digest.update(np.packbits(flags).tobytes())
        digest.update(self.labels.astype("<i4").tobytes())
        return digest.hexdigest()


def _unpacked(bits: NDArray[np.uint8], width: int, *others: Any) -> Examples:
    return Examples(to_signs(np.unpackbits(bits, axis=1, count=width).view(bool)), *others)


def fingerprint_of(table: Table, encoder: Encoder) -> str:
    """Digest the names, types and values of the columns in use, whatever their cut points."""
    found = encoder.match(table)
    digest = hashlib.sha256(encoder.targets(table).astype("<i4").tobytes())
    for feature in encoder.features:
        column = found[feature.name]
        digest.update(json.dumps([feature.name, feature.kind, sorted(column.key_counts)]).encode())
        digest.update(column.key_ranks().astype("<u4").take(column.codes).data)
    return digest.hexdigest()
