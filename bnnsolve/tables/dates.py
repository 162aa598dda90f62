"""Dates as days since 1970 in UTC, and times of day and durations as seconds.

A date is read in every order of its parts, since only a whole column can tell which is meant.
"""

import math
import re
from datetime import date, datetime, timedelta
from functools import lru_cache

from bnnsolve.tables import cells

DAY = 86400
EPOCH = datetime(1970, 1, 1)
ORDERS = ("day-first", "month-first", "year-first")
PIVOT = 40  # A year of two digits below this is in the 2000s.

Orders = tuple[float, float, float]
NO_DATE = (math.nan,) * 3

# These are how the months begin in English, German, French, Spanish, Italian, Dutch and Portuguese.
_MONTHS = "jan|jän|ene|gen feb|f[ée]v mar|mär|mrz|mrt|maa apr|avr|abr ma[iyg]|mei jun|juin|giu"
_MONTHS += " jul|juil|lug aug|ao[uû]|ago sep|set o[ckut]t nov d[eé][cz]|dic"
_MONTH_NAME = re.compile("|".join(f"((?:{names})[^\\W\\d]{{0,7}})" for names in _MONTHS.split()))
_FILLER = re.compile(
    r"\b((mon|tue|wed|thu|fri|sat|sun)[a-z]*|of|de|at|um)\b|(?<=\d)(st|nd|rd|th|er)\b"
)
# These are hours ahead of UTC. IST and AST are left out, since each has several common meanings.
_ZONES: dict[str, float] = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1}
_ZONES |= {"cest": 2, "eet": 2, "eest": 3, "msk": 3, "wat": 1, "sast": 2, "idt": 3, "pkt": 5}
_ZONES |= {"ict": 7, "wib": 7, "hkt": 8, "sgt": 8, "jst": 9, "kst": 9, "awst": 8}
_ZONES |= {"acst": 9.5, "acdt": 10.5, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13, "brt": -3}
_ZONES |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_ZONES |= {"nst": -3.5, "ndt": -2.5, "adt": -3, "akst": -9, "akdt": -8, "hst": -10}
_CLOCK = re.compile(
    r"(?:(?<=\d)t|(?<![\d:]))(?P<h>\d+)"
    r"(?::(?P<m>[0-5]\d(?:\.\d+$)?)(?::(?P<s>[0-6]\d(?:[.,]\d+)?))?|(?= ?[ap]\.?m\b))"
    r"(?: ?(?P<half>[ap])\.?m\b\.?| uhr)?"
    rf"(?: ?(?P<zone>{'|'.join(_ZONES)}|[a-z][a-z]?[sd]t)\b)?"
    r"(?: ?(?P<sign>[+-])(?P<zh>\d\d?):?(?P<zm>\d\d)?\b)?"
    r"(?: ?\[[\w/]+\]| \([a-z ]+\))?"
)
_SECONDS = {
    "y|yrs?|years?": 365.25 * DAY,
    "mo|months?": 365.25 * DAY / 12,
    "w|wks?|weeks?": 7 * DAY,
    "d|days?": DAY,
    "h|hrs?|hours?": 3600,
    "m|mins?|minutes?": 60,
    "s|secs?|seconds?": 1,
    "ms": 0.001,
}
_SPAN = re.compile(
    rf"(\d+(?:[.,]\d+)?) ?(?:{'|'.join(f'({u})' for u in _SECONDS)})(?![a-su-z])[, t]*"
)


def read_date(text: str) -> Orders:
    """Return the days that a date stands for in each of `ORDERS`, or NaN where it has none."""
    if len(text) > 60:
        return NO_DATE
    text, fraction = cells.fold(text), 0.0
    if clock := _CLOCK.search(text):
        text, fraction = f"{text[: clock.start()]} {text[clock.end() :]}", _seconds(clock) / DAY
    day_first, month_first, year_first = _read_day(text)
    return day_first + fraction, month_first + fraction, year_first + fraction


@lru_cache(maxsize=2**16)
def _read_day(text: str) -> Orders:
    text = re.sub("[年月]", "-", _FILLER.sub("", text)).strip(" ,.日")
    if found := re.fullmatch(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)", text):
        first, mark, second, last = found.groups()
        if mark == "." and len(text) < 8:
            return NO_DATE  # It is a version, such as 1.2.10.
        year_first = _day(first, second, last) if len(text) == 8 and len(last) == 2 else math.nan
        return _day(last, second, first), _day(last, first, second), year_first
    day = _plain_day(text)
    return day, day, day


def _plain_day(text: str) -> float:
    """Read a date that leaves no doubt about its order. A longer period is its first day."""
    if found := re.fullmatch(r"(\d{4})([-/. ]?) ?(\d\d|\b\d\b)\2 ?(\d\d|\b\d)", text):
        return _day(*found.group(1, 3, 4))
    if found := re.fullmatch(r"(\d{4})-?w(\d\d)", text):
        fourth = _day(found[1], 1, 4)  # It is always in the first week, and day 4 was a Monday.
        return fourth - (fourth - 4) % 7 + 7 * (int(found[2]) - 1)
    words, numbers = re.findall(r"[^\W\d]+", text), re.findall(r"\d{1,9}", text)
    if re.fullmatch(r"\d{4}[-/]\d\d?-?|\d\d?/\d{4}|\d{4}[- ]?q\d|q\d[-/ ]\d{4}", text):
        part, year = sorted(numbers, key=len)
        return _day(year, 3 * int(part) - 2 if words else part, 1)
    if len(words) != 1 or not (name := _MONTH_NAME.fullmatch(words[0])):
        return math.nan
    month = name.lastindex or 0
    if len(numbers) == 2:
        day, year = sorted(numbers, key=lambda digits: len(digits) > 2)
        return _day(year, month, day)
    # Spreadsheets write Mar-21 for a month.
    if len(numbers) == 1 and re.search(r"\d{4}|[-']\d\d$", text):
        return _day(numbers[0], month, 1)
    return math.nan


def _day(year: str, month: str | int, day: str | int) -> float:
    century = {2: 2000 if int(year) < PIVOT else 1900, 4: 0}
    try:
        return (date(century[len(year)] + int(year), int(month), int(day)) - EPOCH.date()).days
    except (KeyError, ValueError):
        return math.nan


def read_time(text: str) -> float:
    """Return the seconds of a time of day or a duration, or NaN for any other text."""
    if len(text) > 60:
        return math.nan
    text = cells.fold(text)
    sign = -1 if text.startswith("-") else 1
    rest = re.sub(r"^[+-]?(pt?(?=\d))?", "", text)
    spans = []
    while span := _SPAN.match(rest):
        unit = list(_SECONDS.values())[(span.lastindex or 0) - 2]
        spans.append(float(span[1].replace(",", ".")) * unit)
        rest = rest[span.end() :]
    if clock := _CLOCK.fullmatch(rest.lstrip("+")):
        # Python and pandas write an hour below zero as -1 day and 23:00:00.
        return sign * sum(spans) + _seconds(clock) if spans else sign * _seconds(clock)
    return sign * sum(spans) if spans and not rest else math.nan


def _seconds(clock: re.Match[str]) -> float:
    hours = int(clock["h"])
    if clock["half"]:
        hours = hours % 12 + 12 * (clock["half"] == "p")
    ahead = 60 * _ZONES.get(clock["zone"], 0)
    if clock["sign"]:
        ahead = int(clock["sign"] + "1") * (60 * int(clock["zh"]) + int(clock["zm"] or 0))
    minutes = 60 * hours + float(clock["m"] or 0) - ahead
    return 60 * minutes + float((clock["s"] or "0").replace(",", "."))


def unknown_zone(text: str) -> str | None:
    """Return a time's zone if its offset is unknown, "" if that is known, and None for no zone."""
    clock = _CLOCK.search(cells.fold(text))
    if not (clock and (clock["zone"] or clock["sign"])):
        return None
    return "" if clock["sign"] or clock["zone"] in _ZONES else clock["zone"].upper()


def is_date_or_time(text: str) -> bool:
    """Say whether a text is a date, in any order, or a time."""
    return not all(map(math.isnan, (*read_date(text), read_time(text))))


def as_digits(text: str) -> float:
    """Return the number 20210928 for a date such as 2021-09-28, or NaN if its day is in doubt."""
    days = {day for day in read_date(text) if not math.isnan(day)}
    return float(show_date(days.pop())[:10].replace("-", "")) if len(days) == 1 else math.nan


def show_date(days: float) -> str:
    """Write a date in ISO's form, with its time unless that is midnight."""
    within = min(max(days, (datetime.min - EPOCH).days), (datetime.max - EPOCH).days)
    return str(EPOCH + timedelta(milliseconds=round(within * DAY * 1000))).removesuffix(" 00:00:00")


def show_time(seconds: float) -> str:
    """Write a time as hours, minutes and seconds."""
    minutes, rest = divmod(round(abs(seconds), 6), 60)
    clock = f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{rest:09.6f}".rstrip("0").rstrip(".")
    return "-" * (seconds < 0) + clock
