"""Predictions as a CSV file, in which every cell stays text."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from bnnsolve.encoding.encoder import Encoder
from bnnsolve.errors import InputError
from bnnsolve.model import Model
from bnnsolve.printing import as_cell
from bnnsolve.runs.store import BEST, WEIGHTS
from bnnsolve.tables.table import Table

SCORES = ("probabilities", "votes", "none")
NOT_CSV = (".xlsx", ".xls", ".parquet", ".json", ".npz", ".arff", ".gz")
CELLS_AT_ONCE = 2**18


def check_output(output: Path) -> None:
    """Refuse a name that promises another format, or that a model's files have."""
    if output.suffix.lower() in NOT_CSV or output.name in (BEST, WEIGHTS):
        raise InputError(f"{output}: predictions are CSV; choose an `output` that ends in .csv")


def copied_columns(table: Table, encoder: Encoder, chosen: Sequence[str] | None) -> list[int]:
    """Find the chosen columns, or else those that training left out as identifiers."""
    if chosen:
        return table.find_all(chosen)
    found = encoder.match(table)
    wanted = [found.get(name) for name, why in encoder.left_out.items() if "identifier" in why]
    return [at for at, column in enumerate(table.columns) if any(column is w for w in wanted)]


def score_columns(model: Model, table: Table, scores: str) -> dict[str, list[object]]:
    """Return a column of probabilities or votes for each class, under its heading."""
    if scores not in SCORES:
        raise InputError(f"`scores` is one of {', '.join(SCORES)}, not {scores!r}")
    if scores == "none":
        return {}
    inputs, names = model.encoder.signs(table), model.encoder.classes.names
    if scores == "votes":
        word, values = "votes", model.network.votes(inputs).T.tolist()
    else:
        word, values = "probability", model.probabilities(inputs).round(6).T.tolist()
    return {f"{word} {name}": column for name, column in zip(names, values, strict=True)}


def predictions_csv(
    table: Table, copied: Sequence[int], labels: list[str], scores: dict[str, list[object]]
) -> Iterator[str]:
    """Yield the file in pieces: the `copied` columns of the input, the label, and the scores."""
    columns = [table.columns[position] for position in copied]
    headings = [*(column.name for column in columns), "prediction", *scores]
    cells: list[Sequence[object]] = []
    for column in columns:
        distinct = [as_cell(column.spelling(code)) for code in range(len(column.counts))]
        cells.append(np.array(distinct, object)[column.codes].tolist())
    as_text = {label: as_cell(label) for label in dict.fromkeys(labels)}
    cells += [[as_text[label] for label in labels], *scores.values()]

    yield _lines([[*map(as_cell, headings)]])
    step = CELLS_AT_ONCE // len(cells) + 1
    for start in range(0, len(labels), step):
        yield _lines([*zip(*(column[start : start + step] for column in cells), strict=True)])


def _lines(rows: Sequence[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
