"""What people put in and around a table that is no data: empty rows, units, totals and notes."""

import re
from dataclasses import replace

import numpy as np

from bnnsolve.arrays import Flags
from bnnsolve.errors import InputError
from bnnsolve.tables import cells
from bnnsolve.tables.arrow import pick
from bnnsolve.tables.layout import ParseHints, Row
from bnnsolve.tables.table import Column, Table

MOST_FOOTER_ROWS = 10
_TOTAL = re.compile(r"(grand |sub)?(totals?|totale|sum|summe|gesamt|average|mean):?")


def is_footnote(text: str, after_gap: bool) -> bool:
    """Say whether a cell that stands alone under a table is a note, and no damaged row."""
    return text.startswith(("#", "*", "```")) or ": " in text or (after_gap and " " in text)


def without_filler(table: Table, hints: ParseHints) -> Table:
    """Leave out the rows and columns that hold no data, with a note for each kind of row."""
    empty = _rows_like(table, [""] * len(table.columns))
    kinds = {"of empty cells": empty}
    if table.named and not empty.all():
        kinds["like the header"] = _rows_like(table, table.names)
        kinds["of units"] = _units(table, empty, hints)
        kinds["of totals or notes"] = _footer(table, empty, hints)
    kept = np.flatnonzero(~np.any([*kinds.values()], axis=0))
    if not len(kept):
        raise InputError(f"{table.source}: no data rows")
    empty[kept[-1] :] = False  # Nobody counts on a prediction for these.
    notes = [
        f"skipped {rows.sum()} row(s) {kind}, the first on line {table.lines[rows.argmax()]}"
        for kind, rows in kinds.items()
        if rows.any()
    ]
    if len(kept) < len(table):
        table = table.take(kept)
        table = replace(table, columns=tuple(map(_without_unused_cells, table.columns)))
    return replace(table, columns=_without_margins(table, hints), notes=(*table.notes, *notes))


def _without_unused_cells(column: Column) -> Column:
    """Forget the cells of the skipped rows, which would otherwise have a say in the type."""
    used = column.counts > 0
    codes = (np.cumsum(used) - 1).astype(column.codes.dtype)[column.codes]
    texts = None if column.texts is None else pick(column.texts, used)
    numbers = column.numbers[used]
    return replace(column, codes=codes, numbers=numbers, texts=texts, file_counts=None, _cache={})


def _rows_like(table: Table, row: Row) -> Flags:
    same = np.ones(len(table), bool)
    for column, text in zip(table.columns, row, strict=True):
        fits = np.isnan(column.numbers)
        if fits.any():
            fits[fits] = [word == text for word in pick(column.texts, fits).to_pylist()]
        if not fits.any():
            return np.zeros(len(table), bool)
        same &= fits.take(column.codes)
    return same


def _is_lone_word(column: Column, row: int, hints: ParseHints) -> bool:
    code = column.codes[row]
    text = cells.fold(column.spelling(code))
    known = text in hints.values or text in cells.MISSING or text in cells.ANSWERS
    return bool(np.isnan(column.numbers[code]) and not known and column.counts[code] == 1)


def _units(table: Table, empty: Flags, hints: ParseHints) -> Flags:
    """Find a first row of words that stand nowhere else, over two or more columns of numbers."""
    found, first, over_numbers = np.zeros(len(table), bool), int(empty.argmin()), 0
    for column in table.columns:
        text = column.spelling(column.codes[first])
        if text and (re.search(r"\d\d|^\W*\d", text) or not _is_lone_word(column, first, hints)):
            return found
        over_numbers += bool(text) and not np.isnan(column.numbers).all()
    found[first] = over_numbers >= 2
    return found


def _footer(table: Table, empty: Flags, hints: ParseHints) -> Flags:
    """Find last rows that are a footnote, or that begin with a word such as Total."""
    found = np.zeros(len(table), bool)
    for row in np.flatnonzero(~empty)[:0:-1][:MOST_FOOTER_ROWS]:
        filled = [column for column in table.columns if column.spelling(column.codes[row])]
        column, after_gap = filled[0], empty[row - 1] or np.diff(table.lines[row - 1 : row + 1]) > 1
        text = column.spelling(column.codes[row])
        note = len(filled) == 1 < len(table.columns) and is_footnote(text, bool(after_gap))
        out_of_place = len(filled) < len(table.columns) or not np.isnan(column.numbers).all()
        total = out_of_place and _TOTAL.fullmatch(cells.fold(text))
        if not ((note or total) and _is_lone_word(column, row, hints)):
            break
        found[row] = True
    return found


def _without_margins(table: Table, hints: ParseHints) -> tuple[Column, ...]:
    """Leave out nameless empty columns at the edges, as a delimiter after each row makes."""

    def is_margin(position: int) -> bool:
        column = table.columns[position]
        nameless = column.name in (str(position), f"unnamed {position}")
        return nameless and len(column.numbers) == 1 and column.spelling(0) == ""

    first, end = 0, len(table.columns)
    while end not in hints.widths and is_margin(end - 1):
        end -= 1
    while table.named and is_margin(first):
        first += 1
    return table.columns[first:end]
