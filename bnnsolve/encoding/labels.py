"""The column to be predicted: a set of classes, or a quantity."""

import math
import re

import msgspec
import numpy as np

from bnnsolve.arrays import Floats, Ints, Singles
from bnnsolve.encoding.features import mean_and_deviation, ordered_values
from bnnsolve.errors import InputError
from bnnsolve.tables import cells, limits
from bnnsolve.tables.columns import are_codes, ordered_form
from bnnsolve.tables.ordered import FEW_VALUES, measure, readable
from bnnsolve.tables.spellings import Vocabulary, look_up
from bnnsolve.tables.table import Column, Table, type_option

NO_LABEL = "is missing, but every row needs a label"


class Classes(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The classes of a network are numbered from 0."""

    names: list[str]  # As the training file spells them.
    rest: list[str] = []  # With one class against the rest, the labels that make up class 1.
    exact: bool = False  # Otherwise labels that are the same float are the same class.

    @staticmethod
    def fit(table: Table, column: Column) -> "Classes":
        """Find the classes of a label column, in numeric and then alphabetical order."""
        _check_labels(table, column)
        vocabulary = Vocabulary.of(column)
        counts, place = vocabulary.counts, f"{table.source}: the label column {column.name!r}"
        if len(counts) > max(FEW_VALUES, len(table) / 2) and not _is_numbering(column):
            raise InputError(
                f"{place} has {len(counts)} different values in {len(table)} rows, "
                "so it is no set of classes; choose another with `label`"
            )
        if len(counts) < 2:
            (only,) = counts
            raise InputError(f"{place} has a single class, {only!r}; training needs two or more")
        limits.check_classes(place, len(counts), "merge some, or choose another with `label`")
        for rare, usual in vocabulary.doubts:
            raise InputError(
                f"{place} has {usual!r} in {counts[usual]} rows and {rare!r} in {counts[rare]}; "
                f"keep them apart with {type_option(column, 'category')}, or merge them with "
                f"{type_option(column, 'caseless')}"
            )
        first, sizes = column.codes[0], sorted(counts.values())
        lone = counts[column.spelling(first)] == 1 and sizes[1] > (1 if column.words[first] else 9)
        if lone and table.lines[0] == table.guessed_line:
            table.reject(
                column,
                np.arange(len(column.numbers)) == first,
                "labels no other row; say whether the first row is a header with `header=True` or "
                "`header=False`",
            )
        return Classes(sorted(counts, key=class_order), exact=True)

    def one_vs_rest(self, table: Table, label: str) -> "Classes":
        """Return two classes: `label`, and all the others."""
        (number,) = look_up(Column.of("", np.array([label], object)), self.names, {})
        if number < 0:
            raise InputError(
                f"{table.source}: `one_vs_rest` is {label!r}, but the labels are {self._listing()}"
            )
        name, others = self.names[number], self.names[:number] + self.names[number + 1 :]
        return Classes([name, "1" if name == "0" else f"not {name}"], others, exact=True)

    def encode(self, table: Table, column: Column) -> Ints:
        """Return each row's class number. An inexact spelling must fit exactly one class."""
        if self.holds_class_numbers(column):
            numbers = np.nan_to_num(column.numbers, nan=-1).astype(np.int64)
        elif self.rest:
            found = look_up(column, [self.names[0], *self.rest], {})
            numbers = np.where((found < 0) & column.missing, -1, found != 0)
        else:
            numbers = look_up(column, self.names, {})
        if not self.exact:
            for number, name in enumerate(self.names):
                numbers[(numbers < 0) & (column.numbers == cells.number(name))] = number
        if (gaps := (numbers < 0) & column.missing).any():
            table.reject(column, gaps & np.array([not key for key in column.keys]), NO_LABEL)
        cause = f"is not one of the network's classes ({self._listing()})"
        table.reject(column, numbers < 0, cause)
        return numbers.take(column.codes)

    def holds_class_numbers(self, column: Column) -> bool:
        """Say whether a file has 0 for the one class and 1 for the rest, in place of the labels."""
        if not self.rest or column.words.any():
            return False
        found = set(column.numbers[~column.missing].tolist())
        labels = {cells.number(cells.answer(name)) for name in (self.names[0], *self.rest)}
        return found <= {0, 1} and (not found <= labels or (len(found) == 2 < len(self.rest) + 1))

    def _listing(self) -> str:
        return ", ".join(map(repr, self.names[:12])) + ", ..." * (len(self.names) > 12)

    def outputs(self, numbers: Ints) -> Singles:
        """Return what a real-valued network should put out, which is a 1-of-n code."""
        return np.eye(len(self.names), dtype=np.float32)[numbers]

    def decode(self, outputs: Singles) -> Ints:
        """Return the class that has the largest output in each row."""
        numbers: Ints = outputs.argmax(axis=1)
        return numbers


class Quantity(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A quantity is a number that the study predicts by regression."""

    mean: float
    deviation: float

    @staticmethod
    def fit(table: Table, column: Column) -> "Quantity":
        """Measure the mean and the spread of a target column."""
        values = Quantity.encode(table, column)
        if values.min() == values.max():
            raise InputError(f"{table.source}: the target {column.name!r} is constant")
        return Quantity(*mean_and_deviation(table, column, values))

    @staticmethod
    def encode(table: Table, column: Column) -> Floats:
        """Return each row's value."""
        table.reject(column, column.missing, "is missing, but every row needs a target")
        values = measure(table, column, "number").values
        return ordered_values(table, column, values, "number").take(column.codes)

    def outputs(self, values: Floats) -> Singles:
        """Return what a real-valued network should put out, which is the standardised value."""
        return ((values[:, None] - self.mean) / self.deviation).astype(np.float32)

    def decode(self, outputs: Singles) -> Floats:
        """Return the values that standardised outputs stand for."""
        return outputs[:, 0].astype(np.float64) * self.deviation + self.mean


def _check_labels(table: Table, column: Column) -> None:
    """Refuse labels that are missing or damaged. The user's type makes any text a label."""
    texts = column.spellings
    table.reject(column, np.array([not text for text in texts]), NO_LABEL)
    broken = np.array(["\n" in text for text in texts])
    table.reject(column, broken, "spans lines; is a quote left open?")
    if column.declared == "category":
        return
    gaps = column.missing & np.array([cells.fold(text) in cells.MISSING for text in texts])
    or_class = f"; if it is a class, say so with {type_option(column, 'category')}"
    if ordered_form(column) == "number":
        table.reject(column, gaps, NO_LABEL + or_class)
        slips = ~readable(column, "number") & (column.counts < 3)
        table.reject(column, slips, "is a word among numbered classes" + or_class)
    # NA is a label if it is as common as a class, or stands among other codes such as EU.
    among_codes = all(re.fullmatch("[A-Z][A-Za-z]?", text) for text in texts if text)
    among_codes &= sum(len(text) == 2 and cells.fold(text) != "no" for text in texts) > 1
    common = column.counts * np.count_nonzero(column.counts) >= len(table) / 4
    named = np.array([cells.fold(text) in ("na", "null") for text in texts])
    table.reject(column, gaps & ~(named & (among_codes | common)), NO_LABEL + or_class)


def is_continuous(column: Column) -> bool:
    """Say whether a label column holds a quantity, and not the numbers of classes."""
    if ordered_form(column) != "number":
        return False
    values = np.unique(column.numbers[(column.counts > 0) & ~np.isnan(column.numbers)])
    if not len(values):
        return bool(np.count_nonzero(column.counts) > FEW_VALUES)  # They are amounts, such as $5.
    if (values != np.floor(values)).any():
        return len(values) > min(FEW_VALUES / 2, len(column.codes) / 2)
    many = min(FEW_VALUES, max(FEW_VALUES / 2, len(column.codes) / 2))
    return len(values) > many and not _is_numbering(column) and not are_codes(column)


def _is_numbering(column: Column) -> bool:
    """Say whether the values are 0, 1, 2, ... or 1, 2, 3, ..., each in about as many rows."""
    values, counts = np.unique(column.numbers[column.codes], return_counts=True)
    consecutive = values[0] in (0, 1) and (np.diff(values) == 1).all()
    return bool(consecutive and counts.min() >= max(2, counts.max() / 20))


def class_order(name: str) -> tuple[float, str, str]:
    """Return the key by which classes are sorted: numbers first, and then the alphabet."""
    number = cells.number(cells.key(name))
    return (math.inf if math.isnan(number) else number), cells.key(name), name
