"""Numbers as they are written: with a decimal point or comma, in groups, and with units."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bnnsolve.arrays import Flags, Floats
from bnnsolve.tables import cells
from bnnsolve.tables.arrow import Strings, compute, pick, to_numpy

_PLAIN = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)$"
_GROUPED = r"^[+-]?[1-9]\d{0,2}([, '’]\d{3})+(\.\d*)?$"
_COMMA_DECIMAL = r"(?i)^[+-]?([1-9]\d{0,2}([. '’]\d{3})+(,\d*)?|\d*,\d+(e[+-]?\d+)?)$"

_AMOUNT = re.compile(r"(\D{0,8}?)([.,]?\d(?:[\d., '’]*\d)?(?:[eE][+-]?\d+)?)(?:[.,]-+)?(\D{0,12})")
_INDIAN = re.compile(r"\d\d?(,\d\d)+,\d{3}(\.\d+)?")
_BOOKED = re.compile(r"(?i)(.*[.,]\d\d) ?(?:(dr)|cr)\.?")
_METRIC = re.compile(r"([nμumcdkKMGT]?|[KMGT]i)((?:[gmlLBVAWJ]|Wh|Hz|Pa|mol|bit|bps)(?:/.+)?)")
_PREFIXES = {"n": 1e-9, "μ": 1e-6, "u": 1e-6, "m": 1e-3, "c": 0.01, "d": 0.1, "": 1, "k": 1e3}
_PREFIXES |= {"K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
_PREFIXES |= {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}
# These have one size everywhere, unlike a gallon or a ton.
_CUSTOMARY = {"lb": (453.59237, "g"), "lbs": (453.59237, "g"), "oz": (28.349523125, "g")}
_CUSTOMARY |= {"in": (0.0254, "m"), "ft": (0.3048, "m"), "yd": (0.9144, "m"), "mi": (1609.344, "m")}
_CUSTOMARY |= {"miles": (1609.344, "m"), "mph": (1609.344, "m/h"), "kph": (1000, "m/h")}
_OTHER_MEASURE = re.compile(r"(?i)°[CF]?|gal|qt|fl\.? ?oz|tons?|psi|bar|atm|mmHg|b?hp|mpg|k?cal")
_SCALES = {"k": 1e3, "m": 1e6, "mn": 1e6, "mio": 1e6, "b": 1e9, "bn": 1e9}
_CURRENCY = re.compile(
    r"USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|RMB|HKD|SGD|INR|KRW|SEK|NOK|DKK|ISK|PLN|CZK|HUF|RON|RUB"
    r"|TRY|UAH|BRL|MXN|ARS|CLP|COP|ZAR|NGN|KES|EGP|AED|SAR|ILS|THB|IDR|MYR|PHP|VND|TWD|PKR"
    r"|Rs|Rp|RM|S?Fr|[kK]r|zł|Kč|Ft|lei|руб|TL|円|元|(?i:euros?|dollars?|eur|usd|gbp|chf)"
)


class Readings(NamedTuple):
    """Texts are read both with a decimal point and with a decimal comma. NaN is no reading."""

    point: Floats
    comma: Floats

    @staticmethod
    def of(texts: Strings) -> "Readings":
        """Read trimmed texts both ways."""
        pc = compute()
        if not pc.all(pc.string_is_ascii(texts)).as_py():
            texts = pc.replace_substring(pc.utf8_normalize(texts, "NFKC"), "−", "-")
        point, comma = np.full(len(texts), np.nan), np.full(len(texts), np.nan)
        marked: Flags = to_numpy(pc.match_substring_regex(texts, "[.,]"))
        for reading, pattern, grouping in (
            (point, _PLAIN, None),
            (point, _GROUPED, "[, '’]"),
            (comma, _COMMA_DECIMAL, "[. '’]"),
        ):
            fits = to_numpy(pc.match_substring_regex(texts, pattern))
            digits = pick(texts, fits)
            if grouping:
                digits = pc.replace_substring_regex(digits, grouping, "")
                digits = pc.replace_substring(digits, ",", ".")
            reading[fits] = to_numpy(digits.cast(pa.float64()))
        return Readings(point, np.where(marked, comma, point))

    def decimal_comma(self) -> bool | None:
        """Say whether more different numbers need a comma than a point. None is a tie."""
        commas, points = (
            one[np.isnan(other) & ~np.isnan(one)] for one, other in (self[::-1], self)
        )
        if len(commas) and len(points):
            commas, points = np.unique(commas), np.unique(points)
        return None if len(commas) == len(points) else len(commas) > len(points)

    def values(self, decimal_comma: bool) -> Floats:
        """Return each text's number. `decimal_comma` settles those that have two readings."""
        first, second = self[::-1] if decimal_comma else self
        return np.where(np.isnan(first), second, first)


class Amount(NamedTuple):
    """An amount such as ($1,200.50) is its digits, a factor that holds its sign, and a unit."""

    digits: str = ""
    factor: float = 1
    unit: str = ""


def is_currency(unit: str) -> bool:
    """Say whether a unit is a currency's sign, such as € or US$, or its code."""
    signed = unit != "" and len(unit) <= 4 and unicodedata.category(unit[-1]) == "Sc"
    return signed or bool(_CURRENCY.fullmatch(unit))


def conversion(unit: str, target: str) -> float | None:
    """Return how many of `target` make one `unit`, or None if that is not known."""
    one, other = _in_base_unit(unit), _in_base_unit(target)
    if one and other and one[1] == other[1]:
        return one[0] / other[0]
    return 1 if unit == target else None


def _in_base_unit(unit: str) -> tuple[float, str] | None:
    metric = _METRIC.fullmatch(unit)
    return (_PREFIXES[metric[1]], metric[2].lower()) if metric else _CUSTOMARY.get(unit)


def is_measure(unit: str) -> bool:
    """Say whether a unit is surely one of measurement. A lone capital may end a code, as in 12A."""
    lone_capital = len(unit) == 1 and unit.isupper()
    return bool(_in_base_unit(unit) or _OTHER_MEASURE.fullmatch(unit)) and not lone_capital


def split_amount(text: str) -> Amount:
    """Take an amount apart. Any other text has no digits."""
    text = re.sub("[−–]", "-", unicodedata.normalize("NFKC", text))
    if booked := _BOOKED.fullmatch(text):
        text = booked[1] + "-" * bool(booked[2])  # A debit is negative.
    if not (parts := _AMOUNT.fullmatch(text)):
        if "-" in text and is_currency(unit := text.strip("- ")):
            return Amount("0", 1, unit)  # Accountants write nothing as a dash.
        truth = cells.BOOLEANS.get(text.lower())
        return Amount() if truth is None else Amount(str(truth))
    before, digits, after = parts.groups()
    if before.endswith(tuple("rs")) and digits.startswith("."):
        digits = digits[1:]  # The stop belongs to Rs. or kr.
    negative = "-" in before + after or ("(" in before and ")" in after)
    factor = -1.0 if negative else 1.0
    before, after = before.strip("+-(). '"), after.strip("-(). ")
    first, _, rest = after.partition(" ")
    if (first.lower() in _SCALES and is_currency(before or rest)) or after in ("k", "K", "M", "B"):
        factor, after = factor * _SCALES[first.lower()], rest
    if before and not (
        (is_currency(before) or before == "%") and (not after or is_currency(after))
    ):
        return Amount()
    if "+" in after:
        return Amount()
    return Amount(
        digits.replace(",", "") if _INDIAN.fullmatch(digits) else digits, factor, before or after
    )


def is_amount(text: str) -> bool:
    """Say whether a text looks like a number, a sum of money or a percentage."""
    digits, _, unit = split_amount(text.strip())
    plain = re.fullmatch(r"\d*([., '’]\d{3})*([.,]\d+)?([eE][+-]?\d+)?", digits)
    return bool(digits and plain) and (unit in ("", "%") or is_currency(unit))
