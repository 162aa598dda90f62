"""How many bytes a cut point takes in the C header, and how to choose one that takes few."""

import math
from collections.abc import Sequence

import numpy as np

SHORT, SINGLE, DOUBLE = 2, 4, 8  # the upper half of a float, a float, and a double


def cut_bytes(cuts: Sequence[float]) -> int:
    """Return the fewest bytes a cut in which all of these can be stored exactly."""
    with np.errstate(over="ignore"):
        singles = np.array(cuts, np.float32)
    if (singles != np.array(cuts, np.float64)).any():
        return DOUBLE
    return SINGLE if (singles.view(np.uint32) & 0xFFFF).any() else SHORT


def storable_cut(low: float, high: float) -> float:
    """Return a cut with `low <= cut < high` that is round in binary, and so takes few bytes.

    It lies in the middle half of the range, unless `low` itself is cheaper to store.
    """
    middle, slack = low / 2 + high / 2, high / 4 - low / 4
    fraction, exponent = math.frexp(middle)
    roundings = (math.ldexp(round(fraction * 2**bits), exponent - bits) for bits in range(1, 54))
    central = next(cut for cut in roundings if abs(cut - middle) <= slack)
    return min((cut for cut in (central, low) if cut < high), key=lambda cut: cut_bytes([cut]))
