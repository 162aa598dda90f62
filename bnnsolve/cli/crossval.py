"""The crossval command."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from bnnsolve.cli.interruption import Interruption
from bnnsolve.cli.options import (
    DataOptions,
    Json,
    SearchOptions,
    Solver,
    SolverOptions,
    option,
)
from bnnsolve.cli.output import note, say
from bnnsolve.cli.progress import progress
from bnnsolve.cli.spreading import SpreadOptions
from bnnsolve.errors import InputError
from bnnsolve.search.settings import ENGINES, Settings

if TYPE_CHECKING:
    from collections.abc import Iterator

    from bnnsolve.training.forecast import Forecast

GRACE_SECONDS = 1.5  # after Ctrl-C, for the searches to end their solvers' processes


def crossval(
    data: DataOptions,
    search: SearchOptions,
    solving: SolverOptions,
    spread: SpreadOptions,
    engine: Annotated[str, option("NAME", f"One of {', '.join(ENGINES)}.")] = "anneal",
    solver: Solver = Settings.solver,
    folds: Annotated[int, option("N", "The number of folds; --time is for each.", min=2)] = 5,
    seeds: Annotated[int, option("N", "Repeats, each with the folds dealt anew.", min=1)] = 1,
    as_json: Json = False,
) -> None:
    """Estimate the accuracy on unseen rows by cross-validation. Writes no weights."""
    if search.start_file:
        raise InputError(
            f"{search.start_file} may have seen the folds; use --start anneal or random"
        )
    if solver != Settings.solver and engine != "maxsat":
        note("--solver has no effect without --engine maxsat")
    settings, slots = spread.share(search.settings(engine, solving, solver))
    with Interruption(grace=GRACE_SECONDS).listening() as interruption:
        from bnnsolve.parallel.pool import open_pool
        from bnnsolve.tables.sources import Source
        from bnnsolve.training.crossval import check_folds, cross_validate
        from bnnsolve.training.forecast import Forecast

        source = Source.open(data.data)
        table, columns = source.read(data.header), source.with_defaults(data.columns)
        check_folds(len(table), folds, seeds)
        with progress() as show, open_pool(spread.scheduler, slots, interruption.stop) as pool:

            def report(fraction: float, done: int) -> None:
                interruption.searching = True
                show(fraction, f"{done} of {folds * seeds} folds done")

            scores = cross_validate(table, columns, settings, folds, seeds, pool, report)
    if interruption.exit_status:
        raise typer.Exit(interruption.exit_status)

    forecast = Forecast(scores)
    if as_json:
        print(json.dumps(forecast.to_json()))
        return
    say(f"data: {source.title}, {len(table)} rows; label: column {columns.label_in(table).name}")
    say(*_describe(forecast, settings.seed))


def _describe(forecast: "Forecast", first_seed: int) -> "Iterator[str]":
    from bnnsolve.training.forecast import HIDDEN_SIZES

    if len(forecast.scores) == 1:
        yield from (f"fold {n}: {score}" for n, score in enumerate(forecast.scores[0], 1))
        figure = str(forecast.totals[0])
    else:
        for number, total in enumerate(forecast.totals):
            folds = ", ".join(f"{score.percent:.2f}" for score in forecast.scores[number])
            yield f"seed {first_seed + number}: {total} (folds: {folds})"
        figure = f"{100 * forecast.share:.2f}% over {len(forecast.scores)} seeds"
    yield f"mean of the folds: {forecast.mean:.2f}% (standard deviation {forecast.deviation:.2f})"
    yield "held-out accuracy: {} (95% interval {:.2f}% to {:.2f}%)".format(
        figure, *forecast.interval
    )
    for rows in HIDDEN_SIZES:
        low, high = forecast.hidden_range(rows)
        yield f"on {rows:,} hidden rows, expect {low:.2f}% to {high:.2f}% (19 times in 20)"
