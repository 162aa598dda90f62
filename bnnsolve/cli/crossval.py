"""The crossval command."""

import json
import statistics
from typing import Annotated

from bnnsolve.cli.options import (
    DataOptions,
    Json,
    SearchOptions,
    Solver,
    SolverOptions,
    option,
)
from bnnsolve.cli.progress import COMPILING, Interruption, progress
from bnnsolve.errors import InputError
from bnnsolve.search.settings import ENGINES, Settings


def crossval(
    data: DataOptions,
    search: SearchOptions,
    solving: SolverOptions,
    engine: Annotated[str, option("NAME", f"One of {', '.join(ENGINES)}.")] = "anneal",
    solver: Solver = Settings.solver,
    folds: Annotated[int, option("N", "The number of folds; --time is for each.", min=2)] = 5,
    as_json: Json = False,
) -> None:
    """Estimate the accuracy on unseen rows by cross-validation. Writes no weights."""
    from bnnsolve.accuracy import Accuracy
    from bnnsolve.cli.summary import describe_interval
    from bnnsolve.crossval import encoded_folds
    from bnnsolve.data.sources import Source
    from bnnsolve.training import Training, train

    if search.start_file:
        raise InputError(
            f"{search.start_file} may have seen the folds; use --start anneal or random"
        )
    settings, source = search.settings(engine, solving, solver), Source.open(data.data)
    table, columns = source.read(data.header), source.with_default_label(data.columns)
    scores: list[Accuracy] = []
    with Interruption().listening(), progress(COMPILING) as show:

        def watch(training: Training) -> None:
            show(
                (len(scores) + training.outcome.fraction) / folds,
                f"fold {len(scores) + 1} of {folds}",
            )

        for kept, held in encoded_folds(table, columns, folds, settings.seed):
            network = train(kept, settings, watcher=watch).network
            scores.append(Accuracy(network.count_correct(held), len(held)))

    total = Accuracy(sum(score.correct for score in scores), len(table))
    percents = [score.percent for score in scores]
    mean, deviation = statistics.mean(percents), statistics.stdev(percents)
    if as_json:
        print(
            json.dumps(
                {
                    "folds": percents,
                    "mean": mean,
                    "deviation": deviation,
                    "interval": total.interval,
                }
            )
        )
        return
    print(f"data: {source.title}, {len(table)} rows; label: column {columns.label_in(table).name}")
    print(*(f"fold {number}: {score}" for number, score in enumerate(scores, 1)), sep="\n")
    print(f"mean of the folds: {mean:.2f}% (standard deviation {deviation:.2f})")
    print(f"held-out accuracy: {describe_interval(total)}")
