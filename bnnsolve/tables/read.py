"""One entry point for every kind of table: delimited text, ARFF, .npz and arrays in memory."""

import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnsolve.errors import InputError
from bnnsolve.printing import printable
from bnnsolve.tables import images, limits
from bnnsolve.tables.delimited import read_delimited
from bnnsolve.tables.layout import Familiar
from bnnsolve.tables.table import Column, Table
from bnnsolve.tables.text import read_pieces

INPUT_ARRAYS = ("x", "x_train", "data", "features", "inputs", "images", "arr_0")
LABEL_ARRAYS = ("y", "y_train", "target", "labels", "label", "arr_1")


def read_table(path: Path, header: bool | None = None, familiar: Familiar | None = None) -> Table:
    if images.is_idx(path):
        return images.read_idx(path)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix == ".npz":
        return _read_npz(path)
    if suffix == ".arff":
        return _read_arff(path)
    return read_delimited(path, header, familiar)


def table_of(X: Any, y: Any = None, label: str = "label") -> Table:
    """Return the table of an array, a sparse matrix or a data frame, with `y` as a last column."""
    named = hasattr(X, "columns")
    if hasattr(X, "toarray"):
        X = X.toarray()
    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if not named and np.ndim(X) == 3:
        labels = None if y is None else Column.of(label, np.asarray(y))
        return images.image_table("X", np.asarray(X), labels)
    columns = frame_columns(X) if named else array_columns(np.asarray(X))
    if y is not None:
        columns.append(Column.of(label if named else str(len(columns)), np.asarray(y)))
    return Table.of("X", columns, named)


def array_columns(matrix: NDArray[Any], source: str = "X") -> list[Column]:
    limits.check_table(source, *matrix.shape)
    return [Column.of(str(position), values) for position, values in enumerate(matrix.T)]


def frame_columns(frame: Any) -> list[Column]:
    """The columns of a pandas data frame."""
    limits.check_table("X", *frame.shape)
    columns = []
    for name, series in frame.items():
        if series.dtype.kind in "biuf":
            values = series.to_numpy(dtype=np.float64, na_value=np.nan)
        elif series.dtype.kind in "mM":
            seconds = series.to_numpy(dtype=f"{series.dtype.kind}8[s]").astype(np.int64)
            values = np.where(series.isna(), np.nan, seconds)
        else:
            values = series.astype(object).where(series.notna(), None).to_numpy()
        columns.append(Column.of(str(name), values, categorical=series.dtype.name == "category"))
    return columns


def _read_arff(path: Path) -> Table:
    import arff

    text = b"".join(read_pieces(path, limits.MOST_ARFF_BYTES)).decode()
    # Sparse rows are short, however many cells they stand for.
    width = len(re.findall("(?i)@attribute", text))
    limits.check_arff(path, (text.count("\n") - width) * width)
    # The library has no date type.
    text = re.sub(r"(?im)^(@attribute\s+('.*?'|\S+)\s+)date\b.*$", r"\1string", text)
    try:
        content = arff.loads(text)
    except arff.ArffException as error:
        # The library's own message fails to print if the faulty value holds a %.
        raise InputError(
            f"{path}, line {error.line}: not valid ARFF ({type(error).__name__})"
        ) from None
    except Exception as error:  # on damaged text, the library fails in many more ways
        raise InputError(f"{path}: not valid ARFF ({_first_line(error)})") from None
    attributes = content["attributes"]
    matrix = np.array(content["data"], dtype=object).reshape(-1, len(attributes))
    columns = [
        Column.of(name, values, categorical=isinstance(kind, list))
        for (name, kind), values in zip(attributes, matrix.T, strict=True)
    ]
    return Table.of(str(path), columns, named=True)


def _read_npz(path: Path) -> Table:
    """The inputs, flattened to one row each, and then the labels as the last column."""
    arrays = _load_arrays(path)
    inputs = next((arrays[name] for name in INPUT_ARRAYS if name in arrays), None)
    labels = next((arrays[name] for name in LABEL_ARRAYS if name in arrays), None)
    if inputs is None or not inputs.ndim or not inputs.size or (labels is None and len(arrays) > 1):
        found = ", ".join(map(printable, arrays)) or "nothing"
        raise InputError(f"{path}: expected rows in an array X and labels in y, but found {found}")
    if inputs.ndim == 3:
        label = None if labels is None else Column.of("label", labels.ravel())
        return images.image_table(str(path), inputs, label)
    columns = array_columns(inputs.reshape(len(inputs), -1), str(path))
    if labels is not None:
        if labels.size != len(inputs):
            raise InputError(f"{path}: {len(inputs)} rows of inputs but {labels.size} labels")
        columns.append(Column.of(str(len(columns)), labels.ravel()))
    return Table.of(str(path), columns, named=False)


def _load_arrays(path: Path) -> dict[str, NDArray[Any]]:
    with path.open("rb") as file:
        try:
            members = zipfile.ZipFile(file).infolist()
            limits.check_bytes(path, sum(member.file_size for member in members))
            archive = np.lib.npyio.NpzFile(file)
            return {name.lower(): np.asarray(archive[name]) for name in archive.files}
        except InputError:
            raise
        except Exception as error:  # zipfile, zlib and NumPy each have several for damaged bytes
            raise InputError(
                f"{path}: not an .npz file of plain arrays ({_first_line(error)})"
            ) from None


def _first_line(error: Exception) -> str:
    return printable(str(error).partition("\n")[0][:200] or type(error).__name__)
