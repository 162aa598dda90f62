"""Reading delimited text."""

import io
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from bnnsolve.errors import InputError
from bnnsolve.tables import cells, grid, layout, limits
from bnnsolve.tables.distinct import each
from bnnsolve.tables.grid import Grid, Row
from bnnsolve.tables.layout import Familiar
from bnnsolve.tables.table import Column, Table
from bnnsolve.tables.text import read_pieces

LINES_INSPECTED = 100
BYTES_INSPECTED = 5 * 10**6  # so fewer lines, if they are very long


def read_delimited(
    path: Path, header: bool | None = None, familiar: Familiar | None = None
) -> Table:
    source, pieces, familiar = str(path), read_pieces(path), familiar or Familiar()
    opening = _opening(pieces)
    delimiter = layout.choose_delimiter(opening, familiar)
    try:
        # Each piece is let go once it is split, so that the text is in memory only once.
        rows = grid.split((pieces.popleft() for _ in range(len(pieces))), delimiter)
    except grid.OpenQuoteError as error:
        raise InputError(f"{source}, {error}") from None
    if not rows:
        raise InputError(f"{source}: the file is empty")
    limits.check_table(source, 1, int(rows.widths.max()))

    top = rows.rows(len(opening))
    width, _ = layout.usual_width(top)
    titles = layout.count_titles(top, width, delimiter, header, familiar)
    where, guessed = f"{source}, line {rows.lines[titles]}", header is None
    if header is None:
        header = layout.has_header(top[titles:], where, familiar)
    skipped = titles + header
    if skipped == len(rows):
        raise InputError(f"{source}: no data rows under the header")
    names = [str(position) for position in range(width)]
    if header:
        _check_header_width(source, rows, titles, top[titles:], width)
        names = _names(where, top[titles], names)
    _check_widths(source, rows, skipped, width)
    limits.check_table(source, len(rows) - skipped, width)

    table = _gather(source, rows, skipped, names, delimiter, familiar)
    notes = [f"skipped the text above line {rows.lines[titles]}"] if titles else []
    # A row of empty cells is skipped like a blank line, but someone may be counting on it.
    first, last = int(table.lines[0]), int(table.lines[-1])
    if hollow := [line for line in rows.hollow if first < line < last]:
        notes.append(f"skipped {len(hollow)} row(s) of empty cells, the first on line {hollow[0]}")
    return replace(table, named=header, notes=tuple(notes), guessed_line=first if guessed else None)


def _opening(pieces: Iterable[bytes]) -> list[str]:
    """The first lines that are not blank."""
    lines, size = [], 0
    for line in filter(str.strip, map(bytes.decode, chain.from_iterable(map(io.BytesIO, pieces)))):
        lines.append(line)
        size += len(line)
        if len(lines) == LINES_INSPECTED or (size > BYTES_INSPECTED and len(lines) > 2):
            break
    return lines


def _names(where: str, header: Row, numbers: list[str]) -> list[str]:
    given = ([name.strip() for name in header] + [""] * len(numbers))[: len(numbers)]
    taken = set(given)
    names = [
        name or (f"unnamed {number}" if number in taken else number)
        for name, number in zip(given, numbers, strict=True)
    ]
    if repeated := [name for name, uses in Counter(names).items() if uses > 1]:
        raise InputError(f"{where}: two columns are called {repeated[0]!r}")
    return names


def _check_header_width(source: str, rows: Grid, index: int, top: list[Row], width: int) -> None:
    """Programs that end each row with a delimiter do not always do so in the header."""
    header, *body = top
    if len(header) < width and any(_exceeds(row, len(header)) for row in body):
        raise _ragged(source, rows, index, width)
    if _exceeds(header, width):
        raise _ragged(source, rows, index + 1, len(header))


def _check_widths(source: str, rows: Grid, skipped: int, width: int) -> None:
    for index in each(skipped + np.flatnonzero(rows.widths[skipped:] != width)):
        if rows.widths[index] < width or _exceeds(rows.row(index), width):
            raise _ragged(source, rows, index, width)


def _exceeds(row: Row, width: int) -> bool:
    return bool("".join(row[width:]).strip())


def _ragged(source: str, rows: Grid, index: int, width: int) -> InputError:
    return InputError(
        f"{source}, line {rows.lines[index]}: {rows.widths[index]} values where the other rows "
        f"have {width}"
    )


def _gather(
    source: str, rows: Grid, skipped: int, names: list[str], delimiter: str, familiar: Familiar
) -> Table:
    width = len(names)
    texts, codes = zip(*rows.columns(skipped, width), strict=True)
    numbers = cells.parse_numbers(texts, delimiter, familiar.decimal_comma)
    columns = list(map(Column, names, codes, numbers.values, texts))
    # A delimiter at the end of every row is not a column.
    nameless = names[-1] in (str(width - 1), f"unnamed {width - 1}")
    if nameless and width not in familiar.widths and not any(map(str.strip, each(texts[-1]))):
        columns.pop()

    lines = rows.lines[skipped:].copy()
    table = Table(source, tuple(columns), lines, named=False, decimal_comma=numbers.decimal_comma)
    for column, doubtful in zip(columns, numbers.unsettled, strict=False):
        table.reject(column, doubtful, "has a decimal or a thousands comma; write it without one")
    return table
