"""Rows that are ready for a binary network."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Flags, Floats, Ints, Signs, Words, to_signs
from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.features import Number
from bnnsolve.encoding.fitting import Columns, fit_classes, fit_encoder
from bnnsolve.encoding.images import images_of
from bnnsolve.tables import cells
from bnnsolve.tables.table import Table

INPUTS_AT_ONCE = 2**22
ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # It spreads a word's bits over the higher ones.


@dataclass(frozen=True)
class Examples:
    """Examples are encoded rows with their class numbers."""

    inputs: Signs
    labels: Ints
    encoder: Encoder
    row_weights: Floats | None = None
    images: NDArray[np.uint8] | None = None  # For each row, its height x width pixels.

    @staticmethod
    def encode(table: Table, encoder: Encoder) -> "Examples":
        """Encode a table's rows with an encoder that is fitted already."""
        labels = encoder.targets(table)
        inputs, images = encoder.signs(table), images_of(table, encoder.features)
        return Examples(inputs, labels, encoder, table.row_weights, images)

    @staticmethod
    def fit(table: Table, columns: Columns, kind: str = "binary") -> "Examples":
        """Fit an encoder to a table's rows, and encode them."""
        encoder = fit_encoder(table, columns, fit_classes(table, columns), kind)
        return Examples.encode(table, encoder)

    def __len__(self) -> int:
        return len(self.labels)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pack a bit for each input, since examples travel to other machines."""
        bits = np.vstack([np.packbits(flags, axis=1) for flags in self._flags()])
        return _unpacked, (
            bits,
            self.inputs.shape[1],
            self.labels,
            self.encoder,
            self.row_weights,
            self.images,
        )

    def _flags(self) -> Iterator[Flags]:
        """Yield the inputs in blocks of a multiple of 8 rows, which pack into whole bytes."""
        step = 8 * (INPUTS_AT_ONCE // (8 * self.inputs.shape[1]) + 1)
        return (self.inputs[start : start + step] > 0 for start in range(0, len(self) or 1, step))

    @cached_property
    def fingerprint(self) -> str:
        """The fingerprint is equal for the same encoded rows, however their file was saved."""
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


def row_digests(table: Table, encoder: Encoder) -> Words:
    """Return a checksum of each row's values in the columns in use, whatever their cut points."""
    digests = np.zeros(len(table), np.uint64)
    for place, (feature, column) in enumerate(
        zip(encoder.features, encoder.input_columns(table), strict=True)
    ):
        # Every NaN becomes one value, and so do 0 and -0.
        words = (np.nan_to_num(feature.identities(table, column), nan=np.inf) + 0.0).view(np.uint64)
        for _ in range(3):
            words = ((words ^ (words >> 32)) + np.uint64(place + 1)) * ODD_MULTIPLIER
        digests += words.take(column.codes)
    return digests


def fingerprint_of(table: Table, encoder: Encoder) -> str:
    """Digest the names, types and values of the columns in use, and the labels."""
    # The judge knows the contest's columns by their places alone.
    names = [] if encoder.is_contest else [encoder.label, *(f.name for f in encoder.features)]
    meaning = [
        [*map(cells.fold, names)],
        [getattr(feature, "form", feature.kind) for feature in encoder.features],
        [*map(cells.loose, encoder.classes.names)],
    ]
    digest = hashlib.sha256(json.dumps(meaning).encode())
    digest.update(row_digests(table, encoder).astype("<u8").data)
    digest.update(encoder.targets(table).astype("<i4").data)
    return digest.hexdigest()
