"""What a column holds, judged from its training rows."""

import re
import string
from enum import Enum

import numpy as np

from bnnsolve.tables.table import Column, Table

FEW_VALUES = 20
LARGEST_ALPHABET = 24  # amino acids and their ambiguity codes fit; random lettering does not

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid))$|[a-z]I[Dd]$")
_SERIAL_NAME = re.compile(
    r"(?i)(^|[\W_])(id|code|no|nr|key|index|row|serial|unnamed)([\W_]|$)|number$"
)


class Role(Enum):
    NUMBER = "number"
    CATEGORY = "category"
    LETTERS = "letters"
    IDENTIFIER = "identifier"
    TEXT = "identifier or free text"
    CONSTANT = "constant"


def role_of(table: Table, column: Column, forced: bool = False) -> Role:
    """`forced` is for a column that the user asked to keep, whatever it looks like."""
    if is_numeric(column):
        if len(np.unique(column.numbers[(column.counts > 0) & ~column.missing])) < 2:
            # Present or missing is still a distinction.
            return (
                Role.CATEGORY
                if 0 < column.counts[column.missing].sum() < len(table)
                else Role.CONSTANT
            )
        return Role.IDENTIFIER if not forced and _is_serial(table, column) else Role.NUMBER
    counts = column.key_counts
    if len(counts) + bool(column.counts[column.missing].any()) < 2:
        return Role.CONSTANT
    if not column.categorical and are_letters(column):
        return Role.LETTERS
    filled = sum(counts.values())
    unique = len(counts) > max(FEW_VALUES, filled / 2) or len(counts) == len(table) >= 5
    prose = sum(key.count(" ") for key in counts) >= 4 * len(counts) > 4 * FEW_VALUES
    named = len(counts) > FEW_VALUES and bool(_ID_NAME.search(column.name))
    return Role.TEXT if (unique or prose or named) and not forced else Role.CATEGORY


def is_numeric(column: Column) -> bool:
    """Whether any words in the column are slips among numbers, not categories such as "5+"."""
    if column.categorical:
        return False
    words = column.counts[column.words]
    numbers = column.counts[~np.isnan(column.numbers)]
    if not words.any():
        return True
    if numbers.sum() <= words.sum():
        return False
    if np.count_nonzero(numbers) <= FEW_VALUES:
        return bool(words.sum() <= max(1, numbers.sum() / 200))
    return bool(np.count_nonzero(words) <= 3 or words.sum() <= numbers.sum() / 10)


def are_letters(column: Column) -> bool:
    if not column.words.any():
        return False
    keys = column.key_counts
    lengths = {len(key) for key in keys}
    alphabet = set("".join(keys))
    return (
        len(lengths) == 1
        and lengths.pop() >= 4
        and len(keys) > min(FEW_VALUES, len(column.codes) / 2)
        and len(alphabet) <= LARGEST_ALPHABET
        and alphabet <= set(string.ascii_lowercase + "-")
    )


def _is_serial(table: Table, column: Column) -> bool:
    distinct = np.count_nonzero(column.counts)
    if distinct > FEW_VALUES and _ID_NAME.search(column.name):
        return True
    if distinct < 0.9 * len(table):
        return False
    values = column.numbers[column.codes]
    if (values != np.floor(values)).any():
        return False
    if _SERIAL_NAME.search(column.name):
        return True
    # Without a telling name, only a file's first column is suspected: a counter, or a long code.
    if column is not table.columns[0] or column.texts is None or len(table.columns) < 3:
        return False
    counter = (np.diff(values) > 0).all() and values[0] < len(table) / 2 and len(table) >= 10
    return bool(counter or (column.name == "0" and np.median(values) >= 100_000))
