"""Conversions between Arrow, NumPy and Python.

Arrow's own `array` and `to_numpy` import pandas wherever it is installed, which takes longer than
verifying the contest's file.
"""

import importlib
from collections.abc import Iterable
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bnnsolve.arrays import Flags

Strings: TypeAlias = pa.LargeStringArray


def compute() -> ModuleType:
    """Return Arrow's functions on arrays, which are slow to import. A file of bits needs none."""
    return importlib.import_module("pyarrow.compute")


def strings(texts: Iterable[str]) -> Strings:
    """Return texts as an Arrow array. A lone surrogate, which no file can hold, is escaped."""
    encoded = [text.encode(errors="backslashreplace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    return Strings.from_buffers(len(encoded), *map(pa.py_buffer, (offsets, b"".join(encoded))))


def to_numpy(array: pa.Array) -> NDArray[Any]:
    """Return a read-only view of an Arrow array of numbers or flags that has no nulls."""
    if pa.types.is_boolean(array.type):
        return to_numpy(array.cast(pa.uint8())).view(bool)
    return np.from_dlpack(array)


def pick(array: Strings, chosen: Flags) -> Strings:
    """Return the texts whose flags are set."""
    bits = pa.py_buffer(np.packbits(chosen, bitorder="little"))
    return array.filter(pa.Array.from_buffers(pa.bool_(), len(chosen), [None, bits]))
