"""This command runs the study."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from bnnsolve.cli.interruption import Interruption
from bnnsolve.cli.options import (
    NETWORK,
    SEARCH,
    DataOptions,
    Json,
    Scheduler,
    Seed,
    Test,
    Workers,
    option,
)
from bnnsolve.cli.output import say, say_about
from bnnsolve.cli.progress import progress
from bnnsolve.study.settings import ACTIVATIONS, OUTPUTS, TASKS, StudySettings

COLUMN_WIDTHS = 8, 11, 11, 16, 11


def _count(text: str, heading: str = SEARCH) -> Any:
    return option("N", text, heading, min=1)


@dataclass(frozen=True)
class StudyOptions:
    """These options choose the split, the network and its training."""

    task: Annotated[
        str | None, option("|".join(TASKS), "What to learn. [default: from the target]")
    ] = None
    train_size: Annotated[int | None, option("N", "Train on this many rows only.", min=1)] = None
    test_size: Annotated[float, option("FRACTION", "Of the rows, if there is no test file.")] = (
        StudySettings.test_size
    )
    hidden: Annotated[int, _count("Hidden units.", NETWORK)] = StudySettings.hidden
    activation: Annotated[str, option("|".join(ACTIVATIONS), "Of the hidden units.", NETWORK)] = (
        StudySettings.activation
    )
    output: Annotated[
        str | None, option("|".join(OUTPUTS), "The output units. [default: from the task]", NETWORK)
    ] = None
    batch: Annotated[int, _count("Rows in a mini-batch.")] = StudySettings.batch
    rate: Annotated[
        float | None, option("RATE", "The learning rate, per row. [default: 0.01 or less]", SEARCH)
    ] = None
    momentum: Annotated[float, option("FRACTION", "How much of a step carries over.", SEARCH)] = (
        StudySettings.momentum
    )
    patience: Annotated[int, _count("The fewest epochs to wait on a plateau.")] = (
        StudySettings.patience
    )
    restarts: Annotated[int, _count("Restarts for each network.")] = StudySettings.restarts
    runs: Annotated[int, _count("Runs for each value of lambda.")] = StudySettings.runs
    folds: Annotated[
        str | None, option("K|loo", "Choose lambda by k-fold or leave-one-out.", SEARCH)
    ] = None
    binary_rounds: Annotated[
        int | None, _count("Of annealing, for bnnsolve's own network. [default: 12 to 30]")
    ] = None
    seed: Seed = StudySettings.seed
    workers: Workers = None

    def settings(self) -> StudySettings:
        """Return the options as the study takes them."""
        given: dict[str, Any] = vars(self) | {
            "folds": int(self.folds) if self.folds and self.folds.isdecimal() else self.folds
        }
        return StudySettings(**{name: value for name, value in given.items() if value is not None})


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
    """Report on ways to regularise an ordinary network.

    With no --data, it takes a balanced part of the contest's rows.

    \b
    Example:
      bnnsolve study --data customers.csv --label plan --out report
    """
    with Interruption().listening() as interruption:
        from bnnsolve.files import json_bytes
        from bnnsolve.report.text import describe_data
        from bnnsolve.runs.folders import output_folder
        from bnnsolve.study import prose
        from bnnsolve.study.conduct import conduct
        from bnnsolve.study.dataset import StudyData
        from bnnsolve.study.report import results, write_study
        from bnnsolve.tables.datasets import SMALL
        from bnnsolve.tables.sources import Source

        settings, source = options.settings(), Source.open(data.data or SMALL)
        folder = output_folder(out) if out else output_folder(Path("results"), "study")
        out = interruption.tidying.enter_context(folder)
        rows = StudyData.prepare(source, data.columns, data.header, test, settings)
        say_about(*describe_data(source, rows.table, rows.training.encoder), aside=as_json)
        with progress() as listener:
            finished = conduct(rows, settings, scheduler, listener)
            write_study(finished, out, shlex.join(["bnnsolve", *context.obj]))
    if as_json:
        print(json_bytes(results(finished)).decode(), end="")
        return
    for name, *values in prose.results_table(finished):
        say(" ".join([name.ljust(22), *map(str.rjust, values, COLUMN_WIDTHS)]))
    say("* chosen by its mean validation error over the restarts", prose.verdict(finished))
    if not prose.overfits(finished):
        say(f"No overfitting shows; try --hidden {2 * settings.hidden}.")
    say(f"report: {out / 'report.pdf'}")
