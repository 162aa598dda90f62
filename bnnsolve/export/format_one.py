"""The encoder of a model file of format 1, which does not carry one.

Such a file's variables mean what they do only under the rules by which bnnsolve 0.2.0 fitted
encoders. So these rules are frozen here, and must not follow changes to `encoding/fitting.py`.
"""

import math
import re
from collections import Counter, defaultdict

import numpy as np

from bnnsolve.encoding.encoder import AnyFeature, Encoder
from bnnsolve.encoding.features import Bit, Category, Letters, Number, letters_by_position
from bnnsolve.encoding.fitting import Columns
from bnnsolve.encoding.labels import Classes, class_order
from bnnsolve.tables.table import Column, Table

FEW = 20
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid))$|[a-z]I[Dd]$")
SERIAL_NAME = re.compile(
    r"(?i)(^|[\W_])(id|code|no|nr|key|index|row|serial|unnamed)([\W_]|$)|number$"
)


def encoder_of_format_one(table: Table, columns: Columns) -> Encoder:
    """Fit the encoder as 0.2.0 did. The circuit's checksum shows whether that succeeded."""
    inputs, forced, constants = columns.inputs_in(table), bool(columns.keep), 0
    features: list[AnyFeature]
    if _all_bits(table, inputs):
        features = [Bit(c.name, bool(_rows(c, 1) > _rows(c, 0) + _rows(c, -1))) for c in inputs]
    else:
        varied = [c for c in inputs if _is_numeric(c) and len(set(c.keys) - {""}) > 1]
        numeric = {c.name for c in varied if forced or not _is_serial(table, c)}
        serial = {column.name for column in varied} - numeric
        levels = min(24, max(1, 384 // max(1, len(numeric))))
        fitted = [
            _number(column, levels) if column.name in numeric else _words(column, forced)
            for column in inputs
            if column.name not in serial
        ]
        features = [feature for feature in fitted if feature]
        width = sum(feature.width for feature in features)
        constants = 2 * math.isqrt(width) + (width + 1) % 2
    label = columns.label_in(table)
    target = label.name, _classes(label)
    return Encoder(table.names, table.named, *target, features, constants, {}, table.decimal_comma)


def _classes(column: Column) -> Classes:
    """Labels that differ only in letter case or in their zeros are one, except in an alphabet."""
    keys = column.keys
    if len(set(keys)) > FEW and all(len(key) == 1 for key in keys):
        keys = column.spellings
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for text, key, count in sorted(zip(column.spellings, keys, column.counts, strict=True)):
        if count:
            spellings[key][text] += count
    order = sorted(spellings, key=lambda key: (class_order(key)[0], key))
    return Classes([spellings[key].most_common(1)[0][0] for key in order])


def _rows(column: Column, value: int) -> int:
    return int(column.counts[column.numbers == value].sum())


def _all_bits(table: Table, inputs: list[Column]) -> bool:
    size = len(table) * len(inputs)
    gaps = sum(int(column.counts[column.missing].sum()) for column in inputs)
    bits = max(sum(_rows(c, low) + _rows(c, 1) for c in inputs) for low in (-1, 0))
    return bits + gaps == size and gaps <= (max(1, size / 1000) if size >= 200 else 0)


def _is_numeric(column: Column) -> bool:
    words = [
        key for key, number in zip(column.keys, column.numbers, strict=True) if number != number
    ]
    return column.declared != "category" and not any(words)


def _is_serial(table: Table, column: Column) -> bool:
    distinct, values = len(column.numbers), column.numbers[column.codes]
    if distinct > FEW and ID_NAME.search(column.name):
        return True
    if distinct < 0.9 * len(table) or (values != np.floor(values)).any():
        return False
    first = column is table.columns[0] and column.texts is not None and len(table.columns) > 2
    counter = (np.diff(values) > 0).all() and values[0] < len(table) / 2 and len(table) >= 10
    long_code = column.name == "0" and np.median(values) >= 100_000
    return bool(SERIAL_NAME.search(column.name) or (first and (counter or long_code)))


def _number(column: Column, levels: int) -> Number:
    values = column.numbers[column.codes]
    values = values[~np.isnan(values)]
    distinct, counts = np.unique(values, return_counts=True)
    mass = np.minimum(counts, len(values) / levels).astype(np.float64)
    shares, wanted = np.cumsum(mass)[:-1] / mass.sum(), np.arange(1, levels + 1) / (levels + 1)
    gaps = np.unique([np.abs(shares - share).argmin() for share in wanted])
    cuts = (distinct[gaps] / 2 + distinct[gaps + 1] / 2).tolist()
    return Number(column.name, float(values.mean()), float(values.std()), cuts)


def _words(column: Column, forced: bool) -> Category | Letters | None:
    counts, rows = Counter(column.keys[code] for code in column.codes.tolist()), len(column.codes)
    if len(counts) < 2:
        return None
    del counts[""]
    keys, alphabet = [*counts], "".join(set("".join(counts)))
    if (
        column.declared != "category"
        and {len(key) for key in keys} == {max(4, len(keys[0]))}
        and len(keys) > min(FEW, rows / 2)
        and re.fullmatch("[a-z-]{1,24}", alphabet)
    ):
        weights, least = [*counts.values()], 0.005 * counts.total()
        common = [
            np.flatnonzero(np.bincount(letters, weights) >= least)
            for letters in letters_by_position(keys, len(keys[0]))
        ]
        return Letters(column.name, ["".join(map(chr, letters)) for letters in common])
    unique = len(keys) > max(FEW, counts.total() / 2) or len(keys) == rows >= 5
    prose = sum(key.count(" ") for key in keys) >= 4 * len(keys) > 4 * FEW
    if not forced and (unique or prose or (len(keys) > FEW and ID_NAME.search(column.name))):
        return None
    values = set(sorted(keys, key=lambda key: (-counts[key], key))[:200])
    pairs = sorted(zip(column.spellings, column.keys, strict=True))
    spellings = {text: key for text, key in pairs if key in values and text != key}
    return Category(column.name, sorted(values), spellings)
