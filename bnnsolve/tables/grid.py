"""Splitting text into rows and cells as the `csv` module does, but a whole piece at a time.

A million rows hold tens of millions of cells, too many to make a Python string of each.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Flags, Ints
from bnnsolve.tables import limits
from bnnsolve.tables.distinct import LONGEST_PACKED, Codes, Texts, compact, distinct_spans

Row = list[str]
Bytes = NDArray[np.uint8]

NEWLINE, SPACE, QUOTE = b'\n "'
_ASCII_SPACES = bytes.maketrans(b"\t\v\f\x1c\x1d\x1e\x1f", b" " * 7)


class OpenQuoteError(Exception):
    def __init__(self, line: int) -> None:
        super().__init__(f"line {line}: a quote is never closed")


@dataclass(frozen=True)
class Grid:
    text: bytearray  # the cells without their quotes, each followed by a NUL
    sizes: Codes  # of each cell in bytes
    # The rest describe the rows that are not empty.
    starts: Ints  # in `text`
    firsts: Ints  # in `sizes`
    widths: Ints
    lines: Ints  # on which they start, from 1
    hollow: list[int]  # the lines that have cells, but only empty ones

    def __len__(self) -> int:
        return len(self.lines)

    def row(self, index: int) -> Row:
        start, first, width = self.starts[index], self.firsts[index], self.widths[index]
        end = start + int(self.sizes[first : first + width].sum()) + width - 1
        return self.text[start:end].decode().split("\0")

    def rows(self, count: int) -> list[Row]:
        return [self.row(index) for index in range(min(count, len(self)))]

    def columns(self, skipped: int, width: int) -> Iterator[tuple[Texts, Codes]]:
        """Each column's distinct cells, and which of them each row holds."""
        starts, firsts = self.starts[skipped:].copy(), self.firsts[skipped:]
        for position in range(width):
            sizes = self.sizes[position:].take(firsts)
            yield distinct_spans(self.text, starts, sizes)
            starts += sizes
            starts += 1


def split(pieces: Iterable[bytes], delimiter: str, cut_short: bool = False) -> Grid:
    """`pieces` are whole lines. If they are `cut_short`, they may end inside quotes."""
    text, hollow = bytearray(), []
    sizes: list[Codes] = [np.empty(0, np.uint8)]
    places = [np.empty((4, 0), np.int64)]
    line, cells = 1, 0
    for piece, rows in _whole_rows(pieces, delimiter, cut_short):
        _check_quotes(rows, delimiter, line)
        empty, noted = _empty_rows(rows, piece)
        starts, lines = len(text) + rows.bounds[:-1], line + rows.lines[:-1]
        firsts = cells + np.cumsum(rows.widths) - rows.widths
        places.append(np.delete([starts, firsts, rows.widths, lines], empty, axis=1))
        sizes.append(rows.sizes)
        hollow += lines[noted].tolist()
        text += rows.text
        line, cells = line + int(rows.lines[-1]), cells + len(rows.sizes)
    text += bytes(LONGEST_PACKED)
    starts, firsts, widths, lines = np.hstack(places)
    return Grid(text, np.hstack(sizes), starts, firsts, widths, lines, hollow)


class _Rows(NamedTuple):
    """The rows of one piece, the empty ones included."""

    text: bytes
    sizes: Codes
    widths: Ints
    bounds: Ints  # where each row starts in `text`, and where the last one ends
    lines: Ints  # the same in lines, from 0

    def joined(self, index: int) -> str:
        return self.text[self.bounds[index] : self.bounds[index + 1] - 1].decode()


def _whole_rows(
    pieces: Iterable[bytes], delimiter: str, cut_short: bool
) -> Iterator[tuple[bytes, _Rows]]:
    """A row whose quotes are open at the end of a piece is carried into the next."""
    rest, line = b"", 1
    for piece in pieces:
        piece = rest + (_single_spaced(piece) if delimiter == " " else piece)
        rows, rest = _split_piece(piece, delimiter)
        yield piece, rows
        line += int(rows.lines[-1])
        if len(rest) > limits.MOST_ROW_BYTES:
            break
    if rest and not cut_short:
        raise OpenQuoteError(line)
    if rest:
        yield from _whole_rows([rest + b'"\n'], delimiter, cut_short=False)


def _split_piece(piece: bytes, delimiter: str) -> tuple[_Rows, bytes]:
    """The whole rows, and the start of one whose quotes are still open."""
    data = np.frombuffer(piece, np.uint8)
    newlines = data == NEWLINE
    breaks = newlines | (data == ord(delimiter))
    opens_cell = np.roll(breaks, 1)
    starts, ends = _runs((data == SPACE) & ~breaks)
    leading = opens_cell[starts]
    padding = _spans(len(data), starts[leading], ends[leading])
    opens_cell[ends[leading]] = True
    quoted, marks = _quotes(data, opens_cell)

    line_ends = np.flatnonzero(newlines)
    lines = np.append(0, np.flatnonzero(~quoted[line_ends]) + 1)
    used = np.append(0, line_ends + 1)[lines[-1]]
    kept = ~(marks | (padding & ~quoted))[:used]
    text = (data * (quoted | ~breaks))[:used][kept]
    cell_ends = np.flatnonzero(text == 0)
    bounds = np.append(0, np.flatnonzero((newlines & ~quoted)[:used][kept]) + 1)
    widths = np.diff(np.searchsorted(cell_ends, bounds))
    sizes = compact(np.diff(cell_ends, prepend=-1) - 1)
    return _Rows(text.tobytes(), sizes, widths, bounds, lines), piece[used:]


def _quotes(data: Bytes, opens_cell: Flags) -> tuple[Flags, Flags]:
    """Which bytes are inside quotes, and which quotation marks are no part of a cell.

    Only a run of an odd number of marks changes anything. Where a cell may start, it opens or
    closes the quotes. Elsewhere it closes them, or is plain text: either way they are then closed.
    """
    starts, ends = _runs(data == QUOTE)
    counts, may_open = ends - starts, opens_cell[starts]
    odd = counts % 2 == 1
    turns = np.cumsum(odd)
    closed_at = np.maximum.accumulate(np.where(odd & ~may_open, turns, 0))
    inside = np.append(False, (turns - closed_at) % 2 == 1)
    literal = np.where(inside[:-1], counts // 2, np.where(may_open, (counts - 1) // 2, counts))
    quoted = np.repeat(inside, np.diff(ends, prepend=0, append=len(data)))
    return quoted, _spans(len(data), starts + literal, ends)


def _check_quotes(rows: _Rows, delimiter: str, line: int) -> None:
    """A stray quote that a later one closes shows as a cell with whole rows in it."""
    for index in np.flatnonzero((np.diff(rows.lines) > 1) & (rows.widths > 1)).tolist():
        row = rows.joined(index).split("\0")
        if any(cell.partition("\n")[2].count(delimiter) >= 2 * (len(row) - 1) for cell in row):
            raise OpenQuoteError(line + rows.lines[index])


def _empty_rows(rows: _Rows, piece: bytes) -> tuple[list[int], list[int]]:
    """The rows of nothing but white space, and those of them that are not just a blank line."""
    initials = np.frombuffer(rows.text, np.uint8)[rows.bounds[:-1]]
    suspects = np.flatnonzero((initials <= SPACE) | (initials > 127)).tolist()
    empty = [index for index in suspects if not rows.joined(index).replace("\0", "").strip()]
    lines = piece.split(b"\n") if empty else []
    return empty, [i for i in empty if rows.widths[i] > 1 or QUOTE in lines[rows.lines[i]]]


def _single_spaced(piece: bytes) -> bytes:
    """One space for each run of white space, and none at either end of a line."""
    if not piece.isascii():
        piece = re.sub(r"[^\S\n ]", " ", piece.decode()).encode()
    data = np.frombuffer(piece.translate(_ASCII_SPACES), np.uint8)
    spaces = data == SPACE
    data = data[~(spaces & np.roll(spaces | (data == NEWLINE), 1))]
    return bytes(data[(data != SPACE) | np.roll(data != NEWLINE, -1)].data)


def _runs(flags: Flags) -> tuple[Ints, Ints]:
    """Where each run of set flags starts and ends. The last flag must not be set."""
    edges = np.flatnonzero(flags != np.roll(flags, 1))
    return edges[::2], edges[1::2]


def _spans(size: int, starts: Ints, ends: Ints) -> Flags:
    lengths = np.diff(np.column_stack([starts, ends]).ravel(), prepend=0, append=size)
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
