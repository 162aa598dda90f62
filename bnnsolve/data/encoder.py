"""The fitted preprocessing: from a table to a network's inputs. It is stored as JSON."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Ints, Signs, Singles, to_signs
from bnnsolve.data import cells
from bnnsolve.data.features import KINDS, Bit, Category, Feature
from bnnsolve.data.labels import Classes, Quantity
from bnnsolve.data.layout import Familiar
from bnnsolve.data.table import Column, Table
from bnnsolve.errors import InputError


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
        blocks = [
            to_signs(feature.bits(table, column))[column.codes]
            for feature, column in self._pairs(table)
        ]
        return np.hstack([*blocks, np.ones((len(table), self.constants), dtype=np.int8)])

    def reals(self, table: Table) -> Singles:
        return np.hstack(
            [
                feature.reals(table, column).astype(np.float32)[column.codes]
                for feature, column in self._pairs(table)
            ]
        )

    def targets(self, table: Table) -> NDArray[Any]:
        """Class numbers for classes, and the values themselves for a quantity."""
        return self.target.encode(table, self.label_column(table))

    def label_column(self, table: Table) -> Column:
        return self._locate(table, [self.label])[0]

    def _pairs(self, table: Table) -> Iterator[tuple[Feature, Column]]:
        columns = self._locate(table, [feature.name for feature in self.features])
        return zip(self.features, columns, strict=True)

    def _locate(self, table: Table, names: list[str]) -> list[Column]:
        """By name where both tables have names, and otherwise by position."""
        if not (self.named and table.named):
            unlabelled = [name for name in self.columns if name != self.label]
            if len(table.columns) not in (len(self.columns), len(unlabelled)):
                raise InputError(
                    f"{table.source}: {len(table.columns)} columns, but the network takes "
                    f"{len(unlabelled)} and a label"
                )
            layout = self.columns if len(table.columns) == len(self.columns) else unlabelled
            if self.label in names and layout is unlabelled:
                raise InputError(
                    f"{table.source}: {len(unlabelled)} columns, but scoring takes "
                    f"{len(unlabelled)} inputs and a label"
                )
            by_name = dict(zip(layout, table.columns, strict=True))
        else:
            by_name = {column.name: column for column in table.columns}
            for name in set(names) - set(by_name):
                if (position := table.position(name)) is not None:
                    by_name[name] = table.columns[position]
        if absent := [name for name in names if name not in by_name]:
            raise InputError(f"{table.source}: no column {absent[0]!r}; {table.listing()}")
        return [by_name[name] for name in names]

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
