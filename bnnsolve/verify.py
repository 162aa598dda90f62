"""The verifier: a network's rules in plain NumPy. It shares no code with the search."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

NUMBERS_AT_ONCE = 2**18  # inputs or outputs, so that a block stays in the processor's cache


class Weighted(Protocol):
    """The verifier needs only these parts of a network."""

    @property
    def architecture(self) -> Any:
        """Return the numbers of `classes` and of perceptrons `per_class`."""

    @property
    def weights(self) -> NDArray[np.int8]:
        """Return a line of weights for each perceptron, class by class."""

    @property
    def thresholds(self) -> NDArray[np.int64] | None:
        """Return a sparse network's thresholds, or None for a binary network."""


def vote_blocks(network: Weighted, inputs: NDArray[np.int8]) -> Iterator[NDArray[np.int64]]:
    """Count the perceptrons that fire for each row and class, a block of rows at a time."""
    # float32 multiplies far faster than integers do, and is exact up to 2**24 inputs.
    matrix = network.weights.astype(np.float32)
    thresholds = None if network.thresholds is None else network.thresholds.astype(np.float32)
    step = max(256, NUMBERS_AT_ONCE // max(matrix.shape))
    shape = network.architecture.classes, network.architecture.per_class, -1
    for start in range(0, len(inputs), step):
        block = inputs[start : start + step]
        if thresholds is None:
            fired = matrix @ block.astype(np.float32).T > 0
        else:
            fired = matrix @ (block > 0).astype(np.float32).T >= thresholds[:, None]
        yield fired.reshape(shape).sum(axis=1, dtype=np.int16).T.astype(np.int64)


def predict(network: Weighted, inputs: NDArray[np.int8]) -> NDArray[np.int64]:
    """Return the class with the most votes for each row. A tie goes to the lowest class."""
    return np.concatenate([votes.argmax(axis=1) for votes in vote_blocks(network, inputs)])


def confusion_matrix(
    network: Weighted, inputs: NDArray[np.int8], labels: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Count the rows by their true class (down) and their predicted class (across)."""
    classes = network.architecture.classes
    cells = labels * classes + predict(network, inputs)
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)
