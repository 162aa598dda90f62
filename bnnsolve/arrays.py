"""Names for the kinds of array that pass between modules."""

import numpy as np
from numpy.typing import NDArray

Signs = NDArray[np.int8]  # -1 or +1
Ints = NDArray[np.int64]
Shorts = NDArray[np.int16]
Words = NDArray[np.uint64]  # 64 signs each; a set bit is +1
Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Flags = NDArray[np.bool_]


def to_signs(positive: Flags) -> Signs:
    """Turn true into +1 and false into -1."""
    return positive.astype(np.int8) * np.int8(2) - np.int8(1)
