"""The fitted preprocessing: from a table to a network's inputs. It is stored as JSON."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Ints, Signs, Singles, to_signs
from bnnsolve.encoding import summary
from bnnsolve.encoding.conditions import Condition, Constant
from bnnsolve.encoding.features import Bit, Category, Feature, Letters, Number, is_ascending
from bnnsolve.encoding.images import Pixels
from bnnsolve.encoding.labels import Classes, Quantity
from bnnsolve.errors import InputError
from bnnsolve.network import CONTEST_INPUTS
from bnnsolve.tables import cells, images, limits
from bnnsolve.tables.layout import ParseHints
from bnnsolve.tables.table import Column, Table

CELLS_AT_ONCE = 2**22  # Rows are filled a few at a time, so that they stay in the cache.

AnyFeature = Bit | Number | Category | Letters | Pixels
if TYPE_CHECKING:
    Target = Classes | Quantity
else:
    # Stored targets have no tag by which msgspec could tell them apart, so the encoder does it.
    Target = Any


class Encoder(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An encoder turns a table's rows into a network's inputs, and its labels into classes."""

    columns: list[str]  # Of the training table, with the label.
    named: bool
    label: str
    target: Target
    features: list[AnyFeature]
    constants: int  # These inputs are fixed at +1, so their weights act as a bias.
    left_out: dict[str, str]  # The reason for each column.
    decimal_comma: bool

    def __post_init__(self) -> None:
        target: object = self.target
        if not isinstance(target, Classes | Quantity):
            kind = Quantity if isinstance(target, dict) and "mean" in target else Classes
            msgspec.structs.force_setattr(self, "target", msgspec.convert(target, kind))
        inputs = [feature.name for feature in self.features]
        if not inputs or self.constants < 0:
            raise ValueError("the encoder makes no inputs")
        places = {name: place for place, name in enumerate(self.columns)}
        if not (
            len(places) == len(self.columns)
            and self.label in places.keys() - inputs
            and is_ascending([-1, *(places.get(name, -1) for name in inputs)])
        ):
            raise ValueError("the encoder's columns do not fit its features and label")

    @staticmethod
    def for_bits(width: int, classes: int) -> "Encoder":
        """Return the contest's layout: the inputs as they are, then the number of the class."""
        columns = [str(position) for position in range(width + 1)]
        target = Classes([str(number) for number in range(classes)])
        return Encoder(
            columns,
            False,
            columns[-1],
            target,
            [Bit(name, None) for name in columns[:-1]],
            0,
            {},
            False,
        )

    @property
    def width(self) -> int:
        """The width is the number of a network's inputs."""
        return sum(feature.width for feature in self.features) + self.constants

    @property
    def real_width(self) -> int:
        """The real width is the number of the study's inputs."""
        return sum(feature.real_width for feature in self.features)

    @property
    def groups(self) -> Ints:
        """Each input belongs to a numbered group, which noise redraws as one."""
        sizes = [size for feature in self.features for size in feature.group_sizes]
        return np.repeat(np.arange(len(sizes) + 1), [*sizes, self.constants])

    @property
    def classes(self) -> Classes:
        """The classes are the target, unless that is a quantity."""
        if not isinstance(self.target, Classes):
            raise InputError(f"the target {self.label!r} is a quantity, not a set of classes")
        return self.target

    @property
    def passes_through(self) -> bool:
        """The inputs pass through if they are the table's own bits, with no bias."""
        return not self.constants and self.all_bits

    @property
    def all_bits(self) -> bool:
        """The columns are all bits if each is 0 and 1, or -1 and +1."""
        return all(isinstance(feature, Bit) for feature in self.features)

    @property
    def is_contest(self) -> bool:
        """The contest's rows are 51 bits that pass through."""
        return len(self.features) == CONTEST_INPUTS and self.passes_through

    @property
    def conditions(self) -> list[Condition]:
        """Each input tests one condition."""
        tests = [condition for feature in self.features for condition in feature.conditions]
        return [*tests, *[Constant()] * self.constants]

    @property
    def parts(self) -> dict[tuple[str, int | None], slice]:
        """A part of a row changes as one. This maps its column and position to its inputs."""
        parts: dict[tuple[str, int | None], slice] = {}
        for number, test in enumerate(self.conditions):
            if test.column is not None:
                part = test.column, test.position
                parts[part] = slice(parts[part].start if part in parts else number, number + 1)
        return parts

    @property
    def hints(self) -> ParseHints:
        """The hints help to read a file of new rows, which may be too short to show its layout."""
        names = {cells.fold(name) for name in self.columns if self.named}
        categories = (feature for feature in self.features if isinstance(feature, Category))
        values = {cells.fold(value) for feature in categories for value in feature.values if value}
        widths = len(self.columns), len(self.columns) - 1
        return ParseHints(names, values, widths, self.decimal_comma)

    def signs(self, table: Table) -> Signs:
        """Return each row's inputs for a network."""
        return self._spread(
            table, self.width, np.int8, lambda f, column: to_signs(f.bits(table, column))
        )

    def reals(self, table: Table) -> Singles:
        """Return each row's inputs for the study."""
        return self._spread(
            table, self.real_width, np.float32, lambda f, column: f.reals(table, column)
        )

    def _spread(
        self,
        table: Table,
        width: int,
        kind: type[np.number[Any]],
        encode: Callable[[Feature, Column], NDArray[Any]],
    ) -> NDArray[Any]:
        """Encode each distinct cell, and copy that to its rows. Any further inputs are 1."""
        limits.check_encoding(table.source, len(table), width, np.dtype(kind).itemsize)
        columns = self.input_columns(table)
        blocks = [np.ascontiguousarray(part, kind) for part in map(encode, self.features, columns)]
        inputs = np.empty((len(table), width), kind)
        step = max(4096, CELLS_AT_ONCE // width)
        for start in range(0, len(table), step):
            rows, first = slice(start, start + step), 0
            for block, column in zip(blocks, columns, strict=True):
                inputs[rows, first : first + block.shape[1]] = block.take(column.codes[rows], 0)
                first += block.shape[1]
            inputs[rows, first:] = 1
        return inputs

    def targets(self, table: Table) -> NDArray[Any]:
        """Return each row's class number, or its value if the target is a quantity."""
        return self.target.encode(table, self.label_column(table))

    def label_column(self, table: Table) -> Column:
        """Return the table's column of labels."""
        return self._locate(table, [self.label])[0]

    def input_columns(self, table: Table) -> list[Column]:
        """Return the table's column for each feature."""
        return self._locate(table, [feature.name for feature in self.features])

    def match(self, table: Table) -> dict[str, Column]:
        """Pair training's columns with the table's: by name if both have names, else in order."""
        if images.image_column(table) and not isinstance(self.features[0], Pixels):
            grouped = self.all_bits and len(self.features) == CONTEST_INPUTS
            table = images.contest_rows(table) if grouped else images.flattened(table)
        if self.named and table.named:
            positions = {name: table.position(name) for name in self.columns}
            return {name: table.columns[at] for name, at in positions.items() if at is not None}
        unlabelled = [name for name in self.columns if name != self.label]
        for names in (self.columns, unlabelled):
            if len(names) == len(table.columns):
                return dict(zip(names, table.columns, strict=True))
        raise InputError(
            f"{table.source}: {len(table.columns)} columns, but the network takes "
            f"{len(unlabelled)} and a label"
        )

    def _locate(self, table: Table, names: list[str]) -> list[Column]:
        found = self.match(table)
        if absent := [name for name in names if name not in found]:
            if self.named and table.named:
                raise InputError(f"{table.source}: no column {absent[0]!r}; {table.listing()}")
            raise InputError(
                f"{table.source}: {len(found)} columns, but scoring takes {len(found)} inputs "
                "and a label"
            )
        return [found[name] for name in names]

    def describe(self, table: Table) -> list[str]:
        """Return the summary's lines on the label and the columns of the training `table`."""
        label = repr(self.label) if self.named else self.label
        return [
            *summary.describe_label(label, self.target, table, self.label_column(table)),
            *summary.describe_types(self.features),
            *self.dropped,
        ]

    @property
    def dropped(self) -> list[str]:
        """These lines say which columns were left out and why, and what else was lost."""
        return list(summary.describe_losses(self.features, self.left_out))

    def notes(self, table: Table) -> list[str]:
        """Say what was skipped in a file of new rows, and how they are unlike the training rows."""
        pairs = zip(self.features, self.input_columns(table), strict=True)
        remarks = [(f.name, remark) for f, column in pairs for remark in f.remarks(table, column)]
        label = self.match(table).get(self.label)
        numbered = (
            label and isinstance(self.target, Classes) and self.target.holds_class_numbers(label)
        )
        if numbered and self.classes.names != ["0", "1"]:
            remarks.append(
                (self.label, "has 0 for {!r} and 1 for {!r}".format(*self.classes.names))
            )
        return [*table.notes, *summary.about_columns(remarks)]
