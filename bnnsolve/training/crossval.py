"""Cross-validation: the accuracy to expect on unseen rows, when every row is to train."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from bnnsolve.arrays import Ints
from bnnsolve.encoding.examples import Examples
from bnnsolve.encoding.fitting import Columns, fit_classes
from bnnsolve.errors import InputError
from bnnsolve.parallel import Task
from bnnsolve.search.result import SearchResult
from bnnsolve.search.settings import Settings
from bnnsolve.tables.splits import class_strata, k_folds, sequence_groups
from bnnsolve.tables.table import Table
from bnnsolve.training.accuracy import Accuracy
from bnnsolve.training.train import reseeded, search_task, verified

if TYPE_CHECKING:
    from bnnsolve.parallel.pool import Pool

MOST_SEARCHES = 10_000
MOST_ROWS_IN_FOLDS = 100_000_000  # every fold lists every row, at 8 bytes each


def cross_validate(
    table: Table,
    columns: Columns,
    settings: Settings,
    folds: int,
    seeds: int,
    pool: "Pool",
    report: Callable[[float, int], None],
) -> list[list[Accuracy]]:
    """For each seed, the scores of its folds; nothing if the pool was stopped.

    Each seed deals the folds anew, and every search has a seed of its own. Held-out rows stay here.
    `report` takes the fraction of the work and the number of searches that are done.
    """
    under_way: dict[int, tuple[Examples, Examples]] = {}
    fractions: dict[int, float] = {}
    scores: dict[int, Accuracy] = {}

    def tasks() -> Iterator[Task[SearchResult]]:
        deals = (encoded_folds(table, columns, folds, settings.seed + n) for n in range(seeds))
        for number, (kept, held) in enumerate(chain.from_iterable(deals)):
            under_way[number] = kept, held
            yield partial(search_task, kept, reseeded(settings, number), None)

    def hear(number: int, outcome: SearchResult) -> None:
        fractions[number] = outcome.report.history[-1].seconds / outcome.settings.seconds
        begun = sum(fractions.get(number, 0) for number in under_way.copy())
        report((len(scores) + begun) / (folds * seeds), len(scores))

    for number, outcome in pool.run(tasks(), hear):
        if not outcome.interrupted:
            kept, held = under_way.pop(number)
            scores[number] = Accuracy(verified(kept, outcome).count_correct(held), len(held))
    if len(scores) < folds * seeds:
        return []
    return [[scores[seed * folds + fold] for fold in range(folds)] for seed in range(seeds)]


def check_folds(rows: int, folds: int, repeats: int = 1) -> None:
    if folds > rows:
        raise InputError(f"too few rows ({rows}) for {folds} folds")
    if folds * repeats > MOST_SEARCHES:
        raise InputError(
            f"{folds * repeats:,} folds in all are too many; the limit is {MOST_SEARCHES:,}"
        )
    if folds * rows > MOST_ROWS_IN_FOLDS:
        raise InputError(
            f"{folds:,} folds of {rows:,} rows would not fit in memory; "
            f"use --folds {MOST_ROWS_IN_FOLDS // rows} or less"
        )


def encode_split(
    table: Table, columns: Columns, kept: Ints, held: Ints
) -> tuple[Examples, Examples]:
    """The encoder is fitted to the kept rows alone."""
    training = Examples.fit(table.take(kept), columns)
    return training, Examples.encode(table.take(held), training.encoder)


def encoded_folds(
    table: Table, columns: Columns, folds: int, seed: int
) -> Iterator[tuple[Examples, Examples]]:
    """Stratified folds, with equal sequences kept together."""
    classes = fit_classes(table, columns)
    strata = class_strata(table, columns.label_in(table))
    splits = k_folds(strata, sequence_groups(table), folds, seed)
    labels = classes.encode(table, columns.label_in(table))
    sizes = np.bincount(labels)
    for _, held in splits:
        if len(absent := np.flatnonzero(np.bincount(labels[held], minlength=len(sizes)) == sizes)):
            name = classes.names[absent[0]]
            raise InputError(f"{table.source}: class {name!r} has too few rows to cross-validate")
    return (encode_split(table, columns, kept, held) for kept, held in splits)
