"""These are a one-hidden-layer network's weights and activations, in plain NumPy."""

import math
from typing import NamedTuple, TypeVar

import numpy as np

from bnnsolve.arrays import Singles

TANH, LOGISTIC, RELU = range(3)
ZERO, HALF, ONE, TWO = (np.float32(number) for number in (0, 0.5, 1, 2))

Real = TypeVar("Real", np.float32, Singles)


class Layers(NamedTuple):
    """In each matrix, the last line holds the thresholds: the weights from a unit fixed at -1."""

    to_hidden: Singles
    to_output: Singles


def random_layers(inputs: int, hidden: int, outputs: int, rng: np.random.Generator) -> Layers:
    """Return uniform weights that are the smaller, the more of them feed a unit."""

    def matrix(fan_in: int, fan_out: int) -> Singles:
        return (rng.uniform(-1, 1, (fan_in + 1, fan_out)) / math.sqrt(fan_in)).astype(np.float32)

    return Layers(matrix(inputs, hidden), matrix(hidden, outputs))


def elimination_scale(layers: Layers) -> float:
    """Return weight elimination's c, which is 1/N for N weights, thresholds not counted."""
    return 1 / (layers.to_hidden[:-1].size + layers.to_output[:-1].size)


def tanh(x: Real) -> Real:
    """Return tanh to single precision. Unlike the C library's, it vectorises when compiled."""
    # A series gives exp(y) - 1 for a small y, and each squaring doubles y.
    y = np.maximum(-TWO * np.abs(x), np.float32(-20)) * np.float32(1 / 64)
    tail = ONE + y * np.float32(1 / 5) * (
        ONE + y * np.float32(1 / 6) * (ONE + y * np.float32(1 / 7))
    )
    shrunk = y * (
        ONE + y * HALF * (ONE + y * np.float32(1 / 3) * (ONE + y * np.float32(1 / 4) * tail))
    )
    for _ in range(6):
        shrunk = shrunk * (shrunk + TWO)
    return np.copysign(shrunk / (shrunk + TWO), x)  # type: ignore[no-any-return]


def outputs_of(layers: Layers, inputs: Singles, activation: int) -> Singles:
    """Return the output units' values for each row, before any softmax."""
    # Extreme inputs overflow, which the caller sees in the outputs.
    with np.errstate(over="ignore", invalid="ignore"):
        net = inputs @ layers.to_hidden[:-1] - layers.to_hidden[-1]
        if activation == RELU:
            hidden = np.maximum(net, ZERO)
        else:
            hidden = tanh(net) if activation == TANH else HALF + HALF * tanh(HALF * net)
        return np.asarray(hidden @ layers.to_output[:-1] - layers.to_output[-1])
