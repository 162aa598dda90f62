"""The fitted preprocessing: from a table to a network's inputs. It is stored as JSON."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Ints, Signs, Singles, to_signs
from bnnsolve.encoding.features import KINDS, Bit, Category, Feature
from bnnsolve.encoding.labels import Classes, Quantity
from bnnsolve.errors import InputError
from bnnsolve.tables import cells, limits
from bnnsolve.tables.layout import Familiar
from bnnsolve.tables.table import Column, Table

CELLS_AT_ONCE = 2**22  # rows are filled a few at a time, so that they stay in the cache


@dataclass(frozen=True)
class Encoder:
    columns: list[str]  # of the training table, the label included
    named: bool
    label: str
    target: Classes | Quantity
    features: list[Feature]
    constants: int  # inputs fixed at +1, whose weights act as a bias
    left_out: dict[str, str]  # the reason for each column
    decimal_comma: bool = False

    @staticmethod
    def for_bits(width: int, classes: int) -> "Encoder":
        """The contest's layout: the inputs as they are, then the number of the class."""
        columns = [str(position) for position in range(width + 1)]
        target = Classes([str(number) for number in range(classes)])
        return Encoder(columns, False, columns[-1], target, [*map(Bit, columns[:-1])], 0, {})

    @property
    def width(self) -> int:
        return sum(feature.width for feature in self.features) + self.constants

    @property
    def real_width(self) -> int:
        return sum(feature.real_width for feature in self.features)

    @property
    def groups(self) -> Ints:
        """For each input, the number of the group that noise replaces as one."""
        sizes = [size for feature in self.features for size in feature.group_sizes]
        return np.repeat(np.arange(len(sizes) + 1), [*sizes, self.constants])

    @property
    def classes(self) -> Classes:
        if not isinstance(self.target, Classes):
            raise InputError(f"the target {self.label!r} is a quantity, not a set of classes")
        return self.target

    @property
    def passes_through(self) -> bool:
        return all(isinstance(feature, Bit) for feature in self.features)

    @property
    def familiar(self) -> Familiar:
        names = {cells.fold(name) for name in self.columns if self.named}
        values = {
            v for feature in self.features if isinstance(feature, Category) for v in feature.values
        }
        return Familiar(
            names, values, (len(self.columns), len(self.columns) - 1), self.decimal_comma
        )

    def signs(self, table: Table) -> Signs:
        return self._spread(
            table, self.width, np.int8, lambda f, column: to_signs(f.bits(table, column))
        )

    def reals(self, table: Table) -> Singles:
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
        columns = self._locate(table, [feature.name for feature in self.features])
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
        """Class numbers for classes, and the values themselves for a quantity."""
        return self.target.encode(table, self.label_column(table))

    def label_column(self, table: Table) -> Column:
        return self._locate(table, [self.label])[0]

    def match(self, table: Table) -> dict[str, Column]:
        """The table's column for each of training's: by name if both have names, else in order."""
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

    def to_json(self) -> dict[str, Any]:
        features = [{"kind": feature.kind, **asdict(feature)} for feature in self.features]
        return {**asdict(self), "features": features}

    @staticmethod
    def from_json(stored: dict[str, Any]) -> "Encoder":
        features = [
            KINDS[entry["kind"]](**{key: entry[key] for key in entry if key != "kind"})
            for entry in stored["features"]
        ]
        kind = Classes if "names" in stored["target"] else Quantity
        fields: dict[str, Any] = {"features": features, "target": kind(**stored["target"])}
        return Encoder(**stored | fields)
