"""How a text table is laid out: its delimiter, the title above it, and its header."""

import contextlib
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, takewhile

from bnnsolve.errors import InputError
from bnnsolve.tables import cells
from bnnsolve.tables.dates import is_date_or_time
from bnnsolve.tables.numerals import is_amount

DELIMITERS = "\t;,| "  # Among equally good ones, the first is least likely to be part of a cell.
COLUMNS_INSPECTED = 100

Row = list[str]


@dataclass(frozen=True)
class ParseHints:
    """What a trained model knows of its table settles what a short file leaves open."""

    names: Collection[str] = ()  # Of the columns, folded.
    values: Collection[str] = ()  # Of the categories, folded.
    widths: Collection[int] = ()  # With and without the label.
    decimal_comma: bool = False


@lru_cache(maxsize=2**12)
def _kind(cell: str) -> str:
    return "number" if is_amount(cell) else "date" if is_date_or_time(cell) else "word"


def _count_ordered(row: Row) -> int:
    return sum(_kind(cell) != "word" for cell in row[:COLUMNS_INSPECTED])


def usual_width(rows: Sequence[Row]) -> tuple[int, int]:
    """Return the commonest number of cells, and how many rows have it. A tie goes to the wider."""
    widths = Counter(map(len, rows))
    return max(widths.items(), key=lambda entry: entry[::-1], default=(0, 0))


def choose_delimiter(splits: Mapping[str, Sequence[Row]], text: str, hints: ParseHints) -> str:
    """Choose the split of `text` that gives most rows one width, and then the most numbers."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if 1 in hints.widths and (cells.fold(lines[0]) in hints.names or _is_one_cell(lines, hints)):
        return DELIMITERS[0]

    def merit(delimiter: str) -> tuple[bool, int, int]:
        width, agreeing = usual_width(splits[delimiter])
        last = [row[:COLUMNS_INSPECTED] for row in splits[delimiter][-3:]]
        numbers = sum(map(_count_ordered, last))
        # Spaces are inside cells too.
        inside = delimiter == " " and numbers < sum(map(len, last)) and _delimited(lines)
        return width > 1 and not inside, agreeing, numbers

    merits = {delimiter: merit(delimiter) for delimiter in splits}
    best = max(merits, key=merits.__getitem__, default=None)
    return best if best and merits[best][0] else DELIMITERS[0]


def _is_one_cell(lines: Sequence[str], hints: ParseHints) -> bool:
    """A model of one input may be given lines such as 9500,5 or New York, which are one cell."""
    return all(
        cells.fold(line) in hints.values
        or (
            _kind(line) != "word"
            and (hints.decimal_comma or not re.fullmatch(r"[-\d.]+[, ]\d+", line))
        )
        for line in lines
    )


def _delimited(lines: Sequence[str]) -> bool:
    commas = sum(", " in line or line.count(",") >= len(line.split()) for line in lines)
    others = [sum(mark in line for line in lines) for mark in "\t;|"]
    return 2 * max(commas, *others) > len(lines)


def count_titles(
    rows: Sequence[Row], width: int, delimiter: str, header: bool | None, hints: ParseHints
) -> int:
    """Count the rows at the top that are a title or export details, and no header or data."""
    first_cells = Counter(row[0] for row in rows)
    fullest = min(width, max(sum(map(bool, row)) for row in rows))

    def may_be_title(row: Row) -> bool:
        filled = [cell for cell in row if cell.strip()]
        if (row[0] and first_cells[row[0]] > 1) or cells.fold(filled[0]) in hints.values:
            return False
        numbers = sum(_kind(cell) == "number" for cell in filled[:COLUMNS_INSPECTED])
        if (
            2 * numbers > min(len(filled), COLUMNS_INSPECTED)
            and not len(filled) == 1 < len(row) - 1
        ):
            return False
        if delimiter == " ":
            return len(row) != width
        # Spreadsheets pad a title with empty cells, to the width of the table.
        return len(filled) < fullest and (row[: len(filled)] == filled or 2 * len(filled) < width)

    count = next((count for count, row in enumerate(rows) if not may_be_title(row)), 0)
    with contextlib.suppress(InputError):
        sparse = header and all(2 * sum(map(bool, row)) < width for row in rows[:count])
        if count and header is not False and (sparse or has_header(rows[count:], "", hints)):
            return count
    # With no header to follow, only what cannot be a damaged row of data is a title.
    prose = (len(row) < min(3, width - 1) or delimiter == " " for row in rows[:count])
    return sum(takewhile(bool, prose))


def has_header(rows: Sequence[Row], where: str, hints: ParseHints) -> bool:
    """Say whether the first row names the columns, judged by how unlike the other rows it is."""
    first = [cells.fold(cell) for cell in rows[0]]
    if 2 * sum(cell in hints.names for cell in first) > len(first):
        return True
    if 2 * sum(cell in hints.values for cell in first) > len(first):
        return False
    if len(rows) == 1 and not hints.widths:
        return not _count_ordered(rows[0])
    others = [row for row in rows[1:] if len(row) >= len(first)]
    inspected = sorted({*range(len(first))[:COLUMNS_INSPECTED], len(first) - 1})
    words, ordered, over_numbers, over_categories = [], 0, [], []
    for position in inspected:
        top, below = first[position], {row[position] for row in others}
        values = set(map(cells.fold, below)) - cells.GAPS
        if top in cells.GAPS or not values:
            continue
        kind, count = Counter(map(_kind, below)).most_common(1)[0]
        if kind != "word" or 2 * count <= len(below) or all(map(is_amount, values)):
            ordered += 1
            if _kind(rows[0][position]) not in set(map(_kind, below)) - {"word"}:
                words.append(top)
            else:
                over_numbers.append((top, values))
        elif 2 * len(values) <= len(others):
            over_categories.append((top, top in values))

    strangers = [top for top, recurs in over_categories if not recurs]
    all_strangers = bool(strangers) and len(strangers) == len(over_categories)
    if 2 * len(words) > ordered or (all_strangers and (words or not ordered)):
        return True
    if _counts_columns(over_numbers):
        return True
    if len(others) >= 10 and len(outliers := _outliers(over_numbers)) > max(1, ordered / 2):
        words += outliers
    if words or (all_strangers and len(others) >= 20) or 2 * len(strangers) > len(first):
        raise InputError(
            f"{where}: {(words or strangers)[0]!r} is unlike the cells below it; "
            "correct it, or say what this row is with `header=True` or `header=False`"
        )
    return False


def _counts_columns(tops: Sequence[tuple[str, set[str]]]) -> bool:
    """Data frames without names are saved under 0, 1, 2 and so on, and time series under years."""
    numbers = [cells.number(top) for top, _ in tops[:COLUMNS_INSPECTED]]
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    counting = steps == {1} and numbers[0] in (0, 1)
    years = len(steps) == 1 and 0 not in steps and all(1800 <= year <= 2100 for year in numbers)
    return (counting or years) and sum(top not in values for top, values in tops) >= 3


def _outliers(tops: Sequence[tuple[str, set[str]]]) -> list[str]:
    """List the numbers that lie further from the numbers below them than those are spread."""
    found = []
    for top, values in tops:
        numbers = [number for number in map(cells.number, values) if number == number]
        low, high = min(numbers, default=0), max(numbers, default=0)
        if len(numbers) > 1 and abs(cells.number(top) - (low + high) / 2) > 3 * (high - low):
            found.append(top)
    return found
