"""A table as it was read: columns of cells that are not yet features or labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Flags, Floats, Ints
from bnnsolve.data import cells
from bnnsolve.errors import InputError


@dataclass(frozen=True)
class Column:
    """Each distinct cell is stored and interpreted once, and `codes` picks one for each row."""

    name: str
    codes: NDArray[np.unsignedinteger[Any]]
    numbers: Floats  # NaN where the cell is a word or missing
    texts: Sequence[str] | None = None  # None where the source held numbers, not text
    categorical: bool = False  # the source says so, whatever the cells look like

    @staticmethod
    def of(name: str, values: NDArray[Any], categorical: bool = False) -> "Column":
        """The column of an array of numbers, or of objects that print as cells."""
        numeric = values.dtype.kind in "biuf"
        if not numeric:
            values = np.array(
                ["" if cell is None else _text(cell) for cell in values], dtype=object
            )
        distinct, inverse = np.unique(values, return_inverse=True)
        codes = inverse.astype(np.min_scalar_type(len(distinct)))
        if numeric:
            return Column(name, codes, distinct.astype(np.float64), None, categorical)
        texts = distinct.tolist()
        return Column(name, codes, cells.parse_numbers(texts, ",").values, texts, categorical)

    @cached_property
    def keys(self) -> list[str]:
        """What each distinct cell is compared by. A missing cell has the empty key."""
        texts = self.texts or [""] * len(self.numbers)
        return [
            cells.spell(number) if number == number else "" if missing else cells.key(text)
            for number, text, missing in zip(
                self.numbers.tolist(), texts, self.missing, strict=True
            )
        ]

    @cached_property
    def missing(self) -> Flags:
        missing = np.isnan(self.numbers)
        if self.texts:
            missing[missing] = [cells.is_missing(text) for text in compress(self.texts, missing)]
        return missing

    @property
    def words(self) -> Flags:
        return np.isnan(self.numbers) & ~self.missing

    @cached_property
    def counts(self) -> Ints:
        """How many rows hold each distinct cell. After a split, that can be none."""
        return np.bincount(self.codes, minlength=len(self.numbers))

    def key_counts(self) -> dict[str, int]:
        """How many rows hold each value that is not missing."""
        totals: dict[str, int] = {}
        for key, count in zip(self.keys, self.counts.tolist(), strict=True):
            if key and count:
                totals[key] = totals.get(key, 0) + count
        return totals

    def keys_by_row(self) -> list[str]:
        return [self.keys[code] for code in self.codes]

    def spelling(self, code: int) -> str:
        return self.texts[code].strip() if self.texts else self.keys[code]


def _text(cell: object) -> str:
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return str(int(cell) if isinstance(cell, bool | np.bool_) else cell)


@dataclass(frozen=True)
class Table:
    source: str
    columns: tuple[Column, ...]
    lines: Ints  # where each row is in the source, counted from 1
    named: bool  # otherwise the columns are called by their numbers, from 0
    row_word: str = "line"
    notes: tuple[str, ...] = ()
    decimal_comma: bool = False
    guessed_line: int | None = None  # of the first row, unless the user said where the data begin

    @staticmethod
    def of(source: str, columns: Sequence[Column], named: bool) -> "Table":
        """A table from a source that has rows but no lines."""
        if not columns or not len(columns[0].codes):
            raise InputError(f"{source}: no data rows")
        return Table(source, tuple(columns), np.arange(len(columns[0].codes)) + 1, named, "row")

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def take(self, rows: Ints) -> "Table":
        columns = tuple(replace(column, codes=column.codes[rows]) for column in self.columns)
        return replace(self, columns=columns, lines=self.lines[rows])

    def renamed(self, names: Sequence[str]) -> "Table":
        pairs = zip(self.columns, names, strict=True)
        columns = tuple(replace(column, name=name) for column, name in pairs)
        return replace(self, columns=columns, named=True)

    def position(self, name: str) -> int | None:
        """Where the column called `name` is. An exact spelling wins over a folded one."""
        if name in self.names:
            return self.names.index(name)
        folded = [cells.fold(other) for other in self.names]
        return folded.index(cells.fold(name)) if cells.fold(name) in folded else None

    def find(self, choice: str) -> int:
        """The column that a user means by a name, or by a number from 0."""
        position = self.position(choice)
        if position is not None:
            return position
        if choice.removeprefix("-").isdecimal() and -len(self.names) <= int(choice) < len(
            self.names
        ):
            return int(choice) % len(self.names)
        raise InputError(f"{self.source}: no column {choice!r}; {self.listing()}")

    def listing(self, most: int = 30) -> str:
        entries = [
            f"{position} {column.name!r}"
            if self.named
            else f"{position} (like {column.spelling(column.codes[0])[:20]!r})"
            for position, column in enumerate(self.columns)
        ]
        if len(entries) > most:
            entries[most - 1 : -1] = ["..."]
        return "the columns are " + ", ".join(entries)

    def reject(self, column: Column, faulty: Flags, cause: str) -> None:
        """Raise at the first row, if any, that holds one of the `faulty` distinct cells."""
        if faulty.any() and (rows := np.flatnonzero(faulty[column.codes])).size:
            cell = column.spelling(column.codes[rows[0]])[:60]
            where = f"{self.source}, {self.row_word} {self.lines[rows[0]]}"
            name = repr(column.name) if self.named else column.name
            raise InputError(f"{where}: {cell!r} in column {name} {cause}")
