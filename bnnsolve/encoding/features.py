"""The kinds of input column. Each becomes real numbers for the study, or signs for a network."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Flags, Floats
from bnnsolve.errors import InputError
from bnnsolve.tables import cells
from bnnsolve.tables.table import Column, Table


def numbers_of(table: Table, column: Column) -> Floats:
    table.reject(column, column.words, "is not a number")
    table.reject(column, np.isinf(column.numbers), "is not a finite number")
    return column.numbers


def mean_and_deviation(table: Table, column: Column, values: Floats) -> tuple[float, float]:
    if np.abs(values).max() > 1e100 or not values.std() > 0:
        raise InputError(f"{table.source}: the numbers in column {column.name!r} are out of range")
    return float(values.mean()), float(values.std())


def missing_bits(column: Column) -> Flags:
    """In a file of bits, NaN is the trace of a failed computation, not a missing value."""
    if column.texts is None:
        return column.missing
    missing = column.missing.copy()
    missing[missing] = [cells.fold(text) != "nan" for text in column.texts[missing]]
    return missing


def one_of_n(keys: list[str], values: list[str]) -> Flags:
    """A bit for each value, and a last one for a key that is missing or was never seen."""
    position = {value: index for index, value in enumerate(values)}
    hot = np.array([position.get(key, len(values)) for key in keys])
    bits: Flags = hot[:, None] == np.arange(len(values) + 1)
    return bits


def letters_by_position(keys: list[str], length: int) -> NDArray[np.uint32]:
    """The code points of keys that have `length` letters, and zeros for an empty key."""
    return np.array(keys, dtype=f"U{length}").view(np.uint32).reshape(len(keys), length).T


@dataclass(frozen=True)
class Feature:
    """Subclasses encode each distinct cell of a column once; the encoder spreads that over rows."""

    kind: ClassVar[str]
    name: str

    @property
    def width(self) -> int:
        raise NotImplementedError

    @property
    def group_sizes(self) -> list[int]:
        """Runs of bits that make sense only together, and that noise replaces together."""
        return [1] * self.width

    @property
    def real_width(self) -> int:
        return self.width

    def bits(self, table: Table, column: Column) -> Flags:
        raise NotImplementedError

    def reals(self, table: Table, column: Column) -> NDArray[Any]:
        return self.bits(table, column)


@dataclass(frozen=True)
class Bit(Feature):
    """A column of a table that is all -1 and +1, or all 0 and 1."""

    kind = "bit"
    usual: bool | None = None  # stands in for a missing bit; None for weights with no record

    @property
    def width(self) -> int:
        return 1

    def bits(self, table: Table, column: Column) -> Flags:
        filled = missing_bits(column) & (self.usual is not None)
        table.reject(
            column, (column.numbers != np.sign(column.numbers)) & ~filled, "is not -1, 0 or 1"
        )
        return np.where(filled, bool(self.usual), column.numbers > 0)[:, None]

    def reals(self, table: Table, column: Column) -> Floats:
        return np.where(self.bits(table, column), 1.0, -1.0)


@dataclass(frozen=True)
class Number(Feature):
    """Standardised, or a thermometer code. A missing number stands at the mean."""

    kind = "number"
    mean: float
    deviation: float
    thresholds: list[float]

    @property
    def width(self) -> int:
        return len(self.thresholds)

    @property
    def real_width(self) -> int:
        return 1

    def bits(self, table: Table, column: Column) -> Flags:
        return self._filled(table, column) > np.array(self.thresholds)

    def reals(self, table: Table, column: Column) -> Floats:
        extreme = np.abs(column.numbers - self.mean) > 1e9 * self.deviation
        table.reject(column, extreme, "is a billion standard deviations from the training rows")
        return np.clip((self._filled(table, column) - self.mean) / self.deviation, -1e9, 1e9)

    def _filled(self, table: Table, column: Column) -> Floats:
        return np.where(column.missing, self.mean, numbers_of(table, column))[:, None]


@dataclass(frozen=True)
class Category(Feature):
    kind = "category"
    values: list[str]
    spellings: dict[str, str]  # as in training, with their values: C cannot fold Unicode

    @property
    def width(self) -> int:
        return len(self.values) + 1

    @property
    def group_sizes(self) -> list[int]:
        return [self.width]

    def bits(self, table: Table, column: Column) -> Flags:
        return one_of_n(column.keys, self.values)


@dataclass(frozen=True)
class Letters(Feature):
    """Strings of one length, such as DNA: a category for each position."""

    kind = "letters"
    alphabets: list[str]

    @property
    def width(self) -> int:
        return sum(self.group_sizes)

    @property
    def group_sizes(self) -> list[int]:
        return [len(alphabet) + 1 for alphabet in self.alphabets]

    def bits(self, table: Table, column: Column) -> Flags:
        length = len(self.alphabets)
        misfits = np.array([len(key) not in (0, length) for key in column.keys])
        table.reject(column, misfits, f"does not have {length} letters")
        bits: list[Flags] = []
        positions = letters_by_position(column.keys, length)
        for letters, alphabet in zip(positions, self.alphabets, strict=True):
            matches = np.array([*map(ord, alphabet)])[:, None] == letters
            bits += [*matches, ~matches.any(axis=0)]
        return np.array(bits).T


KINDS: dict[str, type[Feature]] = {kind.kind: kind for kind in (Bit, Number, Category, Letters)}
