"""Fitting an encoder to the training rows."""

import heapq
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from bnnsolve.arrays import Floats
from bnnsolve.encoding.encoder import CONTEST_BITS, AnyFeature, Encoder
from bnnsolve.encoding.features import (
    Bit,
    Category,
    Letters,
    Number,
    letters_by_position,
    mean_and_deviation,
    missing_bits,
    numbers_of,
)
from bnnsolve.encoding.images import Pixels
from bnnsolve.encoding.labels import Classes, Quantity, is_continuous
from bnnsolve.errors import InputError
from bnnsolve.tables import images
from bnnsolve.tables.columns import Role, is_numeric, role_of
from bnnsolve.tables.table import Column, Table

THERMOMETER_BITS = 384  # shared among the numeric columns
MOST_LEVELS = 24
MOST_CATEGORIES = 200  # in one column; rarer values count as missing
RARE_LETTER = 0.005  # a letter rarer than this at its position counts as missing


@dataclass(frozen=True)
class Columns:
    """A user's choice of columns, each by its name or its number from 0."""

    label: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    types: Mapping[str, str] = field(default_factory=dict)
    bias: bool | None = None  # None gives one to all but the contest's rows.
    one_vs_rest: str | None = None
    pixel_groups: int | Literal["contest"] | None = None

    def label_in(self, table: Table) -> Column:
        if len(table.columns) < 2:
            raise InputError(
                f"{table.source}: one column only, but training needs inputs and a label"
            )
        if self.label is not None:
            return table.columns[table.find(self.label)]
        if all(map(is_numeric, self._chosen(table, table.columns[-1]))):
            return table.columns[-1]
        raise InputError(
            f"{table.source}: say which column is the label with --label; {table.listing()}"
        )

    def inputs_in(self, table: Table) -> list[Column]:
        return self._chosen(table, self.label_in(table))

    def check_against(self, table: Table, encoder: Encoder, owner: Path) -> None:
        """Starting weights fix their columns, so options may repeat but not change them."""
        found = encoder.match(table)
        if self.label is not None and found.get(encoder.label) is not self.label_in(table):
            raise InputError(f"{owner} predicts column {encoder.label!r}, not {self.label!r}")
        offered = set(map(id, self._chosen(table, None)))
        for feature in encoder.features if self.drop or self.keep else ():
            if id(found.get(feature.name)) not in offered:
                raise InputError(f"{owner} needs column {feature.name!r}, which is left out")

    def _chosen(self, table: Table, label: Column | None) -> list[Column]:
        kept = _positions(table, self.keep) or set(range(len(table.columns)))
        columns = [table.columns[i] for i in sorted(kept - _positions(table, self.drop))]
        return [column for column in columns if column is not label]


def _positions(table: Table, choices: Sequence[str]) -> set[int]:
    """A choice may be a list with commas, unless a column's name is spelled that way."""
    lists = ([c] if table.position(c) is not None else c.split(",") for c in choices)
    return {table.find(name.strip()) for names in lists for name in names}


def fit_classes(table: Table, columns: Columns) -> Classes:
    label = columns.label_in(table)
    if is_continuous(label):
        raise InputError(
            f"{table.source}: the label column {label.name!r} is continuous, and a binary network "
            "predicts classes; choose another with --label, or run `bnnsolve study` for regression"
        )
    classes = Classes.fit(table, label)
    if columns.one_vs_rest is None:
        return classes
    return classes.one_vs_rest(table, columns.one_vs_rest)


def fit_encoder(
    table: Table, columns: Columns, target: Classes | Quantity, kind: str = "binary"
) -> Encoder:
    if columns.pixel_groups is not None and not images.image_column(table):
        images.contest_images(table)
    if columns.pixel_groups == "contest":
        table, columns = images.contest_rows(table), Columns(bias=columns.bias)
    inputs = columns.inputs_in(table)
    features: list[AnyFeature]
    left_out: dict[str, str]
    if pictures := images.image_column(table):
        features, left_out, contest = [Pixels.fit(table, pictures, columns.pixel_groups)], {}, False
    elif _all_bits(table, inputs):
        features, left_out = [*map(_fit_bit, inputs)], {}
        contest = len(features) == CONTEST_BITS
    else:
        roles = [role_of(table, column, forced=bool(columns.keep)) for column in inputs]
        levels = min(MOST_LEVELS, max(1, THERMOMETER_BITS // max(1, roles.count(Role.NUMBER))))
        features, left_out = [], {}
        for column, role in zip(inputs, roles, strict=True):
            if role is Role.NUMBER:
                features.append(_fit_number(table, column, levels))
            elif role is Role.CATEGORY:
                features.append(_fit_category(column))
            elif role is Role.LETTERS:
                features.append(_fit_letters(column))
            else:
                left_out[column.name] = role.value
        contest = False
    biased = kind == "binary" and (not contest if columns.bias is None else columns.bias)
    constants = _count_constants(sum(feature.width for feature in features)) if biased else 0
    if not features:
        reasons = "".join(f"; {name!r} is {reason}" for name, reason in list(left_out.items())[:5])
        raise InputError(f"{table.source}: no column to learn from{reasons}")
    label = columns.label_in(table).name
    return Encoder(
        table.names, table.named, label, target, features, constants, left_out, table.decimal_comma
    )


def _all_bits(table: Table, inputs: Sequence[Column]) -> bool:
    """Whether the inputs are all -1/+1 or all 0/1, but for a very few missing ones.

    In a file of many such cells, a very few others are slips, and an error.
    """
    size = len(table) * len(inputs)
    few = max(1, size / 1000) if size >= 200 else 0
    for low in (-1, 0):
        odd = [(column, (column.numbers != low) & (column.numbers != 1)) for column in inputs]
        if sum(column.counts[strays].sum() for column, strays in odd) > few:
            continue
        faults = [(column, strays & ~missing_bits(column)) for column, strays in odd]
        count = sum(column.counts[faulty].sum() for column, faulty in faults)
        # Several numbers among zeros and ones may well be counts.
        if count and ((low == 0 and count > 1) or inputs[0].texts is None):
            return False
        for column, faulty in faults:
            table.reject(column, faulty, f"is not {low} or 1, as the other inputs are")
        return True
    return False


def _fit_bit(column: Column) -> Bit:
    ones, others = (column.counts[side].sum() for side in (column.numbers > 0, column.numbers <= 0))
    return Bit(column.name, bool(ones > others))


def _fit_number(table: Table, column: Column, levels: int) -> Number:
    values = numbers_of(table, column)[column.codes]
    missing = bool(np.isnan(values).any())
    values = values[~np.isnan(values)]
    return Number(
        column.name,
        *mean_and_deviation(table, column, values),
        _thresholds(values, levels),
        missing,
        span=(float(values.min()), float(values.max())),
        whole=bool((values % 1 == 0).all()),
    )


def _thresholds(values: Floats, levels: int) -> list[float]:
    """Cuts between neighbouring values, at quantiles in which no one value outweighs a level.

    Plain quantiles would spend every level of a column that is mostly zeros on zero.
    """
    distinct, counts = np.unique(values, return_counts=True)
    mass = np.minimum(counts, len(values) / levels).astype(np.float64)
    shares = np.cumsum(mass)[:-1] / mass.sum()
    wanted = np.arange(1, levels + 1) / (levels + 1)
    gaps = np.unique([np.abs(shares - share).argmin() for share in wanted])
    return [float(cut) for cut in distinct[gaps] / 2 + distinct[gaps + 1] / 2]


def _fit_category(column: Column) -> Category:
    counts = column.key_counts
    commonest = set(heapq.nsmallest(MOST_CATEGORIES, counts, key=lambda key: (-counts[key], key)))
    spellings = {
        column.spelling(code): key
        for code, key in enumerate(column.keys)
        if key in commonest and column.counts[code] and column.spelling(code) != key
    }
    return Category(column.name, sorted(commonest), dict(sorted(spellings.items())))


def _fit_letters(column: Column) -> Letters:
    keys, counts = list(column.key_counts), np.array([*column.key_counts.values()])
    least = RARE_LETTER * counts.sum()
    alphabets = [
        "".join(map(chr, np.flatnonzero(np.bincount(letters, counts) >= least)))
        for letters in letters_by_position(keys, len(keys[0]))
    ]
    return Letters(column.name, alphabets)


def _count_constants(width: int) -> int:
    """Enough to shift a sum by twice its spread, and to make the width odd, so no sum is 0."""
    constants = 2 * math.isqrt(width)
    return constants + (width + constants + 1) % 2
