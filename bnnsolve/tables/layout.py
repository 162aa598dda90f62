"""How a text table is laid out: its delimiter, the title above it, and its header."""

import contextlib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile

from bnnsolve.errors import InputError
from bnnsolve.tables import cells, grid
from bnnsolve.tables.grid import Row

DELIMITERS = "\t;,| "  # among equally good ones, the first is least likely to be part of a cell


@dataclass(frozen=True)
class Familiar:
    """What a trained model knows of its table. It settles what a short file leaves open."""

    names: Collection[str] = ()
    values: Collection[str] = ()  # of its categories
    widths: Collection[int] = ()  # with and without the label
    decimal_comma: bool = False


def usual_width(rows: Sequence[Row]) -> tuple[int, int]:
    """The commonest number of cells and how many rows have it. A tie goes to the wider rows."""
    widths = Counter(map(len, rows))
    return max(widths.items(), key=lambda entry: entry[::-1], default=(0, 0))


def choose_delimiter(lines: Sequence[str], familiar: Familiar) -> str:
    """The delimiter that gives most rows the same number of cells, and then the most numbers."""
    text = "".join(lines).encode()

    def merit(delimiter: str) -> tuple[bool, int, int]:
        try:
            rows = grid.split([text], delimiter, cut_short=True).rows(len(lines))
        except grid.OpenQuoteError:
            rows = [line.split(delimiter) for line in lines]
        width, agreeing = usual_width(rows)
        last = [cell for row in rows[-3:] for cell in row]
        numbers = sum(map(cells.is_number, last))
        # Spaces are inside cells too, and so are decimal commas.
        inside = {
            " ": numbers < len(last) and _delimited(lines),
            ",": familiar.decimal_comma and 1 in familiar.widths,
        }
        return width > 1 and not inside.get(delimiter), agreeing, numbers

    merits = {delimiter: merit(delimiter) for delimiter in DELIMITERS}
    best = max(merits, key=merits.__getitem__)
    return best if merits[best][0] else DELIMITERS[0]


def _delimited(lines: Sequence[str]) -> bool:
    filled = [line.strip() for line in lines if line.strip()]
    return any(2 * sum(mark in line for line in filled) > len(filled) for mark in "\t;|") or (
        2 * sum(", " in line or line.count(",") >= len(line.split()) for line in filled)
        > len(filled)
    )


def count_titles(
    rows: Sequence[Row], width: int, delimiter: str, header: bool | None, familiar: Familiar
) -> int:
    """How many rows at the top are a title or export details, not a header or a row of data."""
    first_cells = Counter(row[0] for row in rows)

    def may_be_title(row: Row) -> bool:
        filled = [cell for cell in row if cell.strip()]
        if first_cells[row[0]] > 1 or cells.key(row[0]) in familiar.values:
            return False
        if 2 * sum(map(cells.is_number, filled)) > len(filled):
            return False
        if delimiter == " ":
            return len(row) != width
        # Spreadsheets pad a title with empty cells, to the width of the table.
        return len(filled) < width and row[: len(filled)] == filled

    count = next((count for count, row in enumerate(rows) if not may_be_title(row)), 0)
    with contextlib.suppress(InputError):
        if count and header is not False and has_header(rows[count:], "", familiar):
            return count
    # With no header to follow, only what cannot be a damaged row of data is a title.
    prose = (len(row) < min(3, width - 1) or delimiter == " " for row in rows[:count])
    return sum(takewhile(bool, prose))


def has_header(rows: Sequence[Row], where: str, familiar: Familiar) -> bool:
    """Whether the first row names the columns, judged by how unlike the other rows it is."""
    first = [cells.fold(cell) for cell in rows[0]]
    if 2 * sum(cell in familiar.names for cell in first) > len(first):
        return True
    if 2 * sum(cell in familiar.values for cell in first) > len(first):
        return False
    over_numbers, over_categories = [], []
    others = [row for row in rows[1:] if len(row) == len(first)]
    for top, *below in zip(first, *others, strict=True):
        counts = Counter(below)
        values = {cells.fold(cell) for cell in counts} - cells.MISSING
        if top in cells.MISSING or not values:
            continue
        if 2 * sum(map(cells.is_number, values)) >= len(values):
            over_numbers.append((top, top in values))
        elif 2 * len(values) <= len(below):
            over_categories.append((top, top in values))

    words = [top for top, _ in over_numbers if not cells.is_number(top)]
    if _numbers_the_columns([pair for pair in over_numbers if cells.is_number(pair[0])]):
        return True
    strangers = [top for top, recurs in over_categories if not recurs]
    all_strangers = bool(strangers) and len(strangers) == len(over_categories)
    if 2 * len(words) > len(over_numbers) or (all_strangers and (words or not over_numbers)):
        return True
    if words or (all_strangers and len(others) >= 20) or 2 * len(strangers) > len(first):
        raise InputError(
            f"{where}: {(words or strangers)[0]!r} is unlike the cells below it; "
            "correct it, or say what this row is with --header or --no-header"
        )
    return False


def _numbers_the_columns(tops: Sequence[tuple[str, bool]]) -> bool:
    """Data frames without names are saved under 0, 1, 2 and so on."""
    names = [top for top, _ in tops]
    counting = any(names == [str(first + i) for i in range(len(names))] for first in (0, 1))
    return counting and sum(not recurs for _, recurs in tops) >= 3
