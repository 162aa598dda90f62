"""The commands that train."""

import json
import shlex
import statistics
import sys
from dataclasses import replace
from typing import Annotated

import typer

from bnnsolve.cli.options import (
    DataOptions,
    Json,
    RunOptions,
    SearchOptions,
    Solver,
    SolverOptions,
    option,
)
from bnnsolve.cli.progress import COMPILING, Interruption, progress
from bnnsolve.errors import InputError
from bnnsolve.search.settings import ENGINES, Settings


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
