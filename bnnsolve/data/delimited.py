"""Reading delimited text."""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, count, islice
from pathlib import Path

import numpy as np

from bnnsolve.data import cells, layout
from bnnsolve.data.layout import Familiar, Row
from bnnsolve.data.table import Column, Table
from bnnsolve.errors import InputError
from bnnsolve.files import read_text

LINES_INSPECTED = 100


def read_delimited(
    path: Path, header: bool | None = None, familiar: Familiar | None = None
) -> Table:
    lines, familiar = [line + "\n" for line in read_text(path).split("\n")], familiar or Familiar()
    opening = list(islice(filter(str.strip, lines), LINES_INSPECTED))
    delimiter = layout.choose_delimiter(opening, familiar)
    try:
        table = _read(str(path), layout.split_rows(lines, delimiter), delimiter, header, familiar)
    except csv.Error as error:
        raise InputError(f"{path}, {error}") from None
    # A row of empty cells is skipped like a blank line, but someone may be counting on it.
    passed = np.setdiff1d(np.arange(table.lines[0], table.lines[-1]), table.lines).tolist()
    hollow = [
        n for n in passed if lines[n - 1].strip() and not lines[n - 1].strip(f'{delimiter}" \n')
    ]
    if hollow:
        note = f"skipped {len(hollow)} row(s) of empty cells, the first on line {hollow[0]}"
        return replace(table, notes=(*table.notes, note))
    return table


def _read(
    source: str,
    rows: Iterator[tuple[int, Row]],
    delimiter: str,
    header: bool | None,
    familiar: Familiar,
) -> Table:
    top = list(islice(rows, LINES_INSPECTED))
    if not top:
        raise InputError(f"{source}: the file is empty")
    width, _ = layout.usual_width([row for _, row in top])
    titles = layout.count_titles([row for _, row in top], width, delimiter, header, familiar)
    del top[:titles]
    first_line, guessed = top[0][0], header is None
    if header is None:
        header = layout.has_header(
            [row for _, row in top], f"{source}, line {first_line}", familiar
        )

    names = [str(position) for position in range(width)]
    if header:
        given = [name.strip() for name in top.pop(0)[1]]
        # Programs that end each row with a delimiter do not always do so in the header.
        if len(given) < width and any("".join(row[len(given) :]).strip() for _, row in top):
            raise _ragged(source, first_line, given, width)
        if any(given[width:]):
            raise _ragged(source, top[0][0], top[0][1], len(given))
        given = (given + [""] * width)[:width]
        names = [
            name or (f"unnamed {n}" if n in given else n)
            for name, n in zip(given, names, strict=True)
        ]
    if repeated := [name for name, uses in Counter(names).items() if uses > 1]:
        raise InputError(f"{source}, line {first_line}: two columns are called {repeated[0]!r}")

    table = _gather(source, chain(top, rows), names, delimiter, familiar)
    notes = (f"skipped the text above line {first_line}",) if titles else ()
    return replace(
        table, named=header, notes=notes, guessed_line=table.lines[0] if guessed else None
    )


def _ragged(source: str, line: int, row: Row, width: int) -> InputError:
    return InputError(f"{source}, line {line}: {len(row)} values where the other rows have {width}")


def _gather(
    source: str,
    rows: Iterator[tuple[int, Row]],
    names: list[str],
    delimiter: str,
    familiar: Familiar,
) -> Table:
    """Number each distinct cell as it goes by, so that it is stored and parsed once."""
    width, lines = len(names), []

    def checked() -> Iterator[Row]:
        for line, row in rows:
            if len(row) != width:
                if len(row) < width or "".join(row[width:]).strip():
                    raise _ragged(source, line, row, width)
                del row[width:]
            lines.append(line)
            yield row

    numbering: dict[str, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(numbering.__getitem__, chain.from_iterable(checked())), dtype=np.int32)
    if not lines:
        raise InputError(f"{source}: no data rows under the header")
    texts = list(numbering)
    numbers, decimal_comma, unsettled = cells.parse_numbers(
        texts, delimiter, familiar.decimal_comma
    )

    columns = []
    for name, column_codes in zip(names, codes.reshape(-1, width).T, strict=True):
        used = np.flatnonzero(np.bincount(column_codes))
        local = np.zeros(used[-1] + 1, dtype=np.min_scalar_type(len(used)))
        local[used] = np.arange(len(used))
        columns.append(Column(name, local[column_codes], numbers[used], [texts[i] for i in used]))
    # A delimiter at the end of every row is not a column.
    last = columns[-1]
    nameless = last.name in (str(width - 1), f"unnamed {width - 1}")
    if nameless and width not in familiar.widths and not "".join(last.texts or ()).strip():
        columns.pop()

    table = Table(source, tuple(columns), np.array(lines), named=False, decimal_comma=decimal_comma)
    for column in columns if unsettled else ():
        doubtful = np.isin(np.array(column.texts), unsettled)
        table.reject(column, doubtful, "has a decimal or a thousands comma; write it without one")
    return table
