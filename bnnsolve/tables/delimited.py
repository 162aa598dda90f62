"""Reading delimited text.

Arrow reads a regular table, which has one row of one width on each line. The `csv` module reads
the first rows, from which the layout is judged, and the rest of any table that is less regular.
"""

import contextlib
import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from bnnsolve.arrays import Ints
from bnnsolve.errors import InputError
from bnnsolve.tables import layout, limits
from bnnsolve.tables.arrow import compute, strings, to_numpy
from bnnsolve.tables.filler import is_footnote, without_filler
from bnnsolve.tables.layout import ParseHints, Row
from bnnsolve.tables.table import Column, Table, check_names, text_columns
from bnnsolve.tables.utf8 import read_utf8

ROWS_INSPECTED = 100
BYTES_INSPECTED = 200_000  # So fewer rows are inspected if they are very long.
CELLS_AT_ONCE = 10**6
WIDEST_FOR_ARROW = 20_000  # It reserves tens of kilobytes for each column.


class Line(NamedTuple):
    """A row of cells starts on a line, which is counted from 1."""

    number: int
    cells: Row

    @property
    def is_empty(self) -> bool:
        """A row is empty if its cells hold nothing but white space."""
        return not any(map(str.strip, self.cells))


def read_delimited(
    path: Path, header: bool | None = None, hints: ParseHints | None = None
) -> Table:
    """Read a text file of rows, whatever its delimiter."""
    return parse_delimited(str(path), read_utf8(path), header, hints or ParseHints())


def parse_delimited(
    source: str, data: bytes, header: bool | None, hints: ParseHints, delimiter: str | None = None
) -> Table:
    """Find the header and the rows in lines of UTF-8."""
    line_count = data.count(b"\n") + (not data.endswith(b"\n"))
    limits.check_table(source, line_count - 1)  # One line may be a header.
    if not (opening := _opening(data)):
        raise InputError(f"{source}: the file is empty")
    delimiter = delimiter or _delimiter(b"".join(opening), hints)
    filled = (line for line in _lines(source, data, delimiter) if not line.is_empty)
    if not (top := list(islice(filled, len(opening)))):
        raise InputError(f"{source}: the file is empty")
    rows = [line.cells for line in top]
    limits.check_table(source, 1, max(map(len, rows)))
    width, _ = layout.usual_width(rows)
    titles = layout.count_titles(rows, width, delimiter, header, hints)
    where, guessed = f"{source}, line {top[titles].number}", header is None
    if header is None:
        header = layout.has_header(rows[titles:], where, hints)
    if titles + header == len(top):
        raise InputError(f"{source}: no data rows under the header")
    names = [str(position) for position in range(width)]
    if header:
        _check_header_width(source, top[titles:], width)
        names = _names(where, rows[titles], names)
    body = top[titles + header :]
    first = body[0].number
    limits.check_table(source, line_count - first + 1, width)

    notes = [f"skipped the text above line {top[titles].number}"] if titles else []
    if delimiter == " " and re.search(rb"[^\S\n ]|  |(?m:^ | $)", b"".join(opening)):
        data = b"".join([b" ".join(line.split()) + b"\n" for line in io.BytesIO(data)])
    if arrays := _read_regular(data, delimiter, body, width, line_count):
        lines = np.arange(len(arrays[0])) + first
    else:
        rest = (line for line in _lines(source, data, delimiter) if line.number >= first)
        arrays, lines = gather(_of_width(source, rest, width, notes), width)
    table = _table(source, dict(zip(names, arrays, strict=True)), lines, delimiter, hints)
    table = replace(
        table, named=header, notes=tuple(notes), guessed_line=first if guessed else None
    )
    return without_filler(table, hints)


def _opening(data: bytes) -> list[bytes]:
    """Return the first lines that are not blank."""
    lines, size = [], 0
    for line in filter(bytes.strip, io.BytesIO(data)):
        lines.append(line)
        size += len(line)
        if len(lines) == ROWS_INSPECTED or (size > BYTES_INSPECTED and len(lines) > 12):
            break
    return lines


def _delimiter(opening: bytes, hints: ParseHints) -> str:
    splits = {
        delimiter: [row for row in _reader(io.BytesIO(opening), delimiter) if any(row)]
        for delimiter in layout.DELIMITERS
        if delimiter.encode() in opening
    }
    return layout.choose_delimiter(splits, opening.decode(), hints)


def _reader(lines: Iterable[bytes], delimiter: str, strict: bool = False) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
    texts: Iterable[str] = map(bytes.decode, lines)
    if delimiter == " ":
        texts = (" ".join(text.split()) + "\n" for text in texts)
    return csv.reader(texts, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _lines(source: str, data: bytes, delimiter: str) -> Iterator[Line]:
    """Yield the rows. One that spans lines or ends the file must have its quotes in order."""
    file, number, start = io.BytesIO(data), 1, 0
    for row in _reader(file, delimiter):
        end = file.tell()
        breaks = data.count(b"\n", start, end - 1)
        if breaks or end == len(data):
            _check_quotes(f"{source}, line {number}", data[start:end], delimiter, breaks)
        yield Line(number, row)
        number, start = number + breaks + 1, end


def _check_quotes(where: str, row: bytes, delimiter: str, breaks: int) -> None:
    unpadded = row if delimiter == " " else re.sub(rb'" +', b'"', row)
    try:
        list(_reader(io.BytesIO(unpadded), delimiter, strict=True))
    except csv.Error:
        if breaks or row.count(b'"') % 2:
            raise InputError(f"{where}: a quote is never closed") from None


def _read_regular(
    data: bytes, delimiter: str, top: list[Line], width: int, line_count: int
) -> list[pa.Array] | None:
    """Return the columns from the first of the `top` rows on, or None if the text is irregular."""
    skipped, end = top[0].number - 1, len(data)
    while data[end - 1 : end] == b"\n":
        end -= 1
    line_count -= max(0, len(data) - end - 1)
    if quoted := b'"' in data:
        # Arrow keeps a quote that follows padding, and closes one that is open in the last line.
        after_padding = rb'(?:^|[\n%b]) +"' % delimiter.encode()
        padded = delimiter != " " and b' "' in data and re.search(after_padding, data)
        if padded or data.count(b'"', data.rfind(b"\n", 0, end) + 1) % 2:
            return None
    if width > WIDEST_FOR_ARROW or any(len(line.cells) != width for line in top):
        return None
    names = [str(position) for position in range(width)]
    texts = dict.fromkeys(names, pa.large_string())
    # Columns of bits and digits take a fraction of the time and memory as bytes.
    small = {
        name: pa.int8()
        for name, *cells in zip(names, *(line.cells for line in top), strict=False)
        if set(cells) <= {"-1", *"0123456789"}
    }
    # A block holds at least a few hundred rows, since each has a cost for every column.
    block = min(2**28, max(2**20, 500 * end // line_count))
    for types in (texts | small, texts) if len(small) >= width - 1 else (texts,):
        with contextlib.suppress(pa.ArrowInvalid):
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data)[:end],
                pyarrow.csv.ReadOptions(column_names=names, skip_rows=skipped, block_size=block),
                pyarrow.csv.ParseOptions(
                    delimiter=delimiter, quote_char=quoted and '"', ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(column_types=types, null_values=[]),
                # Arrow's own pool takes as long to map its memory as the parsing does.
                pa.system_memory_pool(),
            )
            if len(table) != line_count - skipped:
                return None
            # Two spaces are one delimiter, and not an empty cell.
            if delimiter == " " and any(map(_has_empty_text, table.columns)):
                return None
            return list(table.columns)
    return None


def _has_empty_text(array: pa.Array) -> bool:
    return bool(array.type != pa.int8() and compute().min(array).as_py() == "")


def _of_width(source: str, lines: Iterable[Line], width: int, notes: list[str]) -> Iterator[Line]:
    """Yield the rows that are not blank. Only empty cells and a footnote may make one ragged."""
    footnote, last = None, 0
    for line in lines:
        count = len(line.cells)
        if line.is_empty:
            if count > 1 and not footnote:
                yield Line(line.number, [""] * width)
        elif count == 1 < width and (
            footnote or is_footnote(line.cells[0], line.number > last + 1)
        ):
            footnote = footnote or line
        elif footnote or count < width or any(map(str.strip, line.cells[width:])):
            raise _ragged(source, footnote or line, width)
        else:
            last = line.number
            yield line
    if footnote:
        notes.append(f"skipped the text from line {footnote.number} on")


def gather(lines: Iterable[Line], width: int) -> tuple[list[pa.Array], Ints]:
    """Return the first `width` columns of some rows, and the rows' line numbers."""
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    numbers: list[int] = []
    rest = iter(lines)
    while batch := list(islice(rest, CELLS_AT_ONCE // width + 100)):
        numbers += [line.number for line in batch]
        columns = zip(*(line.cells for line in batch), strict=False)
        for chunk, cells in zip(chunks, columns, strict=False):
            chunk.append(strings(cells))
    return [pa.chunked_array(chunk, pa.large_string()) for chunk in chunks], np.array(numbers)


def _names(where: str, header: Row, numbers: list[str]) -> list[str]:
    given = ([name.strip() for name in header] + [""] * len(numbers))[: len(numbers)]
    taken = set(given)
    names = [
        name or (f"unnamed {number}" if number in taken else number)
        for name, number in zip(given, numbers, strict=True)
    ]
    check_names(where, names)
    return names


def _check_header_width(source: str, top: list[Line], width: int) -> None:
    """Programs that end each row with a delimiter do not always do so in the header."""
    header, *body = top
    count = len(header.cells)
    if count < width and any(any(map(str.strip, line.cells[count:])) for line in body):
        raise _ragged(source, header, width)
    if any(map(str.strip, header.cells[width:])):
        raise _ragged(source, body[0], count)


def _ragged(source: str, line: Line, width: int) -> InputError:
    return InputError(
        f"{source}, line {line.number}: {len(line.cells)} values where the other rows have {width}"
    )


def _table(
    source: str, arrays: dict[str, pa.Array], lines: Ints, delimiter: str, hints: ParseHints
) -> Table:
    if not len(lines):
        raise InputError(f"{source}: no data rows")
    texts = {name: array for name, array in arrays.items() if array.type != pa.int8()}
    columns, decimal_comma = text_columns(texts, delimiter == ",", hints.decimal_comma)
    by_name = {column.name: column for column in columns}
    for name in arrays.keys() - texts.keys():
        by_name[name] = Column.of(name, to_numpy(arrays[name].combine_chunks()))
    ordered = tuple(by_name[name] for name in arrays)
    return Table(source, ordered, lines, named=False, decimal_comma=decimal_comma)
