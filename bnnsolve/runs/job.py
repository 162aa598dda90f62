"""The rows that a run trains on, those that it holds out, and the weights that it starts from."""

from dataclasses import dataclass
from pathlib import Path

from bnnsolve.encoding.examples import Examples
from bnnsolve.encoding.fitting import Columns, fit_classes
from bnnsolve.errors import InputError
from bnnsolve.model import check_shape
from bnnsolve.runs.store import Stored
from bnnsolve.search.settings import DEFAULT_PER_CLASS
from bnnsolve.tables.sources import Source
from bnnsolve.tables.splits import class_strata, hold_out, sequence_groups
from bnnsolve.tables.table import Table

UNKNOWN_ROWS = "unknown"


@dataclass(frozen=True)
class Job:
    source: Source
    table: Table  # all of it
    training: Examples
    held_out: Examples | None = None
    test_source: Source | None = None
    holdout: float | None = None
    start: Stored | None = None

    @staticmethod
    def prepare(
        source: Source,
        columns: Columns,
        header: bool | None = None,
        test: str | None = None,
        holdout: float | None = None,
        start: Path | None = None,
        seed: int = 0,
    ) -> "Job":
        """Read and encode everything now, so that a faulty test file fails before the search."""
        if test is not None and holdout is not None:
            raise InputError("give --test or --holdout, not both")
        if holdout is not None and not 0 < holdout < 1:
            raise InputError(f"--holdout is a fraction above 0 and below 1, not {holdout}")
        columns, table = source.with_defaults(columns), source.read(header)
        stored = Stored.open(start) if start else None
        kept, held, test_source = table, None, None
        if holdout is not None:
            fit_classes(table, columns)
            strata = class_strata(table, columns.label_in(table))
            kept, held = map(table.take, hold_out(strata, sequence_groups(table), holdout, seed))
        else:
            test_source = source.official_test(columns) if test is None else Source.open(test)

        # Weights mean something only with the encoder that they were trained with.
        inherited = stored.encoder if stored else None
        if (
            start
            and inherited
            and (not inherited.passes_through or (inherited.named and table.named))
        ):
            columns.check_against(table, inherited, start)
            training = Examples.encode(kept, inherited)
        else:
            training = Examples.fit(kept, columns)
        if test_source:
            held = test_source.read(header, training.encoder.familiar)
        held_out = Examples.encode(held, training.encoder) if held else None
        return Job(source, table, training, held_out, test_source, holdout, stored)

    def per_class(self, asked: int | None) -> int:
        """From the starting weights' record, else as asked, else the default."""
        if not self.start:
            return DEFAULT_PER_CLASS if asked is None else asked
        encoder, path = self.training.encoder, self.start.path
        network = self.start.network(asked, (encoder.width,))
        check_shape(
            path, network.network.weights, network.network.architecture.per_class, (encoder.width,)
        )
        has, needs = len(network.encoder.classes.names), len(encoder.classes.names)
        if has != needs:
            raise InputError(f"{path} has weights for {has} classes, but the data has {needs}")
        return network.network.architecture.per_class

    @property
    def rows_seen(self) -> list[str]:
        """The fingerprint of every set of rows that has shaped the weights."""
        earlier: list[str] = []
        if self.start:
            earlier = (
                self.start.record["training"]["rows_seen"] if self.start.record else [UNKNOWN_ROWS]
            )
        return sorted({*earlier, self.training.fingerprint})

    @property
    def leak(self) -> str | None:
        """Why the held-out rows may not really be held out."""
        if self.held_out and self.test_source:
            seen, tested = self.training.distinct_rows(), self.held_out.distinct_rows()
            # Where few distinct rows are possible, even new ones have all been met before.
            if tested <= seen and (tested == seen or 2 * len(seen) > len(self.training)):
                return "every one of them is among the training rows"
        if self.start and self.rows_seen != [self.training.fingerprint]:
            return f"{self.start.path} may have been trained on them"
        return None
