"""The C header for `segment`: on a simulated ATmega328P, and on this machine beside the release."""

import os
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks import boards
from benchmarks.store import Figures, Section, Store, find_file
from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.fitting import Columns
from bnnsolve.export.c_header import c_header
from bnnsolve.export.size import size_in_bytes
from bnnsolve.search.settings import Settings
from bnnsolve.tables.frames import table_of
from bnnsolve.tables.read import read_table
from bnnsolve.tables.splits import class_strata, k_folds
from bnnsolve.tables.table import Table
from bnnsolve.training.dataset import Dataset
from bnnsolve.training.train import train

FOLDS = 4
SECONDS = 10


def numbers_of(table: Table, names: list[str]) -> NDArray[np.float64]:
    """Return these columns side by side."""
    columns = [table.columns[table.find(name)] for name in names]
    return np.column_stack([column.numbers[column.codes] for column in columns])


def inputs_of(table: Table, encoder: Encoder) -> NDArray[np.float64]:
    """Return the array `numbers` for each row."""
    return numbers_of(table, [feature.name for feature in encoder.features])


@cache
def released_header() -> str | None:
    """Train and export with the release. Its speed does not depend on the weights."""
    if "BNNSOLVE_RELEASE" not in os.environ:
        return None
    release = [os.environ["BNNSOLVE_RELEASE"], "-I", "-m", "bnnsolve"]
    training = [
        "anneal",
        "--rounds",
        "1",
        "--label",
        "-1",
        "--data",
        find_file("segment.arff").resolve(),
    ]
    with tempfile.TemporaryDirectory() as folder:
        for command in (
            training,
            ["export", "results/best.txt", "--format", "c-header", "--output", "bnn.h"],
        ):
            subprocess.run([*release, *command], cwd=folder, check=True, capture_output=True)
        return Path(folder, "bnn.h").read_text("utf-8")


def measure_fold(fold: int, settings: Settings) -> Figures:
    """Train on the other folds, and run this one through the header."""
    table = read_table(find_file("segment.arff"))
    strata = class_strata(table, table.columns[-1])
    kept, held = map(table.take, k_folds(strata, np.arange(len(table)), FOLDS, seed=0)[fold])
    model = train(Dataset(kept, Columns(table.names[-1])), settings).model
    header, numbers = c_header(model), inputs_of(held, model.encoder)

    board = boards.answers(header, numbers.astype(np.float32), compiler=boards.AVR)
    as_floats = table_of(numbers_of(held, held.names[:-1]).astype(np.float32).astype(np.float64))
    expected = model.network.classify(model.encoder.signs(as_floats))
    old = released_header()
    return boards.footprint(header) | {
        "accuracy": 100 * float(np.mean(board.classes == model.encoder.targets(held))),
        "differing": int(np.count_nonzero(board.classes != expected)),
        "tables": size_in_bytes(model),
        "milliseconds": float(board.milliseconds.max()),
        "nanoseconds": boards.nanoseconds(header, numbers),
        "release": old and boards.nanoseconds(old, numbers),
    }


def measure(store: Store, max_bytes: int | None) -> None:
    """Measure every fold with one limit on the size."""
    settings = Settings("cpsat", time=2 if store.quick else SECONDS, max_bytes=max_bytes)
    for fold in range(1 if store.quick else FOLDS):
        store.measure(partial(measure_fold, fold, settings), max_bytes=max_bytes, fold=fold)


PARTS = {"kilobyte": partial(measure, max_bytes=1024), "default": partial(measure, max_bytes=None)}


def sections(store: Store) -> Iterator[Section]:
    """Report the board, and then this machine."""
    cases = {
        "`--max-bytes 1024`": store.find(max_bytes=1024),
        "Defaults": store.find(max_bytes=None),
    }
    cases = {name: folds for name, folds in cases.items() if folds}

    def mean(folds: list[Figures], key: str, form: str) -> str:
        values = [fold[key] for fold in folds]
        return "" if None in values else format(statistics.mean(values), form)

    def most(folds: list[Figures], key: str, form: str = ",") -> str:
        return format(max(fold[key] for fold in folds), form)

    yield Section(
        "Does a model run on an Arduino Uno?",
        f"`cpsat --time {SECONDS}` on {FOLDS} folds of `segment`. Each held-out row goes through "
        "`bnn_predict_float`, built with `avr-gcc -Os` and run in simavr as an ATmega328P at "
        f"{boards.MEGAHERTZ} MHz. Accuracy is the mean, and the rest is the worst fold or row. "
        "Flash and static RAM are those of a whole program, whose RAM is its row of floats.",
        [
            [
                "Options",
                "Accuracy %",
                "Tables, B",
                "Flash, B",
                "Static RAM, B",
                "Stack, B",
                "ms",
                "Rows unlike `predict`",
            ],
            *(
                [
                    name,
                    mean(folds, "accuracy", ".2f"),
                    *(most(folds, key) for key in ("tables", "flash", "ram", "stack")),
                    most(folds, "milliseconds", ".2f"),
                    most(folds, "differing"),
                ]
                for name, folds in cases.items()
            ),
        ],
    )
    yield Section(
        "How fast is the header on an ordinary processor?",
        "Nanoseconds a row for `bnn_predict` on the same models and rows, built with `gcc -O2`: "
        "the fastest of 100 shuffled passes, and the mean over the folds.",
        [
            ["Options", "This version", "0.2.0 with its defaults"],
            *(
                [name, mean(folds, "nanoseconds", ".0f"), mean(folds, "release", ".0f")]
                for name, folds in cases.items()
            ),
        ],
    )
