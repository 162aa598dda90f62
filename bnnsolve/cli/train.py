"""The commands that train."""

import json
import shlex
import sys
from dataclasses import replace

import typer

from bnnsolve.cli.options import (
    DataOptions,
    RunOptions,
    SearchOptions,
    Solver,
    SolverOptions,
)
from bnnsolve.cli.progress import COMPILING, Interruption, progress
from bnnsolve.search.settings import Settings


def cpsat(
    context: typer.Context,
    data: DataOptions,
    search: SearchOptions,
    solving: SolverOptions,
    run: RunOptions,
) -> None:
    """Train with CP-SAT, after a warm start by annealing."""
    _train(context, data, search, search.settings("cpsat", solving), run)


def maxsat(
    context: typer.Context,
    data: DataOptions,
    search: SearchOptions,
    solving: SolverOptions,
    run: RunOptions,
    solver: Solver = Settings.solver,
) -> None:
    """Train with weighted MaxSAT, after a warm start by annealing."""
    _train(context, data, search, search.settings("maxsat", solving, solver), run)


def anneal(
    context: typer.Context, data: DataOptions, search: SearchOptions, run: RunOptions
) -> None:
    """Train by simulated annealing alone."""
    _train(context, data, search, search.settings("anneal", SolverOptions()), run)


def _train(
    context: typer.Context,
    data: DataOptions,
    search: SearchOptions,
    settings: Settings,
    run: RunOptions,
) -> None:
    with Interruption().listening() as interruption:
        from bnnsolve.cli import summary
        from bnnsolve.data.sources import Source
        from bnnsolve.runs.job import Job

        source = Source.open(data.data)
        job = Job.prepare(
            source, data.columns, data.header, run.test, run.holdout, search.start_file, search.seed
        )
        settings = replace(settings, per_class=job.per_class(search.per_class))
        encoder, rows = job.training.encoder, len(job.training)
        opening = summary.describe_data(source, job.table, encoder)
        print(*opening, sep="\n", file=sys.stderr if run.json else sys.stdout, flush=True)

        from bnnsolve.runs.best import BEST, WEIGHTS, update_best
        from bnnsolve.runs.recording import Recorder, new_run_folder
        from bnnsolve.training import Training, train

        weights = new_run_folder(run.out, settings.engine) / WEIGHTS
        recorder = Recorder(job, weights, shlex.join(["bnnsolve", *context.obj]))
        with progress(COMPILING) as show:

            def watch(training: Training) -> None:
                interruption.searching = True
                latest = training.outcome.history[-1]
                show(
                    training.outcome.fraction,
                    f"{latest.stage}: {summary.describe_snapshot(latest, rows)}",
                )
                if not interruption.stop.is_set():
                    recorder.checkpoint(training)

            start = job.start.weights if job.start else None
            training = train(job.training, settings, start, watch, interruption.stop)
        stored = recorder.finish(training)
        verdict = update_best(run.out, stored)

    assert stored.record
    if run.json:
        record = {key: value for key, value in stored.record.items() if key != "encoder"}
        best = {"path": str(run.out / BEST), "holds": verdict.reason}
        print(json.dumps({"path": str(weights), "best": best, **record}))
    else:
        print(*summary.describe_search(training.outcome, encoder, rows), sep="\n")
        print(*summary.describe_result(stored.record, weights, run.out / BEST, verdict), sep="\n")
    raise typer.Exit(interruption.exit_status)
