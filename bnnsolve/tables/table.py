"""A table as it was read: columns of cells that are not yet features or labels."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bnnsolve.arrays import Flags, Floats, Ints
from bnnsolve.errors import InputError
from bnnsolve.tables import cells
from bnnsolve.tables.arrow import Strings, compute, pick, strings, to_numpy
from bnnsolve.tables.numerals import Readings

# These are the types that a user may give a column, each with its form.
TYPES = {
    **dict.fromkeys(("number", "decimal-point", "decimal-comma"), "number"),
    **dict.fromkeys(("date", "day-first", "month-first", "year-first"), "date"),
    **dict.fromkeys(("time", "minutes-first"), "time"),
    **dict.fromkeys(("category", "caseless"), "category"),
    "letters": "letters",
}

Codes = NDArray[np.unsignedinteger[Any]]
Result = TypeVar("Result")


@dataclass(frozen=True)
class Column:
    """A column stores and interprets each distinct cell once. `codes` picks one for each row."""

    name: str
    codes: Codes
    numbers: Floats  # NaN where the cell is no plain number.
    texts: Strings | None = None  # None where the source held numbers.
    declared: str = ""  # One of `TYPES`, if the source or the user says so.
    decimal_comma: bool | None = None  # What the rest of the file suggests, if anything.
    in_doubt: bool = False  # Whether the column itself fails to confirm how 1,234 was read.
    file_counts: Ints | None = None  # `counts` before any split, if there has been one.
    _cache: dict[Any, Any] = field(default_factory=dict, repr=False, compare=False)

    @staticmethod
    def of(name: str, values: NDArray[Any], categorical: bool = False) -> "Column":
        """Return the column of an array of numbers, of dates, or of objects that print as cells."""
        if values.dtype.kind in "biuf":
            column = _number_column(name, values)
        else:
            (column,), _ = text_columns({name: strings(_texts(values))}, comma_separated=True)
        return replace(column, declared="category") if categorical else column

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave out what is cached, which can be many times as large."""
        return Column, tuple(getattr(self, field.name) for field in fields(self)[:-1])

    def cached(self, read: Callable[[Self], Result]) -> Result:
        """Interpret the distinct cells once, for this column and for all selections of its rows."""
        if read not in self._cache:
            self._cache[read] = read(self)
        result: Result = self._cache[read]
        return result

    @property
    def spellings(self) -> list[str]:
        """Each distinct cell is spelled as in the source, without its padding."""
        return self.cached(_spellings)

    def spelling(self, code: int) -> str:
        """Return one distinct cell as the source spells it."""
        return _spell(self.numbers[code].item()) if self.texts is None else self.texts[code].as_py()

    @property
    def keys(self) -> list[str]:
        """A key is a cell's number or its folded text. A missing cell has the empty key."""
        return self.cached(_keys)

    @property
    def missing(self) -> Flags:
        """A distinct cell is missing here if it would be among numbers, as NA is."""
        return self.cached(_missing)

    @property
    def words(self) -> Flags:
        """A word is a distinct cell that is neither a plain number nor missing."""
        return np.isnan(self.numbers) & ~self.missing

    def truths(self, meanings: Mapping[str, int]) -> Floats:
        """Return each distinct cell's number, with words such as TRUE as 1 or 0."""
        values = self.numbers.copy()
        for code in np.flatnonzero(self.words):
            values[code] = meanings.get(self.spellings[code].lower(), np.nan)
        return values

    @cached_property
    def counts(self) -> Ints:
        """Each distinct cell is held by this many rows. After a split, that can be none."""
        if len(self.numbers) <= 3:
            # For bits, this is far quicker than `bincount`, which widens every code.
            codes = range(len(self.numbers))
            return np.array([np.count_nonzero(self.codes == code) for code in codes], np.int64)
        return np.bincount(self.codes, minlength=len(self.numbers))


def _spell(number: float) -> str:
    return cells.spell(number) if number == number else ""


def _spellings(column: Column) -> list[str]:
    if column.texts is None:
        return [*map(_spell, column.numbers.tolist())]
    return list(column.texts.to_pylist())


def _keys(column: Column) -> list[str]:
    return [
        _spell(number) or ("" if cells.fold(text) in cells.MISSING else cells.key(text))
        for number, text in zip(column.numbers.tolist(), column.spellings, strict=True)
    ]


def _missing(column: Column) -> Flags:
    missing = np.isnan(column.numbers)
    if column.texts is not None and missing.any():
        words = pick(column.texts, missing).to_pylist()
        missing[missing] = [len(word) < 10 and cells.fold(word) in cells.GAPS for word in words]
    return missing


def _number_column(name: str, values: NDArray[Any]) -> Column:
    if values.dtype == np.int8 and values.size:
        # Bits need no sorting. A file of signs has a 0 that no row holds.
        low, high = int(values.min()), int(values.max())
        if -1 <= low <= high <= 1:
            return Column(name, (values - low).view(np.uint8), np.arange(low, high + 1.0))
    found, codes = np.unique(values, return_inverse=True)
    numbers = found.astype(np.float64)
    # Their text keeps what a float would lose: True and False, and the last digits of a long code.
    spelled = values.dtype.kind in "iu" and np.abs(numbers).max(initial=0) >= 1e15
    texts = strings(map(str, found.tolist())) if spelled or values.dtype == bool else None
    return Column(name, _compact(codes, len(found)), numbers, texts)


def _compact(codes: NDArray[Any], count: int) -> Codes:
    return codes.astype(np.min_scalar_type(count))


def _texts(values: NDArray[Any]) -> list[str]:
    """Write native values as a file would hold them, so that both are typed alike."""
    if values.dtype.kind in "mM":
        values = values.astype(f"{values.dtype.kind}8[us]")
    return [cell if type(cell) is str else _text(cell) for cell in values.tolist()]


def _text(cell: object) -> str:
    text = cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)
    return "" if text in ("None", "nan", "NaT", "<NA>") else text.removesuffix(" 00:00:00")


def _dictionary_encoded(array: pa.Array | pa.ChunkedArray) -> pa.DictionaryArray:
    whole = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    return whole.dictionary_encode()


def text_columns(
    arrays: Mapping[str, pa.Array], comma_separated: bool, decimal_comma: bool = False
) -> tuple[list[Column], bool]:
    """Return the columns of one file's texts, and whether its numbers have a decimal comma.

    A number with two readings follows the file's other numbers, or else `decimal_comma`.
    """
    if not arrays:
        return [], decimal_comma
    encoded = [_dictionary_encoded(array) for array in arrays.values()]
    distinct = pa.concat_arrays([array.dictionary for array in encoded])
    distinct = compute().utf8_trim_whitespace(distinct)
    readings = Readings.of(distinct)
    mark = readings.decimal_comma()
    decimal_comma = decimal_comma if mark is None else mark
    if mark is None and (comma_separated or decimal_comma):
        # A program that separates cells by commas does not write decimal commas.
        mark = not comma_separated
    numbers = readings.values(decimal_comma)
    twofold = (readings.point < readings.comma) | (readings.point > readings.comma)
    chosen, other = np.isnan(readings[::-1] if decimal_comma else readings)
    agrees, disagrees = other & ~chosen, chosen & ~other
    columns, start = [], 0
    for name, array in zip(arrays, encoded, strict=True):
        part = slice(start, start := start + len(array.dictionary))
        codes = _compact(to_numpy(array.indices), len(array.dictionary))
        # The texts are copied, since a slice would take the whole file's with it into a pickle.
        texts = pa.concat_arrays([distinct[part]])
        in_doubt = twofold[part].any() and (disagrees[part].any() or not agrees[part].any())
        columns.append(Column(name, codes, numbers[part], texts, "", mark, bool(in_doubt)))
    return columns, decimal_comma


@dataclass(frozen=True)
class Table:
    """A table is columns of one length, and what messages need to say where a cell came from."""

    source: str
    columns: tuple[Column, ...]
    lines: Ints  # Where each row is in the source, counted from 1.
    named: bool  # Otherwise the columns are called by their numbers, from 0.
    row_word: str = "line"
    notes: tuple[str, ...] = ()
    decimal_comma: bool = False
    guessed_line: int | None = None  # The first row's, unless the user said where the data begin.
    row_weights: Floats | None = None

    @staticmethod
    def of(source: str, columns: Sequence[Column], named: bool) -> "Table":
        """Return the table of a source that has rows but no lines."""
        if not columns or not len(columns[0].codes):
            raise InputError(f"{source}: no data rows")
        return Table(source, tuple(columns), np.arange(len(columns[0].codes)) + 1, named, "row")

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def names(self) -> list[str]:
        """The names of the columns are their numbers, if the source has no header."""
        return [column.name for column in self.columns]

    def take(self, rows: Ints) -> "Table":
        """Return the table of some of the rows."""
        columns = tuple(
            replace(
                c,
                codes=c.codes[rows],
                file_counts=c.counts if c.file_counts is None else c.file_counts,
            )
            for c in self.columns
        )
        weights = None if self.row_weights is None else self.row_weights[rows]
        return replace(self, columns=columns, lines=self.lines[rows], row_weights=weights)

    def typed(self, types: Mapping[str, str]) -> "Table":
        """Return the table with the user's types for some of its columns."""
        columns = list(self.columns)
        for name, kind in types.items():
            if kind not in TYPES:
                raise InputError(f"{kind!r} is not one of the `types`: {', '.join(TYPES)}")
            position = self.find(str(name))
            columns[position] = replace(columns[position], declared=kind)
        return replace(self, columns=tuple(columns)) if types else self

    def renamed(self, names: Sequence[str]) -> "Table":
        """Return the table under a header."""
        pairs = zip(self.columns, names, strict=True)
        columns = tuple(replace(column, name=name) for column, name in pairs)
        return replace(self, columns=columns, named=True)

    def position(self, name: str) -> int | None:
        """Return where the column called `name` is. An exact spelling wins over a folded one."""
        exact, folded = self._positions
        return exact.get(name, folded.get(cells.fold(name)))

    @cached_property
    def _positions(self) -> tuple[dict[str, int], dict[str, int]]:
        last_first = list(enumerate(self.names))[::-1]
        return {name: i for i, name in last_first}, {cells.fold(name): i for i, name in last_first}

    def find(self, choice: str) -> int:
        """Return the position of the column that a user means by a name, or by a number from 0."""
        position = self.position(choice)
        if position is not None:
            return position
        count = len(self.columns)
        if re.fullmatch(r"-?\d{1,9}", choice) and -count <= int(choice) < count:
            return int(choice) % count
        raise InputError(f"{self.source}: no column {choice!r}; {self.listing()}")

    def find_all(self, choices: Sequence[str]) -> list[int]:
        """Find several columns. A choice may be a list with commas, unless a name is spelled so."""
        lists = ([c] if self.position(c) is not None else c.split(",") for c in choices)
        return list(dict.fromkeys(self.find(name.strip()) for names in lists for name in names))

    def listing(self, most: int = 30) -> str:
        """List the columns, for a message."""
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
        if faulty.any() and (rows := np.flatnonzero(faulty.take(column.codes))).size:
            cell = column.spelling(column.codes[rows[0]])[:60]
            where = f"{self.source}, {self.row_word} {self.lines[rows[0]]}"
            name = repr(column.name) if self.named else column.name
            raise InputError(f"{where}: {cell!r} in column {name} {cause}")


def check_names(where: str, names: Sequence[str]) -> None:
    """Refuse a header that has a name twice."""
    if repeated := [name for name, uses in Counter(names).items() if uses > 1]:
        raise InputError(f"{where}: two columns are called {repeated[0]!r}")


def type_option(column: Column, *kinds: str) -> str:
    """Spell the options that give a column one of these types, for a message."""
    return " or ".join(f"`types={ {column.name: kind}!r}`" for kind in kinds)
