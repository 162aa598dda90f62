"""Which spellings of a label or a category are one value.

A stray YES among many a yes is a slip, but AA and Aa are two genotypes, and 3.1 and 3.10 two
versions. The counts tell them apart.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bnnsolve.arrays import Ints
from bnnsolve.tables import cells
from bnnsolve.tables.table import Column

STRAY_WORDS = 0.1  # Up to this share of a word's usual spelling, another letter case is a slip.
STRAY_CODES = 0.02  # For a code such as Aa or 3.10 it is less, and at most `FEW_ROWS`.
FEW_ROWS = 2


@dataclass(frozen=True)
class Vocabulary:
    """A vocabulary is the values of a column. A blank cell has the empty value."""

    counts: Counter[str]  # The rows of each value, which goes by its commonest spelling.
    merged: dict[str, str]  # The other spellings, each with its value.
    doubts: list[tuple[str, str]]  # These pairs were kept apart, but may be one value.
    has_twins: bool  # Whether some values plainly differ only in letter case or in their zeros.

    @staticmethod
    def of(column: Column) -> "Vocabulary":
        """Gather the values of a column's rows. A declared category has every spelling as one."""
        exact = column.declared == "category"
        counts: Counter[str] = Counter()
        for text, count in zip(column.spellings, column.counts.tolist(), strict=True):
            if count:
                counts["" if text in cells.BLANK and not exact else text] += count
        if exact:
            return Vocabulary(counts, {}, [], False)
        # 1E2 and 10E1 may be codes, and so may +1 and 1 among text, so the counts decide.
        code = re.compile(r"\+[\d.]+|[\d.]+[eE]\d+" if column.words.any() else r"\d+E\d+")
        alike = _twins(counts, lambda text: text if code.fullmatch(text) else cells.tidy(text))
        merged = _merge(counts, alike)
        twins = _twins(counts, cells.loose)
        answers = all(cells.fold(value) in cells.ANSWERS for value in counts if value)
        words = {pair for pair in twins if answers or _is_restyled(*pair)}
        distinct = column.declared == "" and any(
            counts[rare] > max(FEW_ROWS, STRAY_WORDS * counts[usual])
            for rare, usual in set(twins) - words
        )

        def is_stray(rare: str, usual: str) -> bool:
            most = STRAY_WORDS * counts[usual]
            if (rare, usual) not in words:
                most = 0 if distinct else min(FEW_ROWS, STRAY_CODES * counts[usual])
            return counts[rare] <= max(most, counts[usual] >= 3 and not distinct)

        strays = [pair for pair in twins if column.declared or is_stray(*pair)]
        moved = _merge(counts, strays)
        merged = {text: moved.get(value, value) for text, value in merged.items()} | moved
        doubts = [] if distinct else [pair for pair in twins if pair[0] not in moved]
        return Vocabulary(counts, merged, doubts, distinct)


def _twins(counts: Counter[str], form: Callable[[str], str]) -> list[tuple[str, str]]:
    """Pair each spelling with the commonest one of the same form."""
    usual: dict[str, str] = {}
    commonest_first = sorted(counts, key=lambda text: (-counts[text], len(text), text))
    pairs = [(text, usual.setdefault(form(text), text)) for text in commonest_first]
    return [(text, commonest) for text, commonest in pairs if text != commonest]


def _merge(counts: Counter[str], pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    merged = dict(pairs)
    for text, value in merged.items():
        counts[value] += counts.pop(text)
    return merged


def _is_restyled(one: str, other: str) -> bool:
    """Say whether two spellings are one word in lower case, in capitals, or with a capital."""
    styles = (str.lower, str.upper, str.title, str.capitalize)
    styled = all(any(style(text) == text for style in styles) for text in (one, other))
    # Letters that repeat, as in aabb and AABB, are a genotype.
    letters = set(filter(str.isalpha, one.lower()))
    return styled and (len(letters) > 2 or cells.fold(one) in ("no", "ok", "off"))


def look_up(column: Column, values: Sequence[str], spellings: Mapping[str, str]) -> Ints:
    """Return the number of each distinct cell's value, or -1 for none.

    A spelling that training never met must fit exactly one value, in the closest form that fits.
    """
    known = {value: number for number, value in enumerate(values)}
    known |= {text: known[value] for text, value in spellings.items()}
    found = np.array([known.get(text, -1) for text in column.spellings])
    for form in (cells.tidy, cells.loose, cells.answer):
        if not (unknown := np.flatnonzero((found < 0) & (column.counts > 0))).size:
            return found
        owners = defaultdict(set)
        for text, number in known.items():
            owners[form(text)].add(number)
        for code in unknown.tolist():
            if len(fits := owners.get(form(column.spellings[code]), set())) == 1:
                (found[code],) = fits
    for code in np.flatnonzero((found < 0) & column.missing).tolist():
        if cells.fold(column.spellings[code]) in cells.MISSING:
            found[code] = known.get("", -1)
    return found
