"""The values of an ordered column: numbers and amounts, dates, or times.

A cell such as 1,234 or 03/04/2021 has two readings. The user's type settles which is meant, or the
column's other cells, or the training file's convention. If nothing does, the user is asked.
"""

import re
from collections import Counter
from datetime import datetime
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np

from bnnsolve.arrays import Flags, Floats
from bnnsolve.tables import cells, dates
from bnnsolve.tables.arrow import strings
from bnnsolve.tables.numerals import (
    Amount,
    Readings,
    conversion,
    is_currency,
    is_measure,
    split_amount,
)
from bnnsolve.tables.table import Column, Table, type_option

Form = Literal["number", "date", "time"]

POINT, COMMA = "decimal-point", "decimal-comma"
SERIAL_OF_1970 = 25569  # Spreadsheets count days from the end of 1899.
CENTURY = 36525  # These are the days from a date in the 1900s to the same in the 2000s.
FEW_VALUES = 20
BEYOND = 1e-4  # A cell such as <0.5 lies beyond its bound by this share of it.

_BOUND = re.compile(r"^[<>≤≥]=? ?")
_NAMED_ZONE = re.compile(r"(?i)[sd]t\b")


class Measured(NamedTuple):
    """An ordered column has a value for each distinct cell, which is NaN for a word or a gap."""

    values: Floats
    unit: str = ""
    convention: str = ""  # The type that names how the cells are written, if they show it.


def measure(table: Table, column: Column, form: Form, trained: Measured | None = None) -> Measured:
    """Read a column's cells. For new rows, `trained` has the lowest and highest training value."""
    read = {"number": _numbers, "date": _dates, "time": _times}[form]
    measured = read(table, column, trained)
    table.reject(column, np.isinf(measured.values), "is not a finite number")
    return measured if form == "number" else measured._replace(unit=_zone(table, column, trained))


def readable(column: Column, form: Form) -> Flags:
    """Say which distinct cells have a reading in this form."""
    if form == "date":
        return np.asarray(~np.isnan(column.cached(_all_dates)).all(axis=0))
    if form == "time":
        return ~np.isnan(column.cached(_all_times))
    if not column.words.any():
        return ~column.missing
    readings, _, units = column.cached(_amounts)
    unit = column.cached(_unit)
    read = ~np.isnan(readings.values(False) * _conversions(units, unit))
    if is_measure(unit):
        # A unit that cannot be converted is refused later, and does not make the column text.
        read |= ~np.isnan(readings.values(False)) & np.array([*map(is_measure, units)])
    exact = read & ~np.array([bool(_BOUND.match(text)) for text in column.spellings])
    # Among a few values, <5 and >50K are the names of bands.
    return read if np.count_nonzero(exact) > FEW_VALUES else exact


def _fits_better(values: Floats, others: Floats, trained: Measured) -> bool:
    """Say whether more of one reading than of another lie in the training range."""
    low, high = trained.values.min(), trained.values.max()
    inside = [np.count_nonzero((low <= found) & (found <= high)) for found in (values, others)]
    return bool(inside[0] > inside[1])


def _amounts(column: Column) -> tuple[Readings, Floats, list[str]]:
    if column.texts is not None and not column.words.any():
        return Readings.of(column.texts), np.ones(len(column.texts)), [""] * len(column.texts)
    pairs = zip(column.spellings, column.words.tolist(), strict=True)
    amounts = [split_amount(_BOUND.sub("", text)) if word else Amount(text) for text, word in pairs]
    if any(conversion(unit, "B") for unit in {amount.unit for amount in amounts}):
        # Beside KB, a B is a byte and no billion.
        amounts = [Amount(a.digits, 1, "B") if a[1:] == (1e9, "") else a for a in amounts]
    digits, factors, units = zip(*amounts, strict=True)
    return Readings.of(strings(digits)), np.array(factors), list(units)


def _unit(column: Column) -> str:
    """A unit such as kg counts only if nearly all numbers have it, since 3a may be a code."""
    readings, _, units = column.cached(_amounts)
    counts = Counter(compress(units, ~np.isnan(readings.values(False))))
    bare = counts.pop("", 0)
    if currencies := sorted(filter(is_currency, counts)):
        return "/".join(currencies)
    if "%" in counts:
        return "%"
    usual = max(sorted(counts), key=counts.__getitem__, default="")
    alike = all(conversion(unit, usual) for unit in counts)
    alike |= counts.total() > FEW_VALUES and all(map(is_measure, counts))
    return usual if alike and counts.total() > 10 * bare else ""


def _conversions(units: list[str], target: str) -> Floats:
    """Return the factor that takes each cell to the `target` unit, or NaN if there is none."""
    factors = {
        unit: 1 if unit in ("", "%") or is_currency(unit) else conversion(unit, target)
        for unit in set(units)
    }
    return np.array([factors[unit] or np.nan for unit in units])


def _numbers(table: Table, column: Column, trained: Measured | None) -> Measured:
    percent = trained is not None and trained.unit == "%"
    if not (column.words.any() or column.in_doubt or percent or column.declared in (POINT, COMMA)):
        return Measured(column.numbers, "", COMMA if column.decimal_comma else "")
    readings, factors, units = column.cached(_amounts)
    found, convention = column.cached(_unit), _decimal_mark(table, column, trained)
    values = readings.values(convention == COMMA) * factors
    values = np.where(np.isnan(values), column.numbers, values)
    target = trained.unit if trained else found
    values *= _conversions(units, target)
    dated = trained and ((trained.values > 19e6) & (trained.values < 21e6)).all()
    for code in np.flatnonzero(column.words if dated else column.cached(_bounded)).tolist():
        text = column.spellings[code]
        if side := text.startswith(">") - text.startswith("<"):
            values[code] += side * BEYOND * (abs(values[code]) or BEYOND) * ("=" not in text)
        else:
            values[code] = np.fmax(values[code], dates.as_digits(text))
    if trained and set(trained.values) <= {0, 1}:
        values = np.where(np.isnan(values), column.truths(cells.ANSWERS), values)
    if percent or "%" in units:
        values = _on_one_scale(values, np.array(units) == "%", trained)
    return Measured(values, target if conversion(found, target) else found, convention)


def _bounded(column: Column) -> Flags:
    starts = [text.startswith(("<", ">")) for text in column.spellings]
    return column.words & np.array(starts, np.bool_)


def _on_one_scale(values: Floats, signed: Flags, trained: Measured | None) -> Floats:
    """A spreadsheet shows 45% but holds 0.45, and a file may have either."""
    beyond_one = (np.abs(trained.values if trained else values[signed]) > 1).any()
    if trained and trained.unit != "%":
        return values if beyond_one else np.where(signed, values / 100, values)
    bare = values[~signed & ~np.isnan(values)]
    if not ((np.abs(bare) <= 1).all() and (bare % 1).any()):
        return values
    scaled = np.where(signed, values, np.round(100 * values, 10))
    usual, other = (scaled, values) if beyond_one else (values, scaled)
    return other if trained and _fits_better(other, usual, trained) else usual


def _decimal_mark(table: Table, column: Column, trained: Measured | None) -> str:
    if column.declared in (POINT, COMMA):
        return column.declared
    readings, _, units = column.cached(_amounts)
    point, comma = np.abs(readings)
    # Beside 950, a cell such as 1.250 may well count thousands.
    doubtful = (point > comma) | ((point < comma) & ((point == comma) & (point >= 100)).any())
    known = trained.convention == COMMA if trained and trained.convention else None
    evidence = [readings.decimal_comma(), column.decimal_comma, known]
    if trained:
        if known and _fits_better(readings.comma, readings.point, trained):
            evidence.insert(1, True)
    elif (point < comma).any() and not column.declared:
        # Where whole hundreds end at 999 and 1.200 takes over, the stops group thousands.
        whole = np.unique(point[point == comma])
        if np.count_nonzero(whole >= 100) >= 3 and whole.max() < 1000:
            evidence.insert(1, True)
    if any(map(is_currency, set(units))):
        # Money seldom has three decimals, so its marks group thousands.
        grouping = bool((point < comma).any()) if doubtful.any() else None
        evidence[1:1] = [known if trained and trained.unit in units else None, grouping]
    for decimal_comma in evidence:
        if decimal_comma is not None:
            return COMMA if decimal_comma else POINT
    table.reject(
        column,
        doubtful,
        f"has a decimal or a thousands mark; say which with {type_option(column, POINT, COMMA)}",
    )
    return ""


def _all_zones(column: Column) -> list[str | None]:
    return [*map(dates.unknown_zone, column.spellings)]


def _zone(table: Table, column: Column, trained: Measured | None) -> str:
    """Times in an unknown zone can be compared with each other only, so that is their unit."""
    if not ((trained and trained.unit) or _NAMED_ZONE.search(" ".join(column.spellings))):
        return ""
    zones = column.cached(_all_zones)
    counts = Counter(zone for zone in zones if zone is not None)
    usual = trained.unit if trained else max(counts, key=counts.__getitem__, default="")
    table.reject(
        column,
        np.array([zone not in (None, usual) for zone in zones]),
        f"cannot be compared with times in {usual or 'known zones'}; "
        "write the zones as offsets, such as +05:30",
    )
    return usual


def _all_dates(column: Column) -> Floats:
    return np.array([*map(dates.read_date, column.spellings)]).T


def _dates(table: Table, column: Column, trained: Measured | None) -> Measured:
    readings = dict(zip(dates.ORDERS, column.cached(_all_dates), strict=True))
    if column.declared in readings:
        days = _in_century(column, readings[column.declared], trained)
        return Measured(days, "", column.declared)
    counts = {order: np.count_nonzero(~np.isnan(days)) for order, days in readings.items()}
    orders = [order for order in readings if counts[order] == max(counts.values())]
    # Most dates with a year of two digits read backwards too, but then lie scattered over decades.
    backwards = len(orders) > 1 and orders[-1] == "year-first"
    known = trained.convention if trained else ""
    if (
        backwards
        and known != "year-first"
        and not _closer(readings[orders[-1]], readings[orders[0]])
    ):
        orders.pop()
    first, last = readings[orders[0]], readings[orders[-1]]
    doubtful = (first < last) | (first > last)
    if not doubtful.any():
        shown = counts["day-first"] != counts["month-first"] or orders == ["year-first"]
        order = orders[0] if shown else ""
    elif re.match(r"\d+\.", column.spelling(doubtful.argmax())):
        order = orders[0]  # Those who write dates with stops put the day first.
    elif (order := known) not in orders:
        options = type_option(column, *orders)
        table.reject(column, doubtful, f"leaves day and month in doubt; settle it with {options}")
    days = _in_century(column, readings.get(order, first), trained)
    if trained or column.declared:
        serial = (column.numbers >= 10_000) & (column.numbers < 100_000)
        days = np.where(serial, column.numbers - SERIAL_OF_1970, days)
    return Measured(days, "", order)


def _in_century(column: Column, days: Floats, trained: Measured | None) -> Floats:
    """Move years of two digits back a century, where they are births and no dates to come."""
    short = np.array([not re.search(r"\d{4}", text) for text in column.spellings])
    if trained:
        early = days - trained.values.mean() > CENTURY / 2
        early &= (days > trained.values.max()) & (trained.values.min() < 0)
    else:
        early = (days > (datetime.now() - dates.EPOCH).days) & (days < 0).any()
    return np.where(short & early, days - CENTURY, days)


def _closer(days: Floats, others: Floats) -> bool:
    found = ~np.isnan(days) & ~np.isnan(others)
    return bool(found.sum() >= 10 and 2 * np.ptp(days[found]) < np.ptp(others[found]))


def _all_times(column: Column) -> Floats:
    return np.array([*map(dates.read_time, column.spellings)], np.float64)


def _times(table: Table, column: Column, trained: Measured | None) -> Measured:
    seconds = column.cached(_all_times)
    colons = np.array([text.count(":") for text in column.spellings])
    # Beside 1:02:03, a time such as 59:30 is in minutes and seconds.
    shown = (colons == 2).any() and (seconds[colons == 1] > dates.DAY).any()
    shown |= (seconds[colons == 1] % 60 > 0).any()  # So is 1:23.4.
    if not (trained or column.declared) and (colons[~np.isnan(seconds)] == 1).all():
        # Times that pass 30:00 but never 59:59 are minutes too.
        shown |= (seconds > 1.25 * dates.DAY).any() and not (seconds >= 60 * 3600).any()
    if shown or "minutes-first" in (column.declared, trained and trained.convention):
        return Measured(np.where(colons == 1, seconds / 60, seconds), "", "minutes-first")
    return Measured(seconds)
