"""The commands that train."""

import json
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from bnnsolve.cli.interruption import Interruption
from bnnsolve.cli.options import (
    DataOptions,
    RestartOptions,
    RunOptions,
    SearchOptions,
    Solver,
    SolverOptions,
)
from bnnsolve.cli.output import note, say, say_about, tell
from bnnsolve.cli.progress import progress
from bnnsolve.errors import InputError
from bnnsolve.search.settings import Settings

if TYPE_CHECKING:
    from bnnsolve.training.result import Result


def cpsat(
    context: typer.Context,
    data: DataOptions,
    search: SearchOptions,
    solving: SolverOptions,
    restarts: RestartOptions,
    run: RunOptions,
) -> None:
    """Train by annealing, then with CP-SAT. Start with this one.

    \b
    Examples:
      bnnsolve cpsat --time 600
      bnnsolve cpsat --data customers.csv --label plan --holdout 0.2 --time 10
    """
    _train("cpsat", context, data, search, solving, restarts, run)


def maxsat(
    context: typer.Context,
    data: DataOptions,
    search: SearchOptions,
    solving: SolverOptions,
    restarts: RestartOptions,
    run: RunOptions,
    solver: Solver = Settings.solver,
) -> None:
    """Train by annealing, then with weighted MaxSAT.

    \b
    Example:
      bnnsolve maxsat --solver rc2
    """
    _train("maxsat", context, data, search, solving, restarts, run, solver)


def anneal(
    context: typer.Context,
    data: DataOptions,
    search: SearchOptions,
    restarts: RestartOptions,
    run: RunOptions,
) -> None:
    """Train by annealing alone, which suits short runs.

    \b
    Example:
      bnnsolve anneal --data customers.csv --label plan --time 2
    """
    _train("anneal", context, data, search, SolverOptions(), restarts, run)


def _train(
    engine: str,
    context: typer.Context,
    data: DataOptions,
    search: SearchOptions,
    solving: SolverOptions,
    restarts: RestartOptions,
    run: RunOptions,
    solver: str = Settings.solver,
) -> None:
    with Interruption().listening() as interruption:
        from bnnsolve.report import text
        from bnnsolve.runs.best import Entry, update_best
        from bnnsolve.runs.folders import output_folder
        from bnnsolve.runs.recording import stored_model
        from bnnsolve.runs.store import BEST, WEIGHTS, open_model
        from bnnsolve.tables.sources import Source
        from bnnsolve.training.dataset import Dataset

        source, start = Source.open(data.data), None
        settings = search.settings(engine, solving, solver, source.class_weight(data.columns))
        weights = interruption.tidying.enter_context(output_folder(run.out, engine)) / WEIGHTS
        if search.start_file:
            start = (first := open_model(search.start_file, search.per_class)).as_start()
            note(*first.notes)
        dataset = Dataset.read(
            source, data.columns, data.header, run.test, run.holdout, search.seed, start
        )
        say_about(*text.describe_dataset(dataset), aside=run.json)

        from bnnsolve.training.train import train

        command = shlex.join(["bnnsolve", *context.obj])
        try:
            with progress() as show:
                result = train(
                    dataset,
                    settings,
                    spread=restarts.spread,
                    listener=interruption.watching(show),
                    stop=interruption.stop,
                    checkpoint=_saver(weights, command),
                )
            stored = stored_model(result, command).write(weights)
            entry = Entry(stored, settings, dataset.ranking(settings.class_weight).score)
            verdict = update_best(run.out, entry, interruption.stop)
        except OSError as error:
            raise _with_what_is_left(error, weights) from None

    if run.json:
        best = {"path": str(run.out / BEST), "holds": verdict.reason}
        best["displaced"] = str(verdict.kept or "")
        print(json.dumps({"path": str(weights), "best": best, **text.as_json(entry.record)}))
    else:
        say(*text.describe_training(result), *text.describe_weights(stored))
        say(*text.describe_verdict(verdict, entry.record, run.out / BEST))
    if result.search.solver_error:
        raise ChildProcessError(result.search.solver_error)
    if not (result.improved or interruption.exit_status):
        raise InputError(
            "the search never improved on its start; it needs more `time`, or else the columns say "
            "nothing about the label"
        )
    raise typer.Exit(interruption.exit_status)


def _saver(weights: Path, command: str) -> Callable[["Result"], None]:
    """Return what saves a checkpoint. It tells of a full disk once, and not every few seconds."""
    from bnnsolve.runs.recording import stored_model

    failing = False

    def save(result: "Result") -> None:
        nonlocal failing
        try:
            stored_model(result, command).write(weights)
        except OSError as error:
            if not failing:
                tell(f"a checkpoint failed ({error.strerror}); the search goes on")
            failing = True
            raise
        failing = False

    return save


def _with_what_is_left(error: OSError, weights: Path) -> OSError:
    cause = f"cannot write {error.filename}: {error.strerror}" if error.filename else str(error)
    left = f"the weights that were saved last are in {weights}"
    return OSError(f"{cause}; {left if weights.exists() else 'no weights were saved'}")
