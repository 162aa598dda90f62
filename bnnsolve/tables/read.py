"""One entry point for every kind of file: delimited text, ARFF, Parquet, .xlsx, .npz and IDX."""

import csv
import io
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bnnsolve.errors import InputError
from bnnsolve.printing import printable
from bnnsolve.tables import images, limits
from bnnsolve.tables.arff import read_arff
from bnnsolve.tables.delimited import parse_delimited, read_delimited
from bnnsolve.tables.frames import table_of
from bnnsolve.tables.layout import ParseHints
from bnnsolve.tables.table import Table

INPUT_ARRAYS = ("x", "x_train", "data", "features", "inputs", "images", "arr_0")
LABEL_ARRAYS = ("y", "y_train", "target", "labels", "label", "arr_1")


def read_table(path: Path, header: bool | None = None, hints: ParseHints | None = None) -> Table:
    """Read a file in the format that its name says. Any other name is delimited text."""
    if images.is_idx(path):
        return images.read_idx(path)
    hints = hints or ParseHints()
    match Path(path.name.lower().removesuffix(".gz")).suffix:
        case ".arff":
            return read_arff(path, hints)
        case ".npz":
            return _read_npz(path)
        case ".parquet" | ".pq":
            return _read_parquet(path)
        case ".xlsx" | ".xlsm":
            return _read_workbook(path, header, hints)
    return read_delimited(path, header, hints)


@contextmanager
def _expecting(path: Path, what: str) -> Iterator[None]:
    """Each library has several exceptions for damaged bytes, and all of them become one line."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = printable(str(error).partition("\n")[0][:200] or type(error).__name__)
        raise InputError(f"{path}: not {what} ({cause})") from None


def _check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        limits.check_bytes(path, sum(member.file_size for member in archive.infolist()))


def _read_npz(path: Path) -> Table:
    with _expecting(path, "an .npz file of plain arrays"), path.open("rb") as file:
        _check_archive(path)
        archive = np.lib.npyio.NpzFile(file)
        arrays = {name.lower(): np.asarray(archive[name]) for name in archive.files}
    inputs = next((arrays[name] for name in INPUT_ARRAYS if name in arrays), None)
    labels = next((arrays[name] for name in LABEL_ARRAYS if name in arrays), None)
    if inputs is None or not inputs.ndim or not inputs.size or (labels is None and len(arrays) > 1):
        found = ", ".join(map(printable, arrays)) or "nothing"
        raise InputError(f"{path}: expected rows in an array X and labels in y, but found {found}")
    rows = inputs if inputs.ndim == 3 else inputs.reshape(len(inputs), -1)
    return table_of(rows, labels, source=str(path))


def _read_parquet(path: Path) -> Table:
    from pyarrow.parquet import ParquetFile

    with _expecting(path, "a Parquet file"), ParquetFile(path) as file:
        about = file.metadata
        limits.check_table(path, about.num_rows, about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        limits.check_bytes(path, sum(group.total_byte_size for group in groups))
        table = file.read()
        # pandas saves its index last, where the label is expected.
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        order = sorted(range(table.num_columns), key=lambda i: table.field(i).name not in index)
        return table_of(table.select(order), source=str(path))


def _read_workbook(path: Path, header: bool | None, hints: ParseHints) -> Table:
    """Read the first sheet that holds a table, as the CSV that a spreadsheet would save."""
    from openpyxl import load_workbook

    with _expecting(path, "an Excel workbook"), warnings.catch_warnings(action="ignore"):
        _check_archive(path)
        with closing(load_workbook(path, read_only=True, data_only=True)) as workbook:
            chosen: tuple[str, list[list[str]]] = "", []
            for sheet in workbook.worksheets:
                sheet.reset_dimensions()  # Some programs write a wrong size.
                rows = _sheet_rows(path, sheet.iter_rows(values_only=True))
                is_table = sum(sum(map(bool, row)) > 1 for row in rows) > 1
                if is_table or not any(chosen[1]):
                    chosen = sheet.title, rows
                if is_table:
                    break
            several = len(workbook.worksheets) > 1
    title, rows = chosen
    width = max(map(len, rows), default=0)
    margin = min((next(i for i, cell in enumerate(row) if cell) for row in rows if row), default=0)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows((row + [""] * width)[margin:width] if row else [] for row in rows)
    table = parse_delimited(str(path), text.getvalue().encode(), header, hints, ",")
    notes = (f"read the sheet {title!r}",) * several + table.notes
    return replace(table, row_word="row", notes=notes)


def _sheet_rows(path: Path, values: Iterable[tuple[Any, ...]]) -> list[list[str]]:
    rows, width = [], 1
    for cells in values:
        # A break within a cell would shift the numbers of the rows below.
        row = ["" if cell is None else " ".join(str(cell).splitlines()).strip() for cell in cells]
        while row and not row[-1]:
            row.pop()
        rows.append([cell.removesuffix(" 00:00:00") for cell in row])
        limits.check_table(path, len(rows), width := max(width, len(row)))
    return rows
