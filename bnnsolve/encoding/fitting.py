"""Fitting an encoder to the training rows."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import msgspec
import numpy as np

from bnnsolve.arrays import Floats
from bnnsolve.encoding.cuts import choose_cuts
from bnnsolve.encoding.encoder import AnyFeature, Encoder
from bnnsolve.encoding.features import (
    Bit,
    Category,
    Letters,
    Number,
    letters_by_position,
    mean_and_deviation,
    missing_bits,
    ordered_values,
)
from bnnsolve.encoding.images import Pixels
from bnnsolve.encoding.labels import Classes, Quantity, is_continuous
from bnnsolve.errors import InputError
from bnnsolve.network import CONTEST_INPUTS
from bnnsolve.tables import cells, images, limits
from bnnsolve.tables.columns import FEW_WORDS, Role, ordered_form, role_of
from bnnsolve.tables.ordered import FEW_VALUES, Form, measure
from bnnsolve.tables.spellings import Vocabulary
from bnnsolve.tables.table import Column, Table

MOST_VALUES = 5000  # Of one category. Rarer values share an input.
ROWS_FOR_A_VALUE = 20_000  # In a long table, a value needs one row in this many for an input.
FORCED_VALUES = 200  # So many get an input however rare, in a column that the user insists on.
RARE_LETTER = 0.005  # A letter that is rarer than this at its position counts as missing.
LABEL_NAMES = ("y", "label", "class", "target")
FORMS: dict[Role, Form] = {Role.NUMBER: "number", Role.DATE: "date", Role.TIME: "time"}


@dataclass(frozen=True)
class Columns:
    """The user chooses columns, each by its name or its number from 0, and how they are read."""

    label: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    types: Mapping[str, str] = field(default_factory=dict)  # Each is one of `table.TYPES`.
    bias: bool | None = None  # None gives one to all but the contest's rows.
    one_vs_rest: str | None = None  # This label is class 0, and all the others are class 1.
    pixel_groups: int | Literal["contest"] | None = None

    def label_in(self, table: Table) -> Column:
        """Return the label column. The last is the default, unless another may well be meant."""
        table = table.typed(self.types)
        if len(table.columns) < 2 and images.image_column(table):
            raise InputError(
                f"{table.source}: images with no labels; put them in y, or in a file beside this "
                "one that has labels for images and idx1 for idx3 in its name"
            )
        if len(table.columns) < 2:
            raise InputError(
                f"{table.source}: one column only, but training needs inputs and a label"
            )
        if self.label is not None:
            return table.columns[table.find(self.label)]
        last = table.columns[-1]
        if last.declared == "category" or cells.fold(last.name) in LABEL_NAMES:
            return last
        if all(
            c.declared or ordered_form(c) or c.missing.all() for c in self._chosen(table, last.name)
        ):
            return last
        raise InputError(
            f"{table.source}: say which column is the label with `label`; {table.listing()}"
        )

    def inputs_in(self, table: Table) -> list[Column]:
        """Return the chosen columns but for the label."""
        return self._chosen(table.typed(self.types), self.label_in(table).name)

    def check_against(self, table: Table, encoder: Encoder, owner: str) -> None:
        """Refuse options that would change the columns of starting weights."""
        found = {name: column.name for name, column in encoder.match(table).items()}
        if self.label is not None and found.get(encoder.label) != self.label_in(table).name:
            raise InputError(f"{owner} predicts column {encoder.label!r}, not {self.label!r}")
        first = encoder.features[0]
        groups = len(first.groups) if isinstance(first, Pixels) and first.groups else None
        repeated = {
            "one_vs_rest": self.one_vs_rest is None
            or fit_classes(table, self).names == encoder.classes.names,
            "bias": self.bias in (None, encoder.constants > 0),
            "pixel_groups": self.pixel_groups
            in (None, "contest" if encoder.is_contest else groups),
        }
        if changed := [name for name, same in repeated.items() if not same]:
            raise InputError(f"{owner} was trained with another `{changed[0]}`; leave that out")
        offered = {column.name for column in self._chosen(table, None)}
        for feature in encoder.features if self.drop or self.keep else ():
            if found.get(feature.name) not in offered:
                raise InputError(f"{owner} needs column {feature.name!r}, which is left out")

    def _chosen(self, table: Table, label: str | None) -> list[Column]:
        kept = set(table.find_all(self.keep) or range(len(table.columns)))
        columns = [table.columns[i] for i in sorted(kept - set(table.find_all(self.drop)))]
        return [column for column in columns if column.name != label]


def fit_classes(table: Table, columns: Columns) -> Classes:
    """Find the classes of the chosen label."""
    label = columns.label_in(table)
    if is_continuous(label):
        raise InputError(
            f"{table.source}: the label column {label.name!r} is continuous, and a binary network "
            "predicts classes; choose another with `label`, or run `bnnsolve study` for regression"
        )
    classes = Classes.fit(table, label)
    if columns.one_vs_rest is None:
        return classes
    return classes.one_vs_rest(table, columns.one_vs_rest)


def fit_encoder(
    table: Table, columns: Columns, target: Classes | Quantity, kind: str = "binary"
) -> Encoder:
    """Fit the encoder for a kind of network. A sparse one has thresholds in place of constants."""
    if columns.pixel_groups == "contest":
        table, columns = images.contest_rows(table), Columns(bias=columns.bias)
    features: list[AnyFeature]
    label, left_out = columns.label_in(table), dict[str, str]()
    if pictures := images.image_column(table):
        features = [Pixels.fit(table, pictures, columns.pixel_groups)]
    elif columns.pixel_groups is not None:
        raise InputError(f"{table.source} holds no images, so `pixel_groups` does not apply")
    elif not (features := [*_fit_bits(table, columns)]):
        features, left_out = _fit_columns(table, columns, target, kind)
    contest = len(features) == CONTEST_INPUTS and isinstance(features[0], Bit)
    biased = kind == "binary" and (not contest if columns.bias is None else columns.bias)
    constants = _count_constants(sum(feature.width for feature in features)) if biased else 0
    return Encoder(
        table.names,
        table.named,
        label.name,
        target,
        features,
        constants,
        left_out,
        table.decimal_comma,
    )


def _fit_bits(table: Table, columns: Columns) -> list[Bit]:
    """Return a bit for each input if all are -1 and +1, or all 0 and 1, and otherwise none.

    In a file of signs like the contest's, a very few other cells are slips, and an error.
    """
    inputs = columns.inputs_in(table)
    if any(column.declared or len(column.numbers) > 1000 for column in inputs):
        return []
    # Only where the width is fixed can a missing bit have no input of its own.
    fixed = len(inputs) == CONTEST_INPUTS or columns.bias is False
    like_contest = len(inputs) == CONTEST_INPUTS or (table.row_word == "line" and not table.named)
    size = len(table) * len(inputs)
    few = max(1, size / 1000) if size >= 200 else 0
    values = [column.truths(cells.BOOLEANS) for column in inputs]
    for low in (-1, 0):
        odd = [
            (column, (found != low) & (found != 1))
            for column, found in zip(inputs, values, strict=True)
        ]
        if (count := sum(column.counts[strays].sum() for column, strays in odd)) > few:
            continue
        for column, strays in odd:
            slips = strays & ~missing_bits(column)
            if low == -1 and like_contest:
                table.reject(column, slips, "is not -1 or 1, as the other inputs are")
            elif column.counts[slips].any():
                return []
        if count and not fixed:
            return []
        strict = len(inputs) == CONTEST_INPUTS or (low == -1 and like_contest)
        return [_fit_bit(column, strict) for column in inputs]
    return []


def _fit_bit(column: Column, strict: bool) -> Bit:
    values = column.truths(cells.BOOLEANS)
    usual = column.counts[values > 0].sum() > column.counts[values <= 0].sum()
    return Bit(column.name, bool(usual), strict)


def _fit_columns(
    table: Table, columns: Columns, target: Classes | Quantity, kind: str
) -> tuple[list[AnyFeature], dict[str, str]]:
    """Return the features of an ordinary table, and why each other column is left out."""
    features: dict[str, AnyFeature] = {}
    numbers: dict[str, Floats] = {}
    left_out: dict[str, str] = {}
    for column in columns.inputs_in(table):
        role = role_of(table, column, forced=bool(columns.keep))
        feature: AnyFeature | None = None
        if role in FORMS:
            feature, values = _fit_number(table, column, FORMS[role])
            if feature:
                numbers[column.name] = values
        elif role is Role.LETTERS:
            feature = _fit_letters(column)
        elif role is Role.CATEGORY:
            feature = _fit_category(column, forced=bool(columns.keep or column.declared))
        if feature:
            features[column.name] = feature
        else:
            dropped = role in (Role.IDENTIFIER, Role.TEXT)
            left_out[column.name] = (role if dropped else Role.CONSTANT).value
    if not features:
        reasons = "".join(f"; {name!r} is {reason}" for name, reason in list(left_out.items())[:5])
        raise InputError(f"{table.source}: no column to learn from{reasons}")
    labels = target.encode(table, columns.label_in(table)) if isinstance(target, Classes) else None
    cuts = choose_cuts([*numbers.values()], labels, kind) if numbers else []
    for name, thresholds in zip(numbers, cuts, strict=True):
        features[name] = msgspec.structs.replace(features[name], thresholds=thresholds)
    return list(features.values()), left_out


def _fit_number(table: Table, column: Column, form: Form) -> tuple[Number | None, Floats]:
    """Return a number with no real cut points yet (None if constant), and its rows' values."""
    values, unit, convention = measure(table, column, form)
    # A few words that recur, such as "not tested", are how this column says that it has no value.
    words: Counter[str] = Counter()
    # They are counted in the whole file, so that no split turns them into slips.
    counts = column.counts if column.file_counts is None else column.file_counts
    for code in np.flatnonzero(np.isnan(values) & ~column.missing & (counts > 0)):
        words[cells.fold(column.spellings[code])] += counts[code]
    few = len(words) <= FEW_WORDS
    gaps = sorted(word for word, count in words.items() if count >= 3) if few else []
    if len(gaps) > 1:
        # Where several words recur, a rarer one is no slip either.
        gaps = sorted({*gaps, *(word for word in words if not any(map(str.isdigit, word)))})
    rows = ordered_values(table, column, values, form, gaps).take(column.codes)
    found = rows[~np.isnan(rows)]
    missing = len(found) < len(rows)
    if not len(found) or (found.min() == found.max() and not missing):
        return None, rows
    span = float(found.min()), float(found.max())
    mean, deviation = (
        mean_and_deviation(table, column, found) if span[0] < span[1] else (span[0], 1)
    )
    number = Number(
        column.name,
        mean,
        deviation,
        thresholds=[mean],
        missing=missing,
        form=form,
        unit=unit,
        span=span,
        whole=not (found % 1).any(),
        convention=convention,
        declared=column.declared,
        gaps=gaps,
    )
    return number, rows


def _fit_category(column: Column, forced: bool) -> Category | None:
    """Give each value an input. Among many values, the rare ones share one."""
    vocabulary = Vocabulary.of(column)
    counts, rows = vocabulary.counts, len(column.codes)
    if len(counts) < 2:
        return None
    kept = sorted(counts, key=lambda value: (-counts[value], value))
    least = max(2, rows // ROWS_FOR_A_VALUE)
    # The values of one column take at most a quarter of the memory that encoded rows may have.
    most = min(MOST_VALUES, limits.MOST_ENCODED_BYTES // 4 // rows)
    if len(kept) > (FORCED_VALUES if forced else FEW_VALUES):
        kept = [value for value in kept[:most] if counts[value] >= least] or kept[:FORCED_VALUES]
    values = {*kept, *counts.keys() & {""}}
    spellings = {
        text: value for text, value in sorted(vocabulary.merged.items()) if value in values
    }
    pooled = len(counts) - len(values)
    return Category(column.name, sorted(values), spellings, exact=True, pooled=pooled)


def _fit_letters(column: Column) -> Letters:
    counts: Counter[str] = Counter()
    for key, count in zip(column.keys, column.counts.tolist(), strict=True):
        counts[key] += count
    del counts[""]
    length = len(max(counts, key=counts.__getitem__, default=" "))
    keys = [key for key in +counts if len(key) == length]
    rows = np.array([counts[key] for key in keys])
    alphabets = [
        "".join(map(chr, np.flatnonzero(np.bincount(letters, rows) >= RARE_LETTER * rows.sum())))
        for letters in letters_by_position(keys, length)
    ]
    return Letters(column.name, alphabets)


def _count_constants(width: int) -> int:
    """Return enough to shift a sum by twice its spread. The width gets odd, so no sum is 0."""
    constants = 2 * math.isqrt(width)
    return constants + (width + constants + 1) % 2
