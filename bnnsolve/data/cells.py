"""What the text of one cell means."""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnnsolve.arrays import Floats

MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null"})

_POINT_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2}([, '’]\d{3})+(\.\d*)?")
_COMMA_DECIMAL = re.compile(r"[+-]?([1-9]\d{0,2}([. '’]\d{3})+(,\d*)?|\d*,\d+(e[+-]?\d+)?)")
_GROUPING = str.maketrans("", "", " '’")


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


class Numbers(NamedTuple):
    values: Floats  # NaN for a text that is no number
    decimal_comma: bool
    unsettled: list[str]  # texts such as 1,234, where nothing says what the comma is


def parse_numbers(texts: Sequence[str], delimiter: str, decimal_comma: bool = False) -> Numbers:
    """A text with two readings follows the file's other numbers, or else `decimal_comma`."""
    point, comma = np.array([readings(text) for text in texts], dtype=np.float64).reshape(-1, 2).T
    evidence = int(np.isnan(point).sum() - np.isnan(comma).sum()) or int(decimal_comma)
    first, second = (comma, point) if evidence > 0 else (point, comma)
    doubtful = np.flatnonzero(np.abs(point) > np.abs(comma)).tolist()
    # A program that separates cells by commas does not write decimal commas.
    unsettled = [] if evidence or delimiter == "," else [texts[index] for index in doubtful]
    return Numbers(np.where(np.isnan(first), second, first), evidence > 0, unsettled)
