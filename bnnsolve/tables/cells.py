"""What the text of one cell means, and the forms in which spellings are compared."""

import math
import re
import unicodedata

# Among text, only these are missing: NA may be Namibia.
BLANK = frozenset({"", "?", "nan", "NaN"})
# Folded, these are missing unless a category has them as values.
MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null"})
# Folded, these are missing among numbers, dates and times.
GAP_WORDS = frozenset({"none", "nil", "missing", "unknown"})
GAPS = (
    MISSING
    | GAP_WORDS
    | {
        *("-", "--", "---", "–", "—", ".", "..", "n.a.", "n.a", "<na>", "nat", "\\n", "k.a."),
        *("(null)", "(blank)", "#nv", "#div/0!", "#value!"),
        *("#ref!", "#num!", "#null!", "#name?"),
    }
)
# Programs and spreadsheets write the first of these, and people the second.
BOOLEANS = {"true": 1, "false": 0, "wahr": 1, "falsch": 0, "vrai": 1, "faux": 0}
ANSWERS = BOOLEANS | {"yes": 1, "no": 0, "y": 1, "n": 0, "t": 1, "f": 0}

LONG_CODE = re.compile(r"[+-]?\d{16,}")  # A float cannot hold all of its digits.
ZERO_LED = re.compile(r"0\d+")
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)


def fold(text: str) -> str:
    """Return the text without letter case, padding or Unicode variants."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("−", "-").split())


def key(text: str) -> str:
    """Return the folded text without the full stop in which some files end their values."""
    return fold(text).rstrip(". ") or fold(text)


def spell(number: float) -> str:
    """Return the one spelling of a number, so that 1, 1.0 and 1e0 are the same label."""
    return str(int(number)) if number.is_integer() else repr(number)


def number(text: str) -> float:
    """Return the number that a label spells, or else NaN."""
    return float(text.replace(",", ".")) if _PLAIN_NUMBER.fullmatch(text) else math.nan


def tidy(text: str) -> str:
    """Return the text without what never tells two values apart.

    That is padding, a final full stop, Unicode normalisation, and the difference of 1 from 1.0.
    """
    text = " ".join(unicodedata.normalize("NFC", text).split())
    text = text.rstrip(". ") or text
    whole = number(text).is_integer() and "," not in text
    if whole and not ZERO_LED.fullmatch(text) and not LONG_CODE.fullmatch(text):
        return spell(number(text))
    return text


def loose(text: str) -> str:
    """Return the form that spellings share if they differ in letter case or in their zeros."""
    text = key(text)
    return text if math.isnan(number(text)) or LONG_CODE.fullmatch(text) else spell(number(text))


def answer(text: str) -> str:
    """Return the loose form, in which yes, true and 1 are one value, as are no, false and 0."""
    text = loose(text)
    return str(ANSWERS.get(text, text))
