"""The parts of a row that change as one, the states that each can be in, and the words for them.

A part is a column, one letter of a sequence, or one pixel or group of pixels of an image. A state
is possible if training or the file at hand shows that it occurs.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import count, pairwise

import numpy as np
from numpy.typing import NDArray

from bnnsolve.analysis.results import Requirement
from bnnsolve.arrays import Flags, Floats, Ints
from bnnsolve.encoding.conditions import Above, Equals, Missing
from bnnsolve.encoding.features import Category, Feature, Letters, Number
from bnnsolve.encoding.images import Lit, Pixels
from bnnsolve.tables.cells import MISSING, fold, spell
from bnnsolve.tables.images import Images, image_table
from bnnsolve.tables.table import Column, Table

SECOND = 1 / 86_400  # in days, which dates count
MISSING_CELL = "?"
RARE_CELL = "(a rare value)"
OFF_OR_ON = np.array([[False], [True]])


@dataclass(frozen=True, kw_only=True, eq=False)
class Part:
    """A part takes one of several values, each of which sets its inputs in its own way."""

    feature: Feature
    column: Column
    inputs: slice
    patterns: Flags  # states x inputs
    cells: list[str | None]  # a value in each state, or None if the state is not possible
    own: NDArray[np.integer]  # the state of each of the column's distinct cells
    position: int | None = None
    missing: int | None = None  # the state of a missing cell, if it has one
    other: int | None = None  # the state of rare and unseen values

    @property
    def name(self) -> str:
        """Return what a sentence calls the part."""
        return f"column {self.feature.name}" if self.feature.name.isdecimal() else self.feature.name

    @property
    def possible(self) -> Flags:
        """Say which states can occur."""
        return np.array([cell is not None for cell in self.cells])

    def shown(self, code: int) -> str:
        """Return the part's value in one of the column's distinct cells."""
        return self.column.spelling(code) or MISSING_CELL

    def value(self, state: int, _own: int) -> str:
        """Return a value in that state, near the row's own state."""
        return str(self.cells[state])

    def rewritten(self, code: int, values: Mapping["Part", str]) -> Column:
        """Return a column with one cell: the given one, with new values for some of its parts."""
        return _read_cell(self.column.name, values[self])

    def by_nearness(self, own: int) -> list[int]:
        """List the other possible states, from the mildest change to the most drastic."""
        others = [state for state in np.flatnonzero(self.possible).tolist() if state != own]
        return sorted(others, key=lambda state: state in (self.missing, self.other))

    def widenings(self, own: int) -> list[list[int]]:
        """List runs of states that a condition may take in, each from its start without a gap."""
        return [[state] for state in self.by_nearness(own)]

    def requirement(self, allowed: Flags) -> Requirement:
        """State that the part is in one of the allowed states."""
        names = {self.missing: "missing", self.other: "a rare or unseen value"}
        inside, outside = (
            np.flatnonzero(side & self.possible).tolist() for side in (allowed, ~allowed)
        )
        negated = len(outside) < len(inside)
        listed = [names.get(s, str(self.cells[s])) for s in (outside if negated else inside)]
        verb = f"is {'not ' * negated}{'one of ' * (len(listed) > 1)}"
        return Requirement(
            self.feature.name,
            f"{self.name} {verb}{', '.join(listed)}",
            self.position,
            values=[str(self.cells[state]) for state in inside if state not in names],
            missing=self.missing in inside,
            other=self.other in inside,
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class NumberPart(Part):
    """A number's states are the ranges between its cut points in order, and then missing."""

    feature: Number
    tops: list[str | None]  # the highest value in each state, where `cells` has the lowest

    def value(self, state: int, own: int) -> str:
        """Return the value in that range which is nearest to the row's own range."""
        return str(self.tops[state] if state < own else self.cells[state])

    def by_nearness(self, own: int) -> list[int]:
        """List the other possible states, from the nearest range to the farthest."""
        others = super().by_nearness(own)
        return sorted(others, key=lambda state: (state == self.missing, abs(state - own)))

    def widenings(self, own: int) -> list[list[int]]:
        """List the ranges above the row's own, those below it, and missing."""
        if own == self.missing:
            return []
        others = self.by_nearness(own)
        runs = [
            [state for state in others if own < state != self.missing],
            [state for state in others if state < own],
            [state for state in others if state == self.missing],
        ]
        return [run for run in runs if run]

    def requirement(self, allowed: Flags) -> Requirement:
        """State the bounds of the allowed ranges."""
        name, cuts, missing = self.feature.name, self.feature.thresholds, bool(allowed[-1])
        inside = np.flatnonzero(allowed[:-1])
        if not len(inside):
            return Requirement(name, f"{self.name} is missing", values=[], missing=True)
        possible = np.flatnonzero(self.possible[:-1])
        above = cuts[inside[0] - 1] if inside[0] > possible[0] else None
        at_most = cuts[inside[-1]] if inside[-1] < possible[-1] else None
        shown = {
            test.cut: test.shown for test in self.feature.conditions if isinstance(test, Above)
        }
        bounds = {"above": above, "at most": at_most}
        words = [f"{word} {shown[cut]}" for word, cut in bounds.items() if cut is not None]
        text = f"{self.name} is {' and '.join(words) or 'not missing'}{', or missing' * missing}"
        return Requirement(name, text, above=above, at_most=at_most, missing=missing)


@dataclass(frozen=True, kw_only=True, eq=False)
class LetterPart(Part):
    """A letter is one position of a sequence."""

    feature: Letters
    position: int

    @property
    def name(self) -> str:
        """Name the position, from 1."""
        return f"letter {self.position + 1} of {super().name}"

    def shown(self, code: int) -> str:
        """Return the letter at this position."""
        return _letters(self.feature, self.column, code)[self.position]

    def rewritten(self, code: int, values: Mapping[Part, str]) -> Column:
        """Return the sequence with new letters at some positions."""
        new = {part.position: letter for part, letter in values.items()}
        letters = enumerate(_letters(self.feature, self.column, code))
        return super().rewritten(code, {self: "".join(new.get(at, old) for at, old in letters)})


@dataclass(frozen=True, kw_only=True, eq=False)
class PixelPart(Part):
    """A pixel, or a group of pixels, is off or on. It changes to the darkest or lightest shade."""

    feature: Pixels
    column: Images
    condition: Lit

    @property
    def name(self) -> str:
        """Say where in the image the part is."""
        return self.condition.words().removesuffix(" is on")

    def shown(self, code: int) -> str:
        """Say whether the part is on in an image."""
        return str(self.cells[self.own[code]])

    def rewritten(self, code: int, values: Mapping[Part, str]) -> Column:
        """Return the image with some pixels turned on or off."""
        image = self.column.pixels[code].astype(np.float64)
        for part, value in values.items():
            assert isinstance(part, PixelPart)
            image[*np.transpose(part.condition.pixels)] = self.feature.span[value == "on"]
        return image_table("", image[None]).columns[0]


@lru_cache(maxsize=4096)
def _read_cell(name: str, text: str) -> Column:
    """Return a column of one cell. Reading it takes longer than most proofs, so it is kept."""
    return Column.of(name, np.array([text], dtype=object))


def cells_of(column: Column, code: int) -> list[str]:
    """Spell out one cell of a column: its text, or else an image's pixels row by row."""
    if isinstance(column, Images):
        return [*map(spell, column.pixels[code].ravel().astype(np.float64).tolist())]
    return [column.spelling(code)]


def parts_of(features: Sequence[Feature], table: Table, columns: Sequence[Column]) -> list[Part]:
    """List the parts of the table's rows, given the column that each feature reads."""
    parts: list[Part] = []
    first, off = 0, "-1" if any((column.numbers == -1).any() for column in columns) else "0"
    for feature, column in zip(features, columns, strict=True):
        inputs, bits = slice(first, first + feature.width), feature.bits(table, column)
        first = inputs.stop
        match feature:
            case Number():
                parts.append(_number_part(feature, table, column, inputs))
            case Category():
                parts.append(_category_part(feature, column, inputs, bits.argmax(axis=1)))
            case Letters():
                parts += _letter_parts(feature, column, inputs, bits)
            case Pixels():
                parts += _pixel_parts(feature, column, bits)
            case _:
                parts.append(
                    Part(
                        feature=feature,
                        column=column,
                        inputs=inputs,
                        patterns=OFF_OR_ON,
                        cells=[off, "1"],
                        own=bits[:, 0].astype(np.int64),
                    )
                )
    return parts


def _examples(column: Column, own: Ints) -> dict[int, int]:
    """Return, for each state that the file holds, the code of a cell in it."""
    used = np.flatnonzero(column.counts)
    states, firsts = np.unique(own[used], return_index=True)
    return dict(zip(states.tolist(), used[firsts].tolist(), strict=True))


def _category_part(feature: Category, column: Column, inputs: slice, own: Ints) -> Part:
    conditions, other = feature.conditions, feature.width - 1
    patterns = np.eye(feature.width, dtype=bool)
    cells = [each.shown if isinstance(each, Equals) else None for each in conditions]
    missing = next((n for n, each in enumerate(conditions) if isinstance(each, Missing)), None)
    if missing is None:
        # A missing cell then shares the last input with rare values, but has words of its own.
        missing, patterns, cells = len(cells), np.vstack([patterns, patterns[-1]]), [*cells, None]
        blank = np.array([fold(text) in MISSING for text in column.spellings])
        own = np.where(blank & (own == other), missing, own)
    else:
        cells[missing] = ""
    if feature.pooled:
        cells[other] = RARE_CELL
    for state, code in _examples(column, own).items():
        cells[state] = column.spelling(code)
    return Part(
        feature=feature,
        column=column,
        inputs=inputs,
        patterns=patterns,
        cells=cells,
        own=own,
        missing=missing,
        other=other,
    )


def _letters(feature: Letters, column: Column, code: int) -> str:
    """Return a sequence as it is spelled. In a missing one, no letter has an input."""
    text, key = column.spelling(code), column.keys[code]
    if key:
        return text if len(text) == len(key) else key
    known = "".join(feature.alphabets)
    unknown = (letter for letter in map(chr, count(ord("?"))) if letter.casefold() not in known)
    return next(unknown) * len(feature.alphabets)


def _letter_parts(feature: Letters, column: Column, inputs: slice, bits: Flags) -> Iterator[Part]:
    ends = np.cumsum([0, *feature.group_sizes]).tolist()
    capitals = column.spelling(column.codes[0]).isupper()
    for position, (first, end) in enumerate(pairwise(ends)):
        own, alphabet = bits[:, first:end].argmax(axis=1), feature.alphabets[position]
        cells: list[str | None] = [c.upper() if capitals and c.isascii() else c for c in alphabet]
        rare = _examples(column, own).get(len(alphabet))
        yield LetterPart(
            feature=feature,
            column=column,
            inputs=slice(inputs.start + first, inputs.start + end),
            patterns=np.eye(end - first, dtype=bool),
            cells=[*cells, None if rare is None else _letters(feature, column, rare)[position]],
            own=own,
            position=position,
            other=len(alphabet),
        )


def _pixel_parts(feature: Pixels, column: Column, bits: Flags) -> Iterator[Part]:
    for position, condition in enumerate(feature.conditions):
        assert isinstance(column, Images)
        assert isinstance(condition, Lit)
        yield PixelPart(
            feature=feature,
            column=column,
            inputs=slice(position, position + 1),
            patterns=OFF_OR_ON,
            cells=["off", "on"],
            own=bits[:, position].view(np.int8),
            position=position,
            condition=condition,
        )


def _number_part(feature: Number, table: Table, column: Column, inputs: slice) -> Part:
    cuts = feature.thresholds
    missing = len(cuts) + 1

    def states_of(cells: Column) -> Ints:
        values = feature.values(table, cells)
        return np.where(np.isnan(values), missing, np.searchsorted(cuts, values))

    # A value stands for the range that it is in once it has been written and read back.
    values = sorted({value for cut in cuts for value in _around(cut, feature).tolist()})
    texts = [*map(feature.show, values or [feature.mean]), MISSING_CELL]
    written = Column.of(column.name, np.array(texts, dtype=object))
    spelled = [*zip(states_of(written)[written.codes].tolist(), texts, strict=True)]
    spelled = spelled if feature.missing else spelled[:-1]
    own = states_of(column)
    seen = {state: column.spelling(code) for state, code in _examples(column, own).items()}
    lowest, highest = seen | dict(reversed(spelled)), seen | dict(spelled)

    patterns = np.tri(missing + 1, feature.width, -1, dtype=bool)
    patterns[missing] = feature.bits(table, written)[written.codes[-1]]
    return NumberPart(
        feature=feature,
        column=column,
        inputs=inputs,
        patterns=patterns,
        cells=[*map(lowest.get, range(missing + 1))],
        tops=[*map(highest.get, range(missing + 1))],
        own=own,
        missing=missing,
    )


def _around(cut: float, feature: Number) -> Floats:
    """Return round values on both sides of a cut point, as a rule before the next cut points."""
    step = SECOND if feature.form == "date" and not feature.whole else 1.0
    if feature.form != "date" and not feature.whole:
        # A cut point that ends in 5 is likely to be halfway between values with one digit fewer.
        digits = np.format_float_positional(cut, 7, fractional=False, trim="-").partition(".")[2]
        gaps = [abs(other - cut) for other in feature.thresholds if other != cut]
        gaps += [feature.deviation / 3] if feature.span else []
        step = 10.0 ** min(
            digits.endswith("5") - len(digits), math.floor(math.log10(min([1, *gaps])))
        )
    values = (np.round(cut / step) + np.arange(-1, 2)) * step
    return np.asarray(values.clip(*feature.span) if feature.span else values)
