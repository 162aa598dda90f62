"""The crossval command."""

import json
from dataclasses import replace
from typing import Annotated

import msgspec
import typer

from bnnsolve.cli.interruption import Interruption
from bnnsolve.cli.options import (
    DataOptions,
    Json,
    SearchOptions,
    Solver,
    SolverOptions,
    SpreadOptions,
    option,
)
from bnnsolve.cli.output import note, say, say_about
from bnnsolve.cli.progress import progress
from bnnsolve.errors import InputError
from bnnsolve.search.settings import ENGINES, Settings

GRACE_SECONDS = 1.5  # after Ctrl-C, for the searches to end their solvers' processes
SECONDS_FOR_A_FOLD = 5.0


def crossval(
    data: DataOptions,
    search: SearchOptions,
    solving: SolverOptions,
    spread: SpreadOptions,
    folds: Annotated[int, option("N", "The number of folds; --time is for each.", min=2)] = 5,
    seeds: Annotated[int, option("N", "Repeats, each with the folds dealt anew.", min=1)] = 1,
    engine: Annotated[str, option("|".join(ENGINES), "What trains each fold.")] = "anneal",
    solver: Solver = Settings.solver,
    as_json: Json = False,
) -> None:
    """Estimate the accuracy on unseen rows by cross-validation.

    \b
    It writes no weights. Example:
      bnnsolve crossval --data customers.csv --label plan
    """
    if search.start_file:
        raise InputError(
            f"{search.start_file} may have seen the folds; use --start anneal or random"
        )
    if solver != Settings.solver and engine != "maxsat":
        note("--solver has no effect without --engine maxsat")
    if search.time is None and search.rounds is None:
        search = replace(search, time=SECONDS_FOR_A_FOLD)
    with Interruption(grace=GRACE_SECONDS).listening() as interruption:
        from bnnsolve.report import text
        from bnnsolve.tables.sources import Source
        from bnnsolve.training.crossval import cross_validate
        from bnnsolve.training.dataset import Dataset

        source = Source.open(data.data)
        settings = search.settings(engine, solving, solver, source.class_weight(data.columns))
        dataset = Dataset.read(source, data.columns, data.header, test=False)
        say_about(*text.describe_dataset(dataset), aside=as_json)
        with progress() as show:
            found = cross_validate(
                dataset.table,
                dataset.columns,
                settings,
                folds,
                seeds,
                spread=spread.spread,
                listener=interruption.watching(show),
                stop=interruption.stop,
            )
    if not found or interruption.exit_status:
        raise typer.Exit(interruption.exit_status)

    forecast, scores = found
    measure = "balanced accuracy" if settings.class_weight else "accuracy"
    if as_json:
        figures = msgspec.to_builtins(scores) | forecast.to_json()
        del figures["correct"]
        print(json.dumps(figures | {"measure": measure, "rows": len(dataset.table)}))
    else:
        say(
            *text.describe_forecast(forecast, measure, settings.seed),
            *text.describe_scores(scores, bool(settings.class_weight)),
        )
