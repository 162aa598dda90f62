"""What a column holds, judged from its training rows."""

import re
import string
from collections.abc import Callable
from enum import Enum

import numpy as np

from bnnsolve.arrays import Flags
from bnnsolve.tables import cells, dates
from bnnsolve.tables.numerals import split_amount
from bnnsolve.tables.ordered import FEW_VALUES, Form, readable
from bnnsolve.tables.spellings import Vocabulary
from bnnsolve.tables.table import TYPES, Column, Table

FEW_WORDS = 10  # So many words, such as ND, may stand for a missing number.
WELL_FILLED = 4  # This many rows for each value make codes a category, and no identifier.
LARGEST_ALPHABET = 24  # Amino acids and their ambiguity codes fit, but random lettering does not.
SAMPLE = 50  # So many words are tried before a whole column is read as dates or amounts.

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)|^(id[\W_].*|index|idx|row|key|serial|no\.?|nr\.?|#|unnamed:? 0)"
    r"|^__index_level_\d+__|(row|serial|record|case|customer|client|account|order|invoice|patient"
    r"|sample|subject|ticket|phone|employee|member|student)[\W_]?(id|number|num|no|nr|code|key)\.?)$"
    r"|[a-z]I[Dd]$"
)
_QUANTITY_NAME = re.compile(
    r"(?i)(^|[\W_])(t|day|week|month|quarter|year|time|hour|min(ute)?|sec(ond)?|period|dose|cycle"
    r"|age|step|epoch|iteration|round|trial|visit|depth|distance|level|size|rank)s?($|[\W_])"
)
_POSTCODE_NAME = re.compile(r"(?i)(^|[\W_])(zip|(zip|post|postal)[\W_]?code|plz)$")
_GATES: dict[Form, Callable[[str], object]] = {
    "number": lambda text: split_amount(text).digits,
    "date": dates.is_date_or_time,
    "time": dates.is_date_or_time,
}


class Role(Enum):
    """A role is what a column becomes. The value of one that is left out is the reason."""

    NUMBER = "number"
    DATE = "date"
    TIME = "time"
    CATEGORY = "category"
    LETTERS = "letters"
    IDENTIFIER = "identifier"
    TEXT = "identifier or free text"
    CONSTANT = "constant"


def role_of(table: Table, column: Column, forced: bool = False) -> Role:
    """Judge a column. It is `forced` if the user asked to keep it, whatever it looks like."""
    distinct = int(np.count_nonzero(column.counts))
    if distinct < 2:
        return Role.CONSTANT
    if column.declared:
        return Role(TYPES[column.declared])
    form = ordered_form(column)
    if form == "number":
        named = bool(_ID_NAME.search(column.name)) and _is_whole(column)
        if distinct <= max(FEW_VALUES, 0.7 * len(table)) and not named and are_codes(column):
            return Role.CATEGORY
        if named and 2 < distinct <= len(table) / WELL_FILLED:
            return Role.CATEGORY
        named &= distinct > FEW_VALUES or distinct == len(table) >= 5
        if not forced and (named or _counts_rows(table, column)):
            return Role.IDENTIFIER
    if form:
        return Role(form)
    if are_letters(column):
        return Role.LETTERS
    # Values that hardly ever recur cannot say anything about a new row.
    recurring = column.counts[column.counts > 1]
    rare = recurring.sum() < len(table) / 5 and recurring.max(initial=0) < 10
    few_each = _ID_NAME.search(column.name) and distinct * WELL_FILLED > len(table)
    unique = ((rare or few_each) and distinct > FEW_VALUES) or distinct == len(table) >= 5
    return Role.TEXT if unique and not forced else Role.CATEGORY


def ordered_form(column: Column) -> Form | None:
    """Return the form that a column's cells have, but for gaps and slips, or None for text."""
    if column.declared:
        return next((form for form in _GATES if form == TYPES[column.declared]), None)
    words = np.flatnonzero(column.words & (column.counts > 0))
    sample = [column.spelling(code) for code in words[:SAMPLE]]
    for form, gate in _GATES.items():
        likely = form == "number" and 2 * len(words) <= len(column.numbers)
        if (likely or any(map(gate, sample))) and _are_slips(column, readable(column, form)):
            return form
    return None


def _are_slips(column: Column, read: Flags) -> bool:
    """Say whether the cells that were not `read` are slips, and not categories such as "5+"."""
    words, values = column.counts[~read & ~column.missing], column.counts[read]
    if np.count_nonzero(values) <= FEW_VALUES:
        # Beside 1 and 2, "none" and "unknown" are two more values.
        gaps = np.flatnonzero(column.missing).tolist()
        named = [code for code in gaps if column.spelling(code).lower() in cells.GAP_WORDS]
        if np.count_nonzero(column.counts[column.missing]) > 1 and column.counts[named].sum() > 2:
            return False
        return bool(words.sum() < values.sum() and words.sum() <= max(1, values.sum() / 200))
    kinds = np.count_nonzero(words)
    few = min(FEW_WORDS, np.count_nonzero(values) / 4)
    return bool(kinds <= few or words.sum() <= values.sum() / 10)


def are_letters(column: Column) -> bool:
    """Say whether a column holds sequences of one length, such as DNA."""
    if column.declared or not column.words.any():
        return column.declared == "letters"
    if not column.spelling(int(column.words.argmax())).replace("-", "").isalpha():
        return False
    keys = {key for key, count in zip(column.keys, column.counts, strict=True) if key and count}
    lengths, alphabet = {len(key) for key in keys}, set("".join(keys))
    return (
        len(lengths) == 1
        and (length := lengths.pop()) >= 4
        and len(keys) > min(FEW_VALUES, len(column.codes) / 2)
        and (len(keys) * WELL_FILLED > len(column.codes) or length > 12)
        and len(alphabet) <= LARGEST_ALPHABET
        and alphabet <= set(string.ascii_lowercase + "-")
    )


def _is_whole(column: Column) -> bool:
    return bool(((column.numbers == np.floor(column.numbers)) | column.missing).all())


def are_codes(column: Column) -> bool:
    """Say whether numbers are names: 02134, codes too long for a float, or 3.1 beside 3.10."""
    if _is_whole(column) and _POSTCODE_NAME.search(column.name):
        return True
    if column.texts is None or column.words.any():
        return False
    if _is_whole(column):
        patterns = cells.ZERO_LED, cells.LONG_CODE
        return any(pattern.fullmatch(text) for pattern in patterns for text in column.spellings)
    numbers = column.numbers[~column.missing]
    # A measurement that is written in two ways has many twins, and a version has few.
    twins = len(numbers) - len(np.unique(numbers))
    return 0 < twins <= FEW_VALUES and Vocabulary.of(column).has_twins


def _counts_rows(table: Table, column: Column) -> bool:
    """Say whether a first column counts 0, 1, 2 or 1, 2, 3, or is a data frame's nameless index."""
    if column.name != table.columns[0].name or len(table.columns) < 3 or len(table) < 10:
        return False
    if column.counts.max() > 1 or not _is_whole(column) or _QUANTITY_NAME.search(column.name):
        return False
    if table.named and column.name == "0" and table.columns[1].name != "1":
        return True
    # The distinct cells are the whole file's, so that a fold of it is judged alike.
    numbers = np.sort(column.numbers[~column.missing])
    counting = numbers[0] in (0, 1) and (np.diff(numbers) == 1).all()
    return bool(counting and (np.diff(column.numbers[column.codes]) > 0).all())
