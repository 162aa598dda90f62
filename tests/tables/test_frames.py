"""Arrays, frames, sparse matrices and files of the same rows give the same model."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from conftest import write
from scipy import sparse
from table_rows import csv_of

from bnnsolve.encoding.examples import Examples, fingerprint_of
from bnnsolve.encoding.fitting import Columns
from bnnsolve.errors import InputError
from bnnsolve.tables.frames import table_of
from bnnsolve.tables.read import read_table

DRAWN = np.random.default_rng(0).integers(0, 1000, 60).tolist()
NATIVE = {
    "day": [date(2020, 1, 1) + timedelta(n) if n % 9 else None for n in DRAWN],
    "moment": [datetime(2020, 1, 1) + timedelta(hours=n) for n in DRAWN],
    "clock": [time(n % 24, n % 60) for n in DRAWN],
    "wait": [timedelta(minutes=7 * n) for n in DRAWN],
    "price": [Decimal(n) / 4 for n in DRAWN],
    "count": [n if n % 7 else None for n in DRAWN],
    "member": [n % 2 == 0 for n in DRAWN],
    "asked": [[True, False, None][n % 3] for n in DRAWN],
    "country": [["NA", "Köln", None][n % 3] for n in DRAWN],
    "area": [["02134", "90210"][n % 2] for n in DRAWN],
    "y": [n > 500 for n in DRAWN],
}
NATIVE_ROWS = [[*row] for row in zip(*NATIVE.values(), strict=True)]


def parquet(frame):
    frame.write_parquet("t.parquet")
    return read_table(Path("t.parquet"))


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["Read the next sheet"])
    sheet = book.create_sheet("Data")
    for row in [
        ["Customers"],
        [],
        [*NATIVE],
        *NATIVE_ROWS[:9],
        [],
        *NATIVE_ROWS[9:],
        [],
        ["Source: us"],
    ]:
        sheet.append([None, *row])
    book.save("t.xlsx")
    return read_table(Path("t.xlsx"))


def zoned():
    frame = pd.DataFrame(NATIVE).convert_dtypes().astype({"country": "category"})
    frame["moment"] = frame["moment"].dt.tz_localize(UTC).dt.tz_convert("Asia/Kolkata")
    return table_of(frame)


SOURCES = {
    "pandas": lambda: table_of(pd.DataFrame(NATIVE)),
    "pandas with zones and nullable types": zoned,
    "polars": lambda: table_of(pl.DataFrame(NATIVE)),
    "polars with categories": lambda: table_of(
        pl.DataFrame(NATIVE).cast({"country": pl.Categorical})
    ),
    "parquet": lambda: parquet(pl.DataFrame(NATIVE)),
    "workbook": workbook,
    "objects": lambda: table_of(np.array(NATIVE_ROWS, object)).renamed([*NATIVE]),
    "lists": lambda: table_of(NATIVE_ROWS).renamed([*NATIVE]),
}


@pytest.mark.parametrize("source", SOURCES)
def test_native_types_give_the_model_of_their_csv(source):
    saved, table = read_table(write("t.csv", csv_of([NATIVE, *NATIVE_ROWS]))), SOURCES[source]()
    expected, found = (Examples.fit(rows, Columns("y")) for rows in (saved, table))
    types = [feature.type_name for feature in found.encoder.features]
    assert types == [*["date"] * 2, *["time"] * 2, *["number"] * 4, *["category"] * 2]
    assert found.encoder.classes.names == ["False", "True"]
    assert np.array_equal(found.inputs, expected.inputs)
    assert np.array_equal(expected.encoder.signs(table), expected.inputs)
    assert fingerprint_of(table, found.encoder) == fingerprint_of(saved, expected.encoder)


@pytest.mark.parametrize(
    "convert", [sparse.csr_matrix, sparse.coo_array, pd.DataFrame, np.ndarray.tolist]
)
def test_numbers_give_the_model_of_their_file(convert):
    rows = np.random.default_rng(0).integers(0, 3, (50, 4)) * [1, 2.5, 7, 1]
    expected = Examples.fit(read_table(write("t.csv", csv_of(rows))), Columns())
    found = Examples.fit(table_of(convert(rows[:, :3]), rows[:, 3]), Columns())
    assert found.encoder.features == expected.encoder.features
    assert np.array_equal(found.inputs, expected.inputs)


def test_long_integers_keep_their_digits():
    codes = [2**60, 2**60 + 1] * 9
    for frame in (pd.DataFrame({"x": codes}), pl.DataFrame({"x": [*codes[:-1], None]})):
        encoder = Examples.fit(table_of(frame, [0, 1] * 9), Columns("label")).encoder
        assert encoder.features[0].values[-2:] == [*map(str, codes[:2])]


def test_the_index_that_pandas_saves_is_not_the_label():
    pd.DataFrame({"x": DRAWN, "kind": NATIVE["y"]}).sample(frac=0.9).to_parquet("t.parquet")
    encoder = Examples.fit(read_table(Path("t.parquet")), Columns()).encoder
    assert (encoder.label, [*encoder.left_out]) == ("kind", ["__index_level_0__"])


def test_inputs_and_labels_must_be_as_many():
    with pytest.raises(InputError, match="3 rows of inputs but 2 labels"):
        table_of(np.eye(3), [0, 1])
