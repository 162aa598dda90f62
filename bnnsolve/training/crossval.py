"""Cross-validation: the accuracy to expect on unseen rows, when every row is to train."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from bnnsolve.arrays import Ints
from bnnsolve.encoding.examples import Examples
from bnnsolve.encoding.fitting import Columns, fit_classes
from bnnsolve.errors import InputError
from bnnsolve.model import Model
from bnnsolve.parallel import Link, Task
from bnnsolve.parallel.pool import open_pool
from bnnsolve.progress import Listener, Progress, Stop, ignore
from bnnsolve.search.settings import Settings
from bnnsolve.tables.splits import class_strata, k_folds, sequence_groups
from bnnsolve.tables.table import Table
from bnnsolve.training.dataset import Dataset
from bnnsolve.training.forecast import Forecast
from bnnsolve.training.metrics import Accuracy, Scores, mean_recall
from bnnsolve.training.result import check_count
from bnnsolve.training.spread import ONE_SEARCH, Spread, reseeded
from bnnsolve.training.train import train

MOST_SEARCHES = 10_000
MOST_ROWS_IN_FOLDS = 100_000_000  # every fold lists every row, at 8 bytes each


def cross_validate(
    table: Table,
    columns: Columns,
    settings: Settings,
    folds: int = 5,
    seeds: int = 1,
    *,
    spread: Spread = ONE_SEARCH,
    listener: Listener = ignore,
    stop: Stop | None = None,
) -> tuple[Forecast, Scores] | None:
    """Train on each fold's other rows. Return the forecast and the pooled scores, unless stopped.

    Each seed deals the folds anew, and every run has a seed of its own. Held-out rows stay here.
    """
    check_folds(len(table), folds, seeds)
    classes = fit_classes(table, columns)
    labels = classes.encode(table, columns.label_in(table))
    each, slots = spread.share(settings)
    under_way: dict[int, tuple[Table, Table]] = {}
    fractions: dict[int, float] = {}
    scores: dict[int, Accuracy] = {}
    pooled = np.zeros((len(classes.names),) * 2, np.int64)

    def tasks() -> Iterator[Task[tuple[Model, int]]]:
        for seed in range(seeds):
            for fold, (kept, held) in enumerate(_deal(table, columns, folds, settings.seed + seed)):
                if absent := set(labels[held].tolist()) - set(labels[kept].tolist()):
                    name = classes.names[min(absent)]
                    raise InputError(
                        f"{table.source}: class {name!r} has too few rows to cross-validate"
                    )
                number = seed * folds + fold
                under_way[number] = table.take(kept), table.take(held)
                yield partial(_train, under_way[number][0], columns, reseeded(each, number))

    def hear(number: int, event: Progress) -> None:
        fractions[number] = event.fraction
        done = len(scores) + sum(fractions.get(number, 0) for number in under_way.copy())
        listener(Progress(done / (folds * seeds), f"{len(scores)} of {folds * seeds} folds done"))

    stop = stop or Stop()
    with open_pool(spread.scheduler, slots, stop) as pool:
        for number, (model, correct) in pool.run(tasks(), hear):
            if not stop.is_set():
                kept, held = (
                    Examples.encode(rows, model.encoder) for rows in under_way.pop(number)
                )
                check_count(model.network, kept, correct)
                pooled += (matrix := model.confusion_matrix(held))
                scores[number] = _balanced(matrix) if settings.class_weight else Accuracy.of(matrix)
    if len(scores) < folds * seeds:
        return None
    by_seed = [[scores[seed * folds + fold] for fold in range(folds)] for seed in range(seeds)]
    return Forecast(by_seed), Scores.of(pooled, classes.names, int(np.bincount(labels).argmax()))


def check_folds(rows: int, folds: int, repeats: int = 1) -> None:
    """Refuse more folds than the rows, the time or the memory allow."""
    if folds > rows:
        raise InputError(f"too few rows ({rows}) for {folds} folds")
    if folds * repeats > MOST_SEARCHES:
        raise InputError(
            f"{folds * repeats:,} folds in all are too many; the limit is {MOST_SEARCHES:,}"
        )
    if folds * rows > MOST_ROWS_IN_FOLDS:
        raise InputError(
            f"{folds:,} folds of {rows:,} rows would not fit in memory; "
            f"use `folds={MOST_ROWS_IN_FOLDS // rows}` or less"
        )


def _deal(table: Table, columns: Columns, folds: int, seed: int) -> list[tuple[Ints, Ints]]:
    strata = class_strata(table, columns.label_in(table))
    return k_folds(strata, sequence_groups(table), folds, seed)


def _train(table: Table, columns: Columns, settings: Settings, link: Link) -> tuple[Model, int]:
    def report(event: Progress) -> None:
        link.report(replace(event, best=None))

    result = train(Dataset(table, columns), settings, listener=report, stop=link.stop)
    if result.search.solver_error:
        raise ChildProcessError(result.search.solver_error)
    return result.model, result.search.correct


def _balanced(matrix: Ints) -> Accuracy:
    """State the mean recall as a count, out of as many rows as would leave the same doubt."""
    sizes = matrix.sum(axis=1)
    sizes = sizes[sizes > 0]
    rows = round(len(sizes) ** 2 / float(np.sum(1 / sizes)))
    return Accuracy(mean_recall(matrix) * rows, rows)
