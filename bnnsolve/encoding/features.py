"""The kinds of input column. Each becomes real numbers for the study, or signs for a network."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Flags, Floats, Ints
from bnnsolve.encoding.conditions import Above, Condition, Equals, IsSet, Letter, Missing, Other
from bnnsolve.errors import InputError
from bnnsolve.tables import cells, dates
from bnnsolve.tables.numerals import is_currency, split_amount
from bnnsolve.tables.ordered import Form, Measured, measure
from bnnsolve.tables.spellings import look_up
from bnnsolve.tables.table import Column, Table, type_option


def ordered_values(
    table: Table, column: Column, values: Floats, form: Form, gaps: Collection[str] = ()
) -> Floats:
    """Refuse a word among a column's `values`, unless it is in `gaps` or the user set the type."""
    words = np.isnan(values) & ~column.missing
    if words.any() and column.declared != form:
        words[words] = [
            cells.fold(column.spellings[code]) not in gaps for code in np.flatnonzero(words)
        ]
        if form == "number" and (held := np.flatnonzero(words & (column.counts > 0))).size:
            text, first = column.spelling(held[0]), np.arange(len(words)) == held[0]
            if unit := split_amount(text).unit:
                cause = f"is not a number in the column's unit; convert it from {unit}"
                table.reject(column, first, cause)
            if dates.is_date_or_time(text):
                table.reject(column, first, "is not a number but a date or time; correct it")
        table.reject(
            column,
            words,
            f"is not a {form}; correct it, or read it as missing with {type_option(column, form)}",
        )
    return values


def mean_and_deviation(table: Table, column: Column, values: Floats) -> tuple[float, float]:
    """Return the mean and the standard deviation of values that differ."""
    if np.abs(values).max() > 1e100 or not values.std() > 0:
        raise InputError(f"{table.source}: the numbers in column {column.name!r} are out of range")
    return float(values.mean()), float(values.std())


def missing_bits(column: Column) -> Flags:
    """Say which cells are missing. In a file of bits, NaN is the trace of a failed computation."""
    missing = column.missing.copy()
    missing[missing] = [cells.fold(column.spellings[c]) != "nan" for c in np.flatnonzero(missing)]
    return missing


def letters_by_position(keys: list[str], length: int) -> NDArray[np.uint32]:
    """Return the code points of keys that have `length` letters, and zeros for an empty key."""
    return np.array(keys, dtype=f"U{length}").view(np.uint32).reshape(len(keys), length).T


def some(names: Sequence[str], most: int = 10) -> str:
    """List names. Of more than `most`, only the first ones and the last are given."""
    return ", ".join(names if len(names) <= most else [*names[: most - 2], "...", names[-1]])


def _cells_of(column: Column, chosen: Flags) -> str:
    """Count the rows that hold the `chosen` distinct cells, and quote a few of those."""
    if not chosen.any():
        return ""
    codes = np.flatnonzero(chosen & (column.counts > 0))
    texts = [repr(column.spelling(code)[:40]) for code in codes[:5]] + ["..."] * (len(codes) > 5)
    return f"{column.counts[codes].sum()} row(s) ({', '.join(texts)})" if len(codes) else ""


def _digests(texts: Iterable[str]) -> Floats:
    digests = (hashlib.blake2b(text.encode(), digest_size=6).digest() for text in texts)
    return np.array([*map(int.from_bytes, digests)], np.float64)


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
    def title(self) -> str:
        """The title is the column's name, with what else the summary says of it."""
        return self.name

    @property
    def losses(self) -> Iterator[str]:
        """A loss is a distinction that the training rows made and the inputs do not."""
        yield from ()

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

    def identities(self, table: Table, column: Column) -> Floats:
        """Return a number for each distinct cell, which is equal for cells of one value."""
        return column.numbers

    def remarks(self, table: Table, column: Column) -> Iterator[str]:
        """Say how a column of new rows is unlike the training rows."""
        yield from ()


class Bit(Feature, frozen=True):
    """A bit is a column of a table that is all -1 and +1, or all 0 and 1."""

    usual: bool | None  # It stands in for a missing bit. Weights with no record have none.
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
        values = column.truths(cells.ANSWERS)
        missing = missing_bits(column) if self.strict else column.missing
        filled = missing & (self.usual is not None)
        faulty = values != np.sign(values) if self.strict else np.isnan(values)
        table.reject(column, faulty & ~filled, "is not -1, 0 or 1")
        return np.where(filled, bool(self.usual), values > 0)[:, None]

    def identities(self, table: Table, column: Column) -> Floats:
        """Return -1 or +1 for each distinct cell."""
        return self.reals(table, column)[:, 0]

    def remarks(self, table: Table, column: Column) -> Iterator[str]:
        """Name the cells that are no bits."""
        if odd := _cells_of(column, column.missing | (np.abs(column.numbers) > 1)):
            yield f"holds something other than a bit in {odd}"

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
    form: Form = "number"
    unit: str = ""  # Such as $, % or kg.
    span: tuple[float, float] | None = None  # The lowest and the highest value in training.
    whole: bool = False  # Whether training held only whole numbers.
    convention: str = ""  # The type that names how training wrote its cells, such as day-first.
    declared: str = ""  # The type that the user set.
    gaps: list[str] = []  # The words that stand for a missing value, folded.

    def __post_init__(self) -> None:
        if not (self.deviation > 0 and self.width and self.thresholds == sorted(self.thresholds)):
            raise ValueError("a number contradicts itself")

    @property
    def type_name(self) -> str:
        """The type is the form."""
        return self.form

    @property
    def title(self) -> str:
        """The title has the unit, and the order of a date."""
        order = self.convention if self.form != "number" else ""
        return " ".join(filter(None, [self.name, self.unit and f"in {self.unit}", order]))

    @property
    def losses(self) -> Iterator[str]:
        """Words that count as missing are lost, and so is the difference of two currencies."""
        if self.gaps:
            yield f"reads {', '.join(map(repr, self.gaps))} as missing"
        elif self.missing and self.declared == self.form:
            yield f"has cells that are not a {self.form}, which are read as missing"
        if "/" in self.unit and is_currency(self.unit.partition("/")[0]):
            yield f"mixes currencies ({self.unit}), which are not converted"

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
        cuts = [Above(self.name, c, self._show_cut(c), self.mean > c) for c in self.thresholds]
        return [*cuts, *[Missing(self.name)] * self.missing]

    def show(self, value: float) -> str:
        """Write a value in the column's own units, so that it reads back."""
        if self.form != "number":
            return dates.show_date(value) if self.form == "date" else dates.show_time(value)
        digits, unit = f"{value:.12g}", self.unit.partition("/")[0]
        if is_currency(unit):
            return f"{digits} {unit}" if unit.isalpha() else unit + digits
        return digits + " " * (self.unit not in ("", "%")) + self.unit

    def _show_cut(self, cut: float) -> str:
        if self.form != "number" and self.whole:
            return self.show(float(np.floor(cut)))
        # Most cut points are round numbers that were stored in single precision.
        single = np.float32(np.clip(cut, -1e38, 1e38))
        return self.show(float(str(single)) if float(single) == cut else cut)

    def values(self, table: Table, column: Column) -> Floats:
        """Return the value of each distinct cell, and NaN for a missing one."""
        column = replace(column, declared=column.declared or self.declared)
        values = self._measure(table, column).values
        if self.span is None:
            # Up to 0.2.0, the whole file settled the decimal mark of every plain number.
            values = np.where(np.isnan(column.numbers), values, column.numbers)
        return ordered_values(table, column, values, self.form, self.gaps)

    def _measure(self, table: Table, column: Column) -> Measured:
        trained = Measured(np.array(self.span or [self.mean]), self.unit, self.convention)
        return measure(table, column, self.form, trained)

    def identities(self, table: Table, column: Column) -> Floats:
        """Return the value of each distinct cell."""
        return self.values(table, column)

    def remarks(self, table: Table, column: Column) -> Iterator[str]:
        """Say if the column lies mostly outside its training range, or has a new unit or gaps."""
        if self.span is None:
            return
        values, (low, high) = self.values(table, column), self.span
        outside = column.counts[(values < low) | (values > high)].sum()
        if 2 * outside > (filled := column.counts[~np.isnan(values)].sum()):
            yield (
                f"lies outside its training range, {self.show(low)} to {self.show(high)}, in "
                f"{outside} of {filled} row(s)"
            )
        if self.form == "time" and filled >= 5 and not (values > high / 60).any():
            yield f"stays below {self.show(high / 60)}; were training's times minutes and seconds?"
        if self.form == "number":
            unit = self._measure(
                table, replace(column, declared=column.declared or self.declared)
            ).unit
            if unit and self.unit and not set(unit.split("/")) <= set(self.unit.split("/")):
                yield f"is in {unit}, but training was in {self.unit}; nothing is converted"
        if not self.missing and (gaps := _cells_of(column, np.isnan(values))):
            yield f"was never missing in training, so its mean stands in for {gaps}"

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
    pooled: int = 0  # So many values of training were too rare for an input of their own.

    def __post_init__(self) -> None:
        if not (is_ascending(self.values) and set(self.spellings.values()) <= set(self.values)):
            raise ValueError("a category contradicts itself")

    @property
    def title(self) -> str:
        """The title has the number of values."""
        return f"{self.name} with {len(self.values) + self.pooled} values"

    @property
    def losses(self) -> Iterator[str]:
        """Rare values are pooled, and stray spellings are merged."""
        if self.pooled:
            yield f"has {self.pooled} rare value(s), which share one input"
        if self.exact and self.spellings:
            yield "reads " + some([f"{a!r} as {b!r}" for a, b in self.spellings.items()])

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
        bits: Flags = self._look_up(column)[:, None] % self.width == np.arange(self.width)
        return bits

    def _look_up(self, column: Column) -> Ints:
        if self.exact:
            return look_up(column, self.values, self.spellings)
        numbers = {value: number for number, value in enumerate(self.values)}
        return np.array([numbers.get(key, -1) for key in column.keys])

    def identities(self, table: Table, column: Column) -> Floats:
        """Digest each distinct cell's value, or its own spelling if it has none."""
        pairs = zip(self._look_up(column).tolist(), column.spellings, strict=True)
        return _digests(text if number < 0 else self.values[number] for number, text in pairs)

    def remarks(self, table: Table, column: Column) -> Iterator[str]:
        """Name the values that have no input."""
        unseen = (self._look_up(column) < 0) & (self.exact | ~column.missing)
        if found := _cells_of(column, unseen):
            rare = "rare or " * bool(self.pooled)
            yield f"has values that were {rare}unseen in training, in {found}"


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

    def identities(self, table: Table, column: Column) -> Floats:
        """Digest each distinct cell's letters."""
        return _digests(column.keys)
