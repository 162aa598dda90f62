"""Count how a stored model votes on labelled rows, and say which rows those are."""

from dataclasses import dataclass, replace

import numpy as np

from bnnsolve.arrays import Ints
from bnnsolve.encoding.examples import Examples
from bnnsolve.errors import InputError
from bnnsolve.model import Model
from bnnsolve.runs.record import Record
from bnnsolve.runs.store import StoredModel
from bnnsolve.tables.sources import Source
from bnnsolve.tables.splits import class_strata, hold_out, sequence_groups
from bnnsolve.tables.table import Table
from bnnsolve.training.metrics import Accuracy
from bnnsolve.verify import vote_blocks


@dataclass(frozen=True)
class Votes:
    """These are the vote margins and the confusion matrix of some rows."""

    rows: str  # which rows these are, in words
    classes: list[str]
    matrix: Ints  # true class down, predicted class across
    leads: Ints  # the leads that occur, ascending
    counts: Ints  # of the rows with each lead

    @property
    def accuracy(self) -> Accuracy:
        """Return the accuracy on the rows."""
        return Accuracy.of(self.matrix)

    @staticmethod
    def count(model: Model, examples: Examples, rows: str) -> "Votes":
        """Count the votes. A row's lead is what its class has to spare: below 0, it is wrong."""
        names = model.encoder.classes.names
        classes = np.arange(len(names))
        matrix = np.zeros((len(names), len(names)), dtype=np.int64)
        leads = np.empty(len(examples), dtype=np.int64)
        part = slice(0, 0)
        for votes in vote_blocks(model.network, examples.inputs):
            part = slice(part.stop, part.stop + len(votes))
            labels = examples.labels[part]
            own = classes == labels[:, None]
            np.add.at(matrix, (labels, votes.argmax(axis=1)), 1)
            # A tie goes to the lower class, so a lower rival has a vote in hand.
            rivals = np.where(own, -1, votes + (classes < labels[:, None]))
            leads[part] = votes[own] - rivals.max(axis=1)
        return Votes(rows, names, matrix, *np.unique(leads, return_counts=True))


def count_votes(
    stored: StoredModel, source: Source, header: bool | None
) -> tuple[list[Votes], Table]:
    """Count the votes on all the rows, or on each side of a run's split. Return the table too."""
    table = stored.read(source, header)
    examples = Examples.encode(table, stored.model.encoder)
    parts = {"rows": examples}
    if record := stored.record:
        if examples.fingerprint == record.training.fingerprint:
            parts = {"training rows": examples}
        elif stored.trained_on(source):
            parts = _split_again(record, table, examples)
    return [Votes.count(stored.model, part, rows) for rows, part in parts.items()], table


def _split_again(record: Record, table: Table, examples: Examples) -> dict[str, Examples]:
    """The split is believed only if it gives the very rows that the run trained on."""
    training = record.training
    if not training.holdout:
        return {"rows of the training file": examples}
    mixed = {"training and held-out rows, mixed": examples}
    strata = class_strata(table, examples.encoder.label_column(table))
    seed = record.settings.get("seed")
    if not (isinstance(seed, int) and seed >= 0):
        return mixed
    try:
        sides = hold_out(strata, sequence_groups(table), training.holdout, seed)
    except InputError:
        return mixed
    kept, held = (
        replace(examples, inputs=examples.inputs[rows], labels=examples.labels[rows])
        for rows in sides
    )
    if kept.fingerprint != training.fingerprint:
        return mixed
    unseen = training.rows_seen == [training.fingerprint]
    name = "held-out rows" if unseen else "rows left out, which the start may have seen"
    return {"training rows": kept, name: held}
