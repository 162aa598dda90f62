"""What a run is given: the rows to train on, the rows to hold out, and perhaps first weights."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from bnnsolve.encoding.examples import Examples, fingerprint_of
from bnnsolve.encoding.fitting import Columns, fit_classes
from bnnsolve.errors import InputError
from bnnsolve.model import Model
from bnnsolve.network import Kind
from bnnsolve.tables.sources import Source
from bnnsolve.tables.splits import class_strata, hold_out, sequence_groups
from bnnsolve.tables.table import Table
from bnnsolve.training.ranking import Ranking

UNKNOWN_ROWS = "unknown"


@dataclass(frozen=True)
class Start:
    """A model to go on from. Its encoder fixes the columns and what each input means."""

    model: Model
    name: str
    rows_seen: tuple[str, ...] = (UNKNOWN_ROWS,)  # a fingerprint of each set of rows that shaped it


@dataclass(frozen=True)
class Dataset:
    """The rows of one run. Nothing but the final score depends on `held_out`."""

    table: Table  # the training rows
    columns: Columns
    held_out: Table | None = None
    source: Source | None = None
    start: Start | None = None
    whole: Table | None = None  # all the rows of the source, if some of them are held out
    holdout: float | None = None  # the share of those that is held out
    test_source: Source | None = None
    _encoded: dict[Kind, Examples] = field(default_factory=dict, init=False, repr=False)
    _rankings: dict[str | None, Ranking] = field(default_factory=dict, init=False, repr=False)

    @staticmethod
    def read(
        source: Source,
        columns: Columns,
        header: bool | None = None,
        test: str | Literal[False] | None = None,
        holdout: float | None = None,
        seed: int = 0,
        start: Start | None = None,
    ) -> "Dataset":
        """Read and split the rows. A faulty test file fails now, and not after the search.

        With no `test`, a known set's official test file is held out, unless `test` is False.
        """
        if test and holdout is not None:
            raise InputError("give `test` or `holdout`, not both")
        if holdout is not None and not 0 < holdout < 1:
            raise InputError(f"`holdout` is a fraction above 0 and below 1, not {holdout}")
        columns, table = source.with_defaults(columns), source.read(header).typed(columns.types)
        dataset = Dataset(table, columns, source=source, start=start)
        if holdout is not None:
            fit_classes(table, columns)  # a faulty label is named before it spoils the split
            strata = class_strata(table, columns.label_in(table))
            kept, held = map(table.take, hold_out(strata, sequence_groups(table), holdout, seed))
            dataset = replace(dataset, table=kept, held_out=held, whole=table, holdout=holdout)
        elif test is not False and (
            test_source := source.official_test(columns) if test is None else Source.open(test)
        ):
            held = test_source.read(header, dataset.examples().encoder.hints)
            dataset = replace(dataset, held_out=held, test_source=test_source)
        if dataset.held_out:
            Examples.encode(dataset.held_out, dataset.examples().encoder)
        return dataset

    def examples(self, kind: Kind = "binary") -> Examples:
        """Encode the training rows for a kind of network, or else for the start's network."""
        if kind not in self._encoded:
            given = self._as_the_start_has_them()
            self._encoded[kind] = given or Examples.fit(self.table, self.columns, kind)
        return self._encoded[kind]

    def ranking(self, class_weight: str | None) -> Ranking:
        """Return what scores any model of these training rows, for the choice between runs."""
        if class_weight not in self._rankings:
            encoder = self.examples().encoder
            self._rankings[class_weight] = Ranking.of(self.table, encoder, class_weight)
        return self._rankings[class_weight]

    @cached_property
    def fingerprints(self) -> tuple[str, str]:
        """Return checksums of the typed training rows, and of all the rows of their source."""
        encoder = self.examples().encoder
        training = fingerprint_of(self.table, encoder)
        return training, fingerprint_of(self.whole, encoder) if self.whole else training

    def _as_the_start_has_them(self) -> Examples | None:
        if not self.start:
            return None
        name, encoder = self.start.name, self.start.model.encoder
        if not encoder.passes_through or (encoder.named and self.table.named):
            self.columns.check_against(self.table, encoder, name)
            return Examples.encode(self.table, encoder)
        # Weights for plain bits suit any file of as many bits, whatever its labels are called.
        if self.columns.bias:
            raise InputError(f"{name} has no bias; leave `bias` out")
        examples = Examples.fit(self.table, replace(self.columns, bias=False))
        shape, fitted = self.start.model.network.architecture, examples.encoder
        if shape.inputs != fitted.width:
            raise InputError(
                f"{name} takes {shape.inputs} inputs, but the width of the data is {fitted.width}"
            )
        if shape.classes != (classes := len(fitted.classes.names)):
            raise InputError(
                f"{name} has weights for {shape.classes} classes, but the data has {classes}"
            )
        return examples
