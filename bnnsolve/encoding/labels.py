"""The column to be predicted: a set of classes, or a quantity."""

import math
from collections import Counter, defaultdict

import msgspec
import numpy as np

from bnnsolve.arrays import Floats, Ints, Singles
from bnnsolve.encoding.features import mean_and_deviation, numbers_of
from bnnsolve.errors import InputError
from bnnsolve.tables import cells, limits
from bnnsolve.tables.columns import FEW_VALUES, is_numeric
from bnnsolve.tables.table import Column, Table


class Classes(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    names: list[str]  # as the training file spells them, in the order of the network's classes
    rest: list[str] = []  # With one class against the rest, the labels that make up class 1.

    def one_vs_rest(self, table: Table, label: str) -> "Classes":
        """Return two classes: `label`, and all the others."""
        chosen = Column.of("one_vs_rest", np.array([label], dtype=object))
        (number,) = self.encode(Table.of(table.source, [chosen], named=True), chosen)
        name, others = self.names[number], self.names[:number] + self.names[number + 1 :]
        return Classes([name, "1" if name == "0" else f"not {name}"], others)

    @staticmethod
    def fit(table: Table, column: Column) -> "Classes":
        keys = class_keys(table, column)
        used = np.flatnonzero(column.counts).tolist()
        count = len({keys[code] for code in used})
        place = f"{table.source}: the label column {column.name!r}"
        if count < 2:
            only = column.spelling(column.codes[0])
            raise InputError(f"{place} has a single class, {only!r}; training needs two or more")
        if count > max(FEW_VALUES, len(table) / 2) and not _is_numbering(column):
            raise InputError(
                f"{place} has {count} different values in {len(table)} rows, "
                "so it is no set of classes; choose another with --label"
            )
        limits.check_classes(place, count, "merge some, or choose another with --label")
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        for code in used:
            spellings[keys[code]][column.spelling(code)] += column.counts[code]
        sizes = {key: counts.total() for key, counts in spellings.items()}
        lone_first = sizes.pop(keys[column.codes[0]]) == 1 < min(sizes.values())
        if lone_first and table.lines[0] == table.guessed_line:
            cause = (
                "labels no other row; say whether the first row is a header with --header or "
                "--no-header"
            )
            table.reject(column, column.words & (np.arange(len(keys)) == column.codes[0]), cause)
        ordered = sorted(spellings, key=_numbers_first)
        return Classes([spellings[key].most_common(1)[0][0] for key in ordered])

    def encode(self, table: Table, column: Column) -> Ints:
        """Each row's class number. An inexact spelling must fit exactly one class."""
        table.reject(column, column.missing, "is missing, but every row needs a label")
        if self.rest:
            return np.minimum(Classes([self.names[0], *self.rest]).encode(table, column), 1)
        exact = {name: number for number, name in enumerate(self.names)}
        loose = defaultdict(list)
        for number, key in enumerate(
            Column.of("", np.array(self.names, dtype=object)).keys_by_row()
        ):
            loose[key].append(number)

        def match(code: int, key: str) -> int:
            fits = loose[key]
            return exact.get(column.spelling(code), fits[0] if len(fits) == 1 else -1)

        numbers = np.array([match(code, key) for code, key in enumerate(column.keys)])
        known = ", ".join(map(repr, self.names[:12])) + ", ..." * (len(self.names) > 12)
        table.reject(column, numbers < 0, f"is not one of the network's classes ({known})")
        return numbers.take(column.codes)

    def outputs(self, numbers: Ints) -> Singles:
        """What a real-valued network should put out: a 1-of-n code."""
        return np.eye(len(self.names), dtype=np.float32)[numbers]

    def decode(self, outputs: Singles) -> Ints:
        numbers: Ints = outputs.argmax(axis=1)
        return numbers


class Quantity(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    mean: float
    deviation: float

    @staticmethod
    def fit(table: Table, column: Column) -> "Quantity":
        values = Quantity.encode(table, column)
        if values.min() == values.max():
            raise InputError(f"{table.source}: the target {column.name!r} is constant")
        return Quantity(*mean_and_deviation(table, column, values))

    @staticmethod
    def encode(table: Table, column: Column) -> Floats:
        table.reject(column, column.missing, "is missing, but every row needs a target")
        return numbers_of(table, column).take(column.codes)

    def outputs(self, values: Floats) -> Singles:
        """What a real-valued network should put out: the standardised value."""
        return ((values[:, None] - self.mean) / self.deviation).astype(np.float32)

    def decode(self, outputs: Singles) -> Floats:
        return outputs[:, 0].astype(np.float64) * self.deviation + self.mean


def class_keys(table: Table, column: Column) -> list[str]:
    """One key for each distinct cell, equal for the spellings of one class."""
    table.reject(column, column.missing, "is missing, but every row needs a label")
    broken = np.array(["\n" in column.spelling(code) for code in range(len(column.keys))])
    table.reject(column, broken, "spans lines; is a quote left open?")
    if is_numeric(column):
        table.reject(column, column.words, "is a word among numbered classes")
    # In an alphabet, a and A are different classes. Elsewhere letter case is a slip.
    if len(set(column.keys)) > FEW_VALUES and all(len(key) == 1 for key in column.keys):
        return [column.spelling(code) for code in range(len(column.keys))]
    return column.keys


def is_continuous(column: Column) -> bool:
    if not is_numeric(column):
        return False
    values = np.unique(column.numbers[(column.counts > 0) & ~np.isnan(column.numbers)])
    if (values != np.floor(values)).any():
        return len(values) > min(FEW_VALUES / 2, len(column.codes) / 2)
    many = min(FEW_VALUES, max(FEW_VALUES / 2, len(column.codes) / 2))
    return len(values) > many and not _is_numbering(column)


def _is_numbering(column: Column) -> bool:
    """Whether the values are 0, 1, 2, ... or 1, 2, 3, ..., each in about as many rows."""
    values, counts = np.unique(column.numbers[column.codes], return_counts=True)
    consecutive = values[0] in (0, 1) and (np.diff(values) == 1).all()
    return bool(consecutive and counts.min() >= max(2, counts.max() / 20))


def _numbers_first(key: str) -> tuple[float, str]:
    number, _ = cells.readings(key)
    return (math.inf if math.isnan(number) else number), key
