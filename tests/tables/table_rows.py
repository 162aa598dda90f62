"""Small tables for the tests of reading and encoding."""

import csv
import io

import numpy as np
from conftest import lines_of, people_rows, write

from bnnsolve.encoding.examples import Examples
from bnnsolve.encoding.fitting import Columns
from bnnsolve.tables.read import read_table

HEADER, *BODY = ROWS = people_rows()
CLEAN = lines_of(ROWS, ",")
TRAIN = "anneal --rounds 3 --network binary --label plan --data"


def fitted(text, label="-1", name="t.csv", **choices):
    return Examples.fit(read_table(write(name, text)), Columns(label, **choices))


def edited(column, change, rows=BODY):
    return [
        [change(i, c) if j == column else c for j, c in enumerate(row)]
        for i, row in enumerate(rows)
    ]


def table(body, delimiter=","):
    return lines_of([HEADER, *body], delimiter)


def csv_of(rows, delimiter=","):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows(rows)
    return file.getvalue()


def with_column(cells, name="x", delimiter=",", **choices):
    """Fit an encoder to some cells, beside a column of numbers and a label."""
    noise = np.random.default_rng(0).integers(0, 5, len(cells))
    rows = [[cell, noise[i], "ab"[i % 2]] for i, cell in enumerate(cells)]
    return fitted(csv_of([[name, "z", "y"], *rows], delimiter), **choices).encoder


def new_rows(encoder, cells, delimiter=","):
    """Read new cells for the encoder of `with_column`."""
    text = csv_of([encoder.columns[:2], *([cell, 1] for cell in cells)], delimiter)
    return read_table(write("new.csv", text), None, encoder.hints)


def values_of(encoder, cells, delimiter=","):
    rows = new_rows(encoder, cells, delimiter)
    column = rows.columns[0]
    return encoder.features[0].values(rows, column)[column.codes].tolist()


def cells_of(rows):
    by_column = [[column.spelling(code) for code in column.codes] for column in rows.columns]
    return [list(row) for row in zip(*by_column, strict=True)]
