"""Split a study's rows into learning, validation and test rows, and fit their preprocessing."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Ints
from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.fitting import Columns, fit_classes, fit_encoder
from bnnsolve.encoding.labels import Classes, Quantity, is_continuous
from bnnsolve.errors import InputError
from bnnsolve.study.backprop import Patterns, Split
from bnnsolve.study.settings import StudySettings
from bnnsolve.tables.sources import Source
from bnnsolve.tables.splits import class_strata, hold_out, k_folds, sequence_groups
from bnnsolve.tables.table import Table
from bnnsolve.training.crossval import check_folds

FEWEST_TRAINING_ROWS = 10


@dataclass(frozen=True)
class TrainingRows:
    """The training rows are all that the choice of a network may depend on."""

    table: Table
    encoder: Encoder
    strata: Ints
    learning: Ints
    validation: Ints

    @property
    def classifies(self) -> bool:
        """Say whether the target is a set of classes, and not a quantity."""
        return isinstance(self.encoder.target, Classes)

    @cached_property
    def truth(self) -> NDArray[Any]:
        """Return each row's class number or quantity."""
        return self.encoder.targets(self.table)

    @cached_property
    def patterns(self) -> Patterns:
        """Return the rows as a real-valued network takes them."""
        return Patterns(self.encoder.reals(self.table), self.encoder.target.outputs(self.truth))

    @cached_property
    def halves(self) -> Split:
        """Return the learning and the validation patterns."""
        return self.split(self.learning, self.validation)

    def split(self, learning: Ints, validation: Ints) -> Split:
        """Return the patterns of the given rows."""
        return Split(self.patterns.take(learning), self.patterns.take(validation))

    def folds(self, count: int | str, seed: int) -> list[tuple[Ints, Ints]]:
        """Return the kept and the held rows of `count` folds, or of "loo", leave-one-out."""
        groups = sequence_groups(self.table)
        folds = count if isinstance(count, int) else len(set(groups))
        check_folds(len(groups), folds)
        return k_folds(self.strata, groups, folds, seed)


@dataclass(frozen=True)
class StudyData:
    """A study's data are its source's rows, split into training and test rows."""

    source: Source
    columns: Columns
    table: Table  # all of the source
    training: TrainingRows
    test: Table
    test_source: Source | None

    @staticmethod
    def prepare(
        source: Source,
        columns: Columns,
        header: bool | None,
        test: str | None,
        settings: StudySettings,
    ) -> "StudyData":
        """Read and split the rows, and fit the preprocessing to the training rows."""
        columns, table = source.with_defaults(columns), source.read(header).typed(columns.types)
        test_source = source.official_test(columns) if test is None else Source.open(test)
        if test_source and test_source.sha256 == source.sha256:
            raise InputError(
                f"{test_source.title} is the training file, so it cannot be the test file"
            )
        label = columns.label_in(table)
        regression = settings.task == "regression" or (
            settings.task is None and is_continuous(label)
        )
        if regression and settings.output == "softmax":
            raise InputError("a softmax output is for classes; use `output=linear` for a quantity")

        def fit_target(rows: Table) -> Classes | Quantity:
            if regression:
                return Quantity.fit(rows, columns.label_in(rows))
            return fit_classes(rows, columns)

        fit_target(table)  # A faulty target is named before it spoils the split.
        strata = np.zeros(len(table), dtype=np.int64) if regression else class_strata(table, label)

        rest = 0.0 if test_source else settings.test_size
        if settings.train_size:
            if settings.train_size > len(table) - (test_source is None):
                raise InputError(
                    f"`train_size={settings.train_size}` is too many for {len(table)} rows"
                )
            rest = 1 - settings.train_size / len(table)
        if (count := round((1 - rest) * len(table))) < FEWEST_TRAINING_ROWS:
            raise InputError(
                f"{table.source}: too few rows; a study needs {FEWEST_TRAINING_ROWS} to train on, "
                f"not {count}"
            )
        kept = held = np.arange(len(table))
        if rest:
            kept, held = hold_out(strata, sequence_groups(table), rest, settings.seed)

        rows = table.take(kept)
        encoder = fit_encoder(rows, columns, fit_target(rows))
        halves = hold_out(strata[kept], sequence_groups(rows), 0.5, settings.seed + 1)
        test_rows = test_source.read(header, encoder.hints) if test_source else table.take(held)
        # Faults in the test rows should show now, not after minutes of training.
        encoder.reals(test_rows)
        if len(np.unique(encoder.targets(test_rows))) < 2:
            fault = "a constant target" if regression else "one class only"
            raise InputError(
                f"the test rows have {fault}, so the normalised loss would divide by zero"
            )
        return StudyData(
            source,
            columns,
            table,
            TrainingRows(rows, encoder, strata[kept], *halves),
            test_rows,
            test_source,
        )
