"""The commands that train."""

import json
import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from bnnsolve.cli.interruption import Interruption
from bnnsolve.cli.options import (
    DataOptions,
    RunOptions,
    SearchOptions,
    Solver,
    SolverOptions,
)
from bnnsolve.cli.output import note, say, tell
from bnnsolve.cli.progress import Show, progress
from bnnsolve.cli.spreading import RestartOptions
from bnnsolve.search.settings import Settings

if TYPE_CHECKING:
    from bnnsolve.runs.recording import Recorder
    from bnnsolve.training.restarts import Restarts


def cpsat(
    context: typer.Context,
    data: DataOptions,
    search: SearchOptions,
    solving: SolverOptions,
    spread: RestartOptions,
    run: RunOptions,
) -> None:
    """Train with CP-SAT, after a warm start by annealing."""
    _train(context, data, search, search.settings("cpsat", solving), spread, run)


def maxsat(
    context: typer.Context,
    data: DataOptions,
    search: SearchOptions,
    solving: SolverOptions,
    spread: RestartOptions,
    run: RunOptions,
    solver: Solver = Settings.solver,
) -> None:
    """Train with weighted MaxSAT, after a warm start by annealing."""
    _train(context, data, search, search.settings("maxsat", solving, solver), spread, run)


def anneal(
    context: typer.Context,
    data: DataOptions,
    search: SearchOptions,
    spread: RestartOptions,
    run: RunOptions,
) -> None:
    """Train by simulated annealing alone."""
    _train(context, data, search, search.settings("anneal", SolverOptions()), spread, run)


def _train(
    context: typer.Context,
    data: DataOptions,
    search: SearchOptions,
    settings: Settings,
    spread: RestartOptions,
    run: RunOptions,
) -> None:
    with Interruption().listening() as interruption:
        from bnnsolve.report import text as summary
        from bnnsolve.runs.folders import output_folder
        from bnnsolve.runs.job import Job
        from bnnsolve.tables.sources import Source

        folder = interruption.tidying.enter_context(output_folder(run.out, settings.engine))
        source = Source.open(data.data)
        job = Job.prepare(
            source, data.columns, data.header, run.test, run.holdout, search.start_file, search.seed
        )
        settings = replace(settings, per_class=job.per_class(search.per_class))
        encoder, rows = job.training.encoder, len(job.training)
        opening = summary.describe_data(source, job.table, encoder)
        say(*opening, aside=run.json)
        note(*job.start.notes if job.start else ())

        from bnnsolve.runs.best import BEST, WEIGHTS, update_best
        from bnnsolve.runs.recording import Recorder
        from bnnsolve.training.restarts import Restarts

        weights, slots = folder / WEIGHTS, 1
        if spread.restarts > 1:
            settings, slots = spread.share(settings)
        start = job.start.weights if job.start else None
        restarts = Restarts(job.training, settings, spread.restarts, start)
        recorder = Recorder(job, weights, shlex.join(["bnnsolve", *context.obj]))
        try:
            with progress() as show:
                fault = _search(restarts, spread.scheduler, slots, recorder, interruption, show)
            training, account = restarts.standing()
            stored = recorder.finish(training, account)
            verdict = update_best(run.out, stored, interruption.stop)
        except OSError as error:
            raise _with_what_is_left(error, weights) from None

    assert stored.record
    if run.json:
        best = {"path": str(run.out / BEST), "holds": verdict.reason}
        record = summary.without_encoder(stored.record)
        print(json.dumps({"path": str(weights), "best": best, **record}))
    else:
        if account:
            say(*summary.describe_restarts(account))
        say(*summary.describe_search(training.outcome, encoder, rows))
        say(*summary.describe_result(stored.record, weights, run.out / BEST, verdict))
    if fault:
        raise fault
    raise typer.Exit(interruption.exit_status)


def _search(
    restarts: "Restarts",
    scheduler: str | None,
    slots: int,
    recorder: "Recorder",
    interruption: Interruption,
    show: Show,
) -> ChildProcessError | None:
    """A solver that fails is no reason to give up the weights so far, so its fault is returned."""
    from bnnsolve.report.text import describe_snapshot
    from bnnsolve.runs.checkpoints import Checkpoints
    from bnnsolve.search.result import SearchResult

    stop = interruption.stop
    checkpoints = Checkpoints(lambda: recorder.checkpoint(*restarts.standing()), tell, stop)

    def watch(number: int, outcome: SearchResult) -> None:
        interruption.searching = checkpoints.unsaved = True
        latest = outcome.report.history[-1]
        which = f"restart {number + 1} of {restarts.count}, " if restarts.count > 1 else ""
        state = describe_snapshot(latest, len(restarts.examples))
        show(restarts.fraction, f"{which}{latest.stage}: {state}")

    with checkpoints.running():
        try:
            restarts.run(scheduler, slots, stop, watch)
        except ChildProcessError as fault:
            if not restarts.latest:
                raise
            return fault
    return None


def _with_what_is_left(error: OSError, weights: Path) -> OSError:
    cause = f"cannot write {error.filename}: {error.strerror}" if error.filename else str(error)
    left = f"the weights that were saved last are in {weights}"
    return OSError(f"{cause}; {left if weights.exists() else 'no weights were saved'}")
