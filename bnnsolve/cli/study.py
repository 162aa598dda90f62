"""The study command."""

import json
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from bnnsolve.cli.interruption import Interruption
from bnnsolve.cli.options import DataOptions, Json, Seed, Test, Workers, option
from bnnsolve.cli.output import say
from bnnsolve.cli.progress import progress
from bnnsolve.cli.spreading import Scheduler
from bnnsolve.study.settings import ACTIVATIONS, OUTPUTS, TASKS
from bnnsolve.study.settings import StudySettings as Defaults


def count(text: str) -> Any:
    return option("N", text, min=1)


@dataclass(frozen=True)
class StudyOptions:
    task: Annotated[str | None, option("|".join(TASKS), "[default: from the target]")] = None
    train_size: Annotated[int | None, count("Train on this many rows only.")] = None
    test_size: Annotated[float, option("FRACTION", "Of the rows, if there is no test file.")] = (
        Defaults.test_size
    )
    hidden: Annotated[int, count("Hidden units.")] = Defaults.hidden
    activation: Annotated[str, option("|".join(ACTIVATIONS), "Of the hidden units.")] = (
        Defaults.activation
    )
    output: Annotated[str | None, option("|".join(OUTPUTS), "[default: from the task]")] = None
    batch: Annotated[int, count("Rows in a mini-batch.")] = Defaults.batch
    rate: Annotated[float | None, option("RATE", "Per example. [default: 0.01 or less]")] = None
    momentum: Annotated[float, option("FRACTION", "Of the last step.")] = Defaults.momentum
    patience: Annotated[int, count("The fewest epochs to wait on a plateau.")] = Defaults.patience
    restarts: Annotated[int, count("For each network.")] = Defaults.restarts
    runs: Annotated[int, count("For each value of lambda.")] = Defaults.runs
    folds: Annotated[str | None, option("K|loo", "Choose lambda by k-fold or leave-one-out.")] = (
        None
    )
    binary_rounds: Annotated[int, count("Of annealing, for the binary network.")] = (
        Defaults.binary_rounds
    )
    seed: Seed = Defaults.seed
    workers: Workers = None

    def settings(self) -> Defaults:
        given: dict[str, Any] = vars(self) | {
            "folds": int(self.folds) if self.folds and self.folds.isdecimal() else self.folds
        }
        return Defaults(**{name: value for name, value in given.items() if value is not None})


def study(
    context: typer.Context,
    data: DataOptions,
    options: StudyOptions,
    test: Test = None,
    scheduler: Scheduler = None,
    out: Annotated[
        Path | None, option("DIR", "For the report. [default: a new folder in results]")
    ] = None,
    as_json: Json = False,
) -> None:
    """Run the backpropagation and regularisation study, and write its report."""
    with Interruption().listening() as interruption:
        from bnnsolve.report.text import describe_data
        from bnnsolve.runs.folders import output_folder
        from bnnsolve.study import prose
        from bnnsolve.study.conduct import conduct
        from bnnsolve.study.dataset import StudyData
        from bnnsolve.study.report import results, write_study
        from bnnsolve.tables.datasets import SAMPLE
        from bnnsolve.tables.sources import Source

        settings, source = options.settings(), Source.open(data.data or SAMPLE)
        folder = output_folder(out) if out else output_folder(Path("results"), "study")
        out = interruption.tidying.enter_context(folder)
        rows = StudyData.prepare(source, data.columns, data.header, test, settings)
        opening = describe_data(source, rows.table, rows.training.encoder)
        say(*opening, aside=as_json)
        with progress() as show:
            finished = conduct(rows, settings, scheduler, show)
            write_study(finished, out, shlex.join(["bnnsolve", *context.obj]))
    if as_json:
        print(json.dumps(results(finished)))
        return
    for name, *values in prose.results_table(finished):
        print(
            f"{name:22}",
            *(
                f"{value:>{width}}"
                for value, width in zip(values, (8, 11, 11, 16, 13), strict=True)
            ),
        )
    print("* chosen by validation error", prose.verdict(finished), sep="\n")
    if not prose.overfits(finished):
        print(prose.on_no_regularisation(finished))
    say(f"report: {out / 'report.pdf'}")
