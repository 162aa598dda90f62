"""The size of a model: the bytes of the constant tables in its C header, names and labels aside."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bnnsolve.arrays import Ints
from bnnsolve.encoding.encoder import Encoder
from bnnsolve.export import packing

if TYPE_CHECKING:
    from bnnsolve.model import Model


def size_in_bytes(model: "Model") -> int:
    """Return the exact size of a network, with the part of its encoder that it uses."""
    _, tables = packing.pack(model.network, model.encoder)
    return sum(map(len, tables.values()))


@dataclass(frozen=True)
class Prices:
    """What the parts of a sparse network cost, in bytes.

    Their sum is a few bytes short, for long gaps between the inputs in use.
    It is too high where an input for "any other value" shares the texts
    of its category. So a search steers by the prices, and ends by checking `size_in_bytes`.
    """

    inputs: Ints  # For each input, if any weight on it is not zero.
    per_class: int = 1
    perceptron: int = 1  # One that can never fire is free.
    weight: int = 1
    table_end: int = 1  # Once, if any weight at all is not zero.


def prices(encoder: Encoder) -> Prices:
    """Return the prices of a sparse network on the inputs of `encoder`."""
    wide = packing.is_wide(encoder.conditions)
    costs = [cost for feature in encoder.features for cost in packing.input_bytes(feature, wide)]
    return Prices(np.array([*costs, *[0] * encoder.constants]))
