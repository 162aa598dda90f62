"""The kinds of input column. Each becomes real numbers for the study, or signs for a network."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Flags, Floats
from bnnsolve.encoding.conditions import Above, Condition, Equals, IsSet, Letter, Missing, Other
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


def is_ascending(values: Sequence[Any]) -> bool:
    """Say whether each value is greater than the one before."""
    return all(earlier < later for earlier, later in pairwise(values))


class Feature(
    msgspec.Struct,
    frozen=True,
    tag_field="kind",
    tag=str.lower,
    omit_defaults=True,
    forbid_unknown_fields=True,
):
    """A feature encodes each distinct cell of one column, and the encoder spreads that over rows.

    A field's default is what it meant before it existed, so stored features keep their meaning.
    """

    name: str

    @property
    def kind(self) -> str:
        """The kind is the name under which the feature is stored."""
        return str(self.__struct_config__.tag)

    @property
    def type_name(self) -> str:
        """The type is what the summary calls the column."""
        return self.kind

    @property
    def width(self) -> int:
        """The width is the number of a network's inputs that the column becomes."""
        raise NotImplementedError

    @property
    def group_sizes(self) -> list[int]:
        """A group is a run of inputs that make sense only together, which noise redraws as one."""
        return [1] * self.width

    @property
    def real_width(self) -> int:
        """The real width is the number of the study's inputs that the column becomes."""
        return self.width

    @property
    def conditions(self) -> Sequence[Condition]:
        """Each input tests one condition."""
        raise NotImplementedError

    def bits(self, table: Table, column: Column) -> Flags:
        """Say which conditions each distinct cell meets."""
        raise NotImplementedError

    def reals(self, table: Table, column: Column) -> NDArray[Any]:
        """Return the study's inputs for each distinct cell."""
        return self.bits(table, column)


class Bit(Feature, frozen=True):
    """A bit is a column of a table that is all -1 and +1, or all 0 and 1."""

    usual: bool | None = None  # It stands in for a missing bit. Weights with no record have none.
    strict: bool = True  # Otherwise any number above 0 is a 1, as in a column of small counts.

    @property
    def width(self) -> int:
        """A bit is one input."""
        return 1

    @property
    def conditions(self) -> Sequence[Condition]:
        """The input tests whether the bit is set."""
        return [IsSet(self.name)]

    def bits(self, table: Table, column: Column) -> Flags:
        """Say whether each distinct cell is set."""
        filled = missing_bits(column) & (self.usual is not None)
        table.reject(
            column, (column.numbers != np.sign(column.numbers)) & ~filled, "is not -1, 0 or 1"
        )
        return np.where(filled, bool(self.usual), column.numbers > 0)[:, None]

    def reals(self, table: Table, column: Column) -> Floats:
        """Return -1 or +1 for each distinct cell."""
        return np.where(self.bits(table, column), 1.0, -1.0)


class Number(Feature, frozen=True):
    """An ordered value gets an input for each cut point. A missing one stands at the mean.

    Dates count days from 1970-01-01 in UTC, and times and durations count seconds.
    """

    mean: float
    deviation: float
    thresholds: list[float]
    missing: bool = False  # Whether a last input says that the value is missing.
    form: Literal["number", "date", "time"] = "number"
    unit: str = ""  # Such as $, % or kg.
    span: tuple[float, float] | None = None  # The lowest and the highest value in training.
    whole: bool = False  # Whether training held only whole numbers.

    def __post_init__(self) -> None:
        if not (self.deviation > 0 and self.width and self.thresholds == sorted(self.thresholds)):
            raise ValueError("a number contradicts itself")

    @property
    def width(self) -> int:
        """There is an input for each cut point, and perhaps one for missing."""
        return len(self.thresholds) + self.missing

    @property
    def real_width(self) -> int:
        """The study takes the standardised value."""
        return 1

    @property
    def conditions(self) -> Sequence[Condition]:
        """The inputs test the cut points in rising order, and then whether the value is missing."""
        cuts = [Above(self.name, cut, self.show(cut), self.mean > cut) for cut in self.thresholds]
        return [*cuts, *[Missing(self.name)] * self.missing]

    def show(self, value: float) -> str:
        """Write a value in the column's own units, so that it reads back."""
        return f"{value:.12g}"

    def values(self, table: Table, column: Column) -> Floats:
        """Return the value of each distinct cell, and NaN for a missing one."""
        return numbers_of(table, column)

    def bits(self, table: Table, column: Column) -> Flags:
        """Say which conditions each distinct cell meets."""
        values = self.values(table, column)[:, None]
        gaps = np.isnan(values)
        above = np.where(gaps, self.mean, values) > np.array(self.thresholds)
        return np.hstack([above, gaps]) if self.missing else above

    def reals(self, table: Table, column: Column) -> Floats:
        """Standardise each distinct cell."""
        offsets = self.values(table, column) - self.mean
        extreme = np.abs(offsets) > 1e9 * self.deviation
        table.reject(column, extreme, "is a billion standard deviations from the training rows")
        return np.where(extreme | np.isnan(offsets), 0, offsets)[:, None] / self.deviation


class Category(Feature, frozen=True):
    """A category gets an input for each value, and a last one for any other value."""

    values: list[str]  # The empty value, if there is one, stands for a missing cell.
    spellings: dict[str, str]  # The other spellings that training met, each with its value.
    exact: bool = False  # Otherwise the values are `cells.key`s, and NA is missing.

    def __post_init__(self) -> None:
        if not (is_ascending(self.values) and set(self.spellings.values()) <= set(self.values)):
            raise ValueError("a category contradicts itself")

    @property
    def width(self) -> int:
        """There is an input for each value, and one for the others."""
        return len(self.values) + 1

    @property
    def group_sizes(self) -> list[int]:
        """Exactly one of the inputs is set."""
        return [self.width]

    @property
    def conditions(self) -> Sequence[Condition]:
        """The inputs test the values in order, and then whether it is none of them."""
        shown = {} if self.exact else {value: text for text, value in self.spellings.items()}
        tests = [
            Equals(self.name, value, shown.get(value, value)) if value else Missing(self.name)
            for value in self.values
        ]
        return [*tests, Other(self.name)]

    def bits(self, table: Table, column: Column) -> Flags:
        """Say which conditions each distinct cell meets."""
        return one_of_n(column.keys, self.values)


class Letters(Feature, frozen=True):
    """Strings of one length, such as DNA, are a category for each position."""

    alphabets: list[str]

    def __post_init__(self) -> None:
        if not (self.alphabets and all(map(is_ascending, self.alphabets))):
            raise ValueError("a sequence of letters contradicts itself")

    @property
    def width(self) -> int:
        """Each position has an input for each of its letters, and one for the others."""
        return sum(self.group_sizes)

    @property
    def group_sizes(self) -> list[int]:
        """Exactly one input of each position is set."""
        return [len(alphabet) + 1 for alphabet in self.alphabets]

    @property
    def conditions(self) -> Sequence[Condition]:
        """The inputs test the letters of each position in turn."""
        return [
            Letter(self.name, position, letter)
            for position, alphabet in enumerate(self.alphabets)
            for letter in (*alphabet, None)
        ]

    def bits(self, table: Table, column: Column) -> Flags:
        """Say which conditions each distinct cell meets."""
        length = len(self.alphabets)
        misfits = np.array([len(key) not in (0, length) for key in column.keys])
        table.reject(column, misfits, f"does not have {length} letters")
        bits: list[Flags] = []
        positions = letters_by_position(column.keys, length)
        for letters, alphabet in zip(positions, self.alphabets, strict=True):
            matches = np.array([*map(ord, alphabet)])[:, None] == letters
            bits += [*matches, ~matches.any(axis=0)]
        return np.array(bits).T
