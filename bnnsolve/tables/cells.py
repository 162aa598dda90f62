"""What the text of one cell means."""

import math
import re
import string
import unicodedata
from collections.abc import Sequence
from itertools import chain, compress, islice
from typing import NamedTuple

import numpy as np

from bnnsolve.arrays import Flags, Floats
from bnnsolve.tables.distinct import AT_ONCE, Texts, distinct_objects, each

MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null"})

_POINT_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2}([, '’]\d{3})+(\.\d*)?")
_COMMA_DECIMAL = re.compile(r"[+-]?([1-9]\d{0,2}([. '’]\d{3})+(,\d*)?|\d*,\d+(e[+-]?\d+)?)")
_GROUPING = str.maketrans("", "", " '’")

# A text's shape has 1 for every digit, and x for a letter that is in no number, inf or nan.
_SHAPES = str.maketrans(
    dict.fromkeys(string.digits, "1")
    | {letter: "x" for letter in string.ascii_letters if letter.lower() not in "e infinity nan"}
)
# No grouping, nor the look of 1,234.
_PLAIN_SHAPE = re.compile(r"[+-]?(?!1{1,3}[.,]111 *$)(1+|1*[.,]1+)([eE][+-]?1+)? *")


def fold(text: str) -> str:
    """The form in which spellings are compared: no letter case, padding or Unicode variants."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("−", "-").split())


def key(text: str) -> str:
    """What labels and categories are compared by. Some files end their values in a full stop."""
    return fold(text).rstrip(". ") or fold(text)


def is_missing(text: str) -> bool:
    return fold(text) in MISSING


def is_number(text: str) -> bool:
    return not all(map(math.isnan, readings(text)))


def spell(number: float) -> str:
    """One spelling for each number, so that 1, 1.0 and 1e0 are the same label."""
    return str(int(number)) if number.is_integer() else repr(number)


def readings(text: str) -> tuple[float, float]:
    """The number that `text` is with a decimal point, and with a decimal comma. NaN for none."""
    text = text.strip() if text.isascii() else fold(text)
    try:
        with_point = math.nan if "_" in text else float(text)
    except ValueError:
        grouped = _POINT_DECIMAL.fullmatch(text)
        with_point = float(text.translate(_GROUPING).replace(",", "")) if grouped else math.nan
    if _COMMA_DECIMAL.fullmatch(text.lower()):
        return with_point, float(text.translate(_GROUPING).replace(".", "").replace(",", "."))
    return with_point, math.nan if "." in text or "," in text else with_point


def all_readings(texts: list[str]) -> Floats:
    """The `readings` of each text. Plain numbers and words, which may be millions, go by shape."""
    joined = "\0".join(texts)
    if joined.count("\0") >= len(texts):
        joined = "\0".join(text.replace("\0", "?") for text in texts)
    shapes, codes = distinct_objects(joined.translate(_SHAPES).split("\0"))
    kinds = [
        (bool(_PLAIN_SHAPE.fullmatch(s)), s.isascii() and "x" in s, "," in s, "." in s)
        for s in shapes
    ]
    plain, word, has_comma, has_point = np.array(kinds).T.take(codes, axis=1)
    with_points = joined.replace(",", ".").split("\0") if has_comma.any() else texts
    both = np.full((2, len(texts)), math.nan)
    both[:, plain] = np.fromiter(map(float, compress(with_points, plain.tolist())), np.float64)
    both[0, has_comma] = both[1, has_point] = math.nan
    for index in np.flatnonzero(~plain & ~word).tolist():
        both[:, index] = readings(texts[index])
    return both


class Numbers(NamedTuple):
    values: list[Floats]  # of each column; NaN for a text that is no number
    unsettled: list[Flags]  # texts such as 1,234, where nothing says what the comma is
    decimal_comma: bool


def parse_numbers(columns: Sequence[Texts], delimiter: str, decimal_comma: bool = False) -> Numbers:
    """A text with two readings follows the file's other numbers, or else `decimal_comma`."""
    every_text = chain.from_iterable(map(each, columns))
    both = np.empty((2, sum(map(len, columns))))
    for start in range(0, both.shape[1], AT_ONCE):
        both[:, start : start + AT_ONCE] = all_readings(list(islice(every_text, AT_ONCE)))
    point, comma = both
    evidence = _count_only(comma, point) - _count_only(point, comma) or int(decimal_comma)
    first, second = (comma, point) if evidence > 0 else (point, comma)
    # A program that separates cells by commas does not write decimal commas.
    unsettled = (np.abs(point) > np.abs(comma)) & (not evidence and delimiter != ",")
    ends = np.cumsum([len(texts) for texts in columns])[:-1]
    values = np.where(np.isnan(first), second, first)
    return Numbers(np.split(values, ends), np.split(unsettled, ends), evidence > 0)


def _count_only(reading: Floats, other: Floats) -> int:
    """How many different numbers have this reading and not the other."""
    only = np.sort(reading[np.isnan(other) & ~np.isnan(reading)])
    return int(np.count_nonzero(only[1:] != only[:-1])) + bool(len(only))
