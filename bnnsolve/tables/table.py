"""A table as it was read: columns of cells that are not yet features or labels."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Flags, Floats, Ints
from bnnsolve.errors import InputError
from bnnsolve.tables import cells
from bnnsolve.tables.distinct import (
    Codes,
    Texts,
    alphabetical_ranks,
    distinct_numbers,
    each,
    sorted_texts,
)


@dataclass(frozen=True)
class Column:
    """Each distinct cell is stored and interpreted once, and `codes` picks one for each row."""

    name: str
    codes: Codes
    numbers: Floats  # NaN where the cell is a word or missing
    texts: Texts | None = None  # None where the source held numbers, not text
    categorical: bool = False  # the source says so, whatever the cells look like

    @staticmethod
    def of(name: str, values: NDArray[Any], categorical: bool = False) -> "Column":
        """The column of an array of numbers, or of objects that print as cells."""
        if values.dtype.kind in "biuf":
            values = np.ascontiguousarray(values)
            firsts, codes = distinct_numbers(values)
            return Column(name, codes, values[firsts].astype(np.float64), None, categorical)
        texts, codes = sorted_texts(map(_text, values))
        return Column(name, codes, cells.parse_numbers([texts], ",").values[0], texts, categorical)

    def __reduce__(self) -> tuple[Any, ...]:
        """Without what is cached, which can be many times as large."""
        return Column, tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def keys(self) -> list[str]:
        """What each distinct cell is compared by. A missing cell has the empty key."""
        others = iter(self._keys_of_non_numbers)
        return [cells.spell(x) if x == x else next(others) for x in each(self.numbers)]

    def key_ranks(self) -> Ints:
        """The place of each distinct cell's key among the different keys, in alphabetical order."""
        others = np.flatnonzero(np.isnan(self.numbers))
        # Taken by size, numbers are nearly in that order already. NaN comes last.
        numbers = np.argsort(self.numbers)[: len(self.numbers) - len(others)]
        keys = [*map(cells.spell, each(self.numbers[numbers])), *self._keys_of_non_numbers]
        ranks = np.empty(len(keys), np.int64)
        ranks[np.append(numbers, others)] = alphabetical_ranks(keys)
        return ranks

    @cached_property
    def _keys_of_non_numbers(self) -> list[str]:
        words = map(cells.key, self._texts(self.words))
        return ["" if gap else next(words) for gap in each(self.missing[np.isnan(self.numbers)])]

    @cached_property
    def missing(self) -> Flags:
        missing = np.isnan(self.numbers)
        if self.texts is not None:
            missing[missing] = [cells.is_missing(text) for text in self._texts(missing)]
        return missing

    def _texts(self, chosen: Flags) -> Iterator[str]:
        return iter(()) if self.texts is None else each(self.texts[chosen])

    @property
    def words(self) -> Flags:
        return np.isnan(self.numbers) & ~self.missing

    @cached_property
    def counts(self) -> Ints:
        """How many rows hold each distinct cell. After a split, that can be none."""
        return np.bincount(self.codes, minlength=len(self.numbers))

    @cached_property
    def key_counts(self) -> dict[str, int]:
        """How many rows hold each value that is not missing."""
        totals: dict[str, int] = {}
        for key, count in zip(self.keys, self.counts.tolist(), strict=True):
            if key and count:
                totals[key] = totals.get(key, 0) + count
        return totals

    def keys_by_row(self) -> list[str]:
        return [self.keys[code] for code in each(self.codes)]

    def spelling(self, code: int) -> str:
        return self.keys[code] if self.texts is None else str(self.texts[code]).strip()


def _text(cell: object) -> str:
    if type(cell) is str and cell.isascii():
        return cell
    if cell is None:
        return ""
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    text = str(int(cell) if isinstance(cell, bool | np.bool_) else cell)
    # A lone surrogate could be written to no record.
    return text.encode(errors="backslashreplace").decode()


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
    row_weights: Floats | None = None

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

    @cached_property
    def fingerprint(self) -> str:
        """Equal for the same cells, however their file was saved."""
        digest = hashlib.sha256()
        for column in self.columns:
            digest.update(column.key_ranks().astype("<u4").take(column.codes).data)
        return digest.hexdigest()

    def take(self, rows: Ints) -> "Table":
        columns = tuple(replace(column, codes=column.codes[rows]) for column in self.columns)
        weights = None if self.row_weights is None else self.row_weights[rows]
        return replace(self, columns=columns, lines=self.lines[rows], row_weights=weights)

    def typed(self, types: Mapping[str, str]) -> "Table":
        """Return the table with the user's types for some of its columns."""
        chosen = {self.find(name) for name, kind in types.items() if kind == "category"}
        columns = [
            replace(c, categorical=True) if i in chosen else c for i, c in enumerate(self.columns)
        ]
        return replace(self, columns=tuple(columns))

    def renamed(self, names: Sequence[str]) -> "Table":
        pairs = zip(self.columns, names, strict=True)
        columns = tuple(replace(column, name=name) for column, name in pairs)
        return replace(self, columns=columns, named=True)

    def position(self, name: str) -> int | None:
        """Where the column called `name` is. An exact spelling wins over a folded one."""
        exact, folded = self._positions
        return exact.get(name, folded.get(cells.fold(name)))

    @cached_property
    def _positions(self) -> tuple[dict[str, int], dict[str, int]]:
        last_first = list(enumerate(self.names))[::-1]
        return {name: i for i, name in last_first}, {cells.fold(name): i for i, name in last_first}

    def find(self, choice: str) -> int:
        """The column that a user means by a name, or by a number from 0."""
        position = self.position(choice)
        if position is not None:
            return position
        count = len(self.columns)
        if re.fullmatch(r"-?\d{1,9}", choice) and -count <= int(choice) < count:
            return int(choice) % count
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
