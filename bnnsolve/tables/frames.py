"""Tables of data in memory: arrays, sparse matrices, and pandas, polars and Arrow frames."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from bnnsolve.errors import InputError
from bnnsolve.tables import images, limits
from bnnsolve.tables.table import Column, Table, check_names, text_columns


def table_of(X: Any, y: Any = None, label: str = "label", source: str = "X") -> Table:
    """Return the table of an array, a sparse matrix or a data frame, with `y` as a last column.

    An array of three dimensions holds images. Only a frame's columns have names.
    """
    frame = hasattr(X, "columns")
    named = hasattr(X, "schema") or (frame and all(isinstance(name, str) for name in X.columns))
    if not frame and not hasattr(X, "tocsc"):
        # As text, a list's numbers and missing cells would lose what they are.
        array = np.asarray(X)
        X = np.asarray(X, object) if array.dtype.kind == "U" and array is not X else array
    labels = None if y is None else Column.of(label, np.asarray(y).ravel())
    if len(X.shape) == 3:
        return images.image_table(source, X, labels)
    if len(X.shape) != 2:
        raise InputError(f"{source}: expected rows of inputs, but found the shape {X.shape}")
    limits.check_table(source, *X.shape)
    columns = _columns(X) if X.shape[0] else []
    if labels is not None:
        if len(labels.codes) != X.shape[0]:
            raise InputError(
                f"{source}: {X.shape[0]} rows of inputs but {len(labels.codes)} labels"
            )
        columns.append(labels)
    if not named:
        columns = [replace(column, name=str(place)) for place, column in enumerate(columns)]
    check_names(source, [column.name for column in columns])
    return Table.of(source, columns, named)


def _columns(X: Any) -> list[Column]:
    if hasattr(X, "iloc"):
        return [
            Column.of(str(name), series.to_numpy(), series.dtype.name == "category")
            for name, series in X.items()
        ]
    if hasattr(X, "columns"):
        table = X.to_arrow() if hasattr(X, "to_arrow") else X
        return [*map(_arrow_column, table.column_names, table.columns)]
    if hasattr(X, "tocsc"):
        # One column at a time is made dense.
        matrix = X.tocsc()
        return [Column.of(str(i), matrix[:, [i]].toarray().ravel()) for i in range(X.shape[1])]
    return [Column.of(str(position), values) for position, values in enumerate(X.T)]


def _arrow_column(name: str, array: pa.ChunkedArray) -> Column:
    if pa.types.is_dictionary(array.type):
        return replace(_arrow_column(name, array.cast(array.type.value_type)), declared="category")
    texts = (pa.types.is_string, pa.types.is_large_string, pa.types.is_string_view)
    # NumPy has no missing integer, and a float would round a long code.
    if any(is_text(array.type) for is_text in texts) or (
        pa.types.is_integer(array.type) and array.null_count
    ):
        cells = array.cast(pa.large_string()).fill_null("")
        return text_columns({name: cells}, comma_separated=True)[0][0]
    if pa.types.is_time64(array.type):
        array = array.cast(pa.time64("us"), safe=False)  # Python's times have no nanoseconds.
    return Column.of(name, array.to_numpy())
