"""How large the data may be. Each limit is checked before the memory is taken."""

from pathlib import Path

from bnnsolve.errors import InputError

MOST_BYTES = 2 * 10**9  # Of a file, unpacked.
MOST_ARFF_BYTES = 200 * 10**6  # Each of its cells becomes a Python object on the way.
MOST_ARFF_CELLS = 10**8
MOST_ROW_BYTES = 10**7
MOST_ROWS = 10**7
MOST_COLUMNS = 200_000
MOST_CELLS = 10**9
MOST_INPUTS = MOST_COLUMNS  # After encoding, since a weights file has a column for each
MOST_ENCODED_BYTES = 4 * 10**9
MOST_CLASSES = 5000  # The search holds labels in 16 bits, and the confusion matrix is square.

FEWER_COLUMNS = "leave columns out with `drop` or `keep`"
SMALLER_FILE = "use a sample of the rows, or split the file"


def check_bytes(path: Path, size: int, most: int | None = None) -> None:
    """Refuse a file that is too large when unpacked."""
    most = most or MOST_BYTES
    if size > most:
        raise InputError(
            f"{path}: {size / 1e6:,.0f} MB or more when unpacked, but the limit is "
            f"{most / 1e6:,.0f} MB; {SMALLER_FILE}"
        )


def check_table(source: str | Path, rows: int, columns: int = 1) -> None:
    """Refuse a table of too many rows, columns or cells."""
    _check(source, rows, MOST_ROWS, "rows or more", SMALLER_FILE)
    _check(source, columns, MOST_COLUMNS, "columns", "each example needs a row of its own")
    _check(source, rows * columns, MOST_CELLS, "cells", SMALLER_FILE)


def check_arff(path: Path, cells: int) -> None:
    """Refuse an ARFF file that stands for too many cells, however sparse its rows."""
    _check(path, cells, MOST_ARFF_CELLS, "cells", "save it as CSV or .npz, or " + SMALLER_FILE)


def check_encoding(source: str, rows: int, inputs: int, bytes_each: int) -> None:
    """Refuse rows that would be too wide or too large once they are encoded."""
    _check(source, inputs, MOST_INPUTS, "inputs after encoding", FEWER_COLUMNS)
    if (size := rows * inputs * bytes_each) > MOST_ENCODED_BYTES:
        raise InputError(
            f"{source}: {rows:,} rows of {inputs:,} encoded inputs take {size / 1e9:,.1f} GB, but "
            f"the limit is {MOST_ENCODED_BYTES / 1e9:g} GB; use fewer rows, or {FEWER_COLUMNS}"
        )


def check_classes(source: str | Path, classes: int, remedy: str) -> None:
    """Refuse too many classes."""
    _check(source, classes, MOST_CLASSES, "classes", remedy)


def _check(source: str | Path, count: int, most: int, what: str, remedy: str) -> None:
    if count > most:
        raise InputError(f"{source}: {count:,} {what}, but the limit is {most:,}; {remedy}")
