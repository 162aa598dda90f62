"""The verifier: the contest's rules in plain NumPy. It shares no code with the search."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

NUMBERS_AT_ONCE = 2**20  # inputs or outputs, so that a large network needs little memory


def score_blocks(
    weights: NDArray[np.int8], inputs: NDArray[np.int8], per_class: int
) -> Iterator[NDArray[np.int64]]:
    """For each row and class, the sum of its perceptrons' outputs, with sign(0) = -1."""
    # float32 multiplies far faster than integers do, and is exact up to 2**24 inputs.
    matrix = weights.T.astype(np.float32)
    step = max(1, NUMBERS_AT_ONCE // max(weights.shape))
    for start in range(0, len(inputs), step):
        sums = inputs[start : start + step].astype(np.float32) @ matrix
        outputs = 2 * (sums > 0).astype(np.int8) - 1
        yield outputs.reshape(len(outputs), -1, per_class).sum(axis=2, dtype=np.int64)


def class_scores(
    weights: NDArray[np.int8], inputs: NDArray[np.int8], per_class: int
) -> NDArray[np.int64]:
    return np.concatenate(list(score_blocks(weights, inputs, per_class)))


def predict(
    weights: NDArray[np.int8], inputs: NDArray[np.int8], per_class: int
) -> NDArray[np.int64]:
    """The class with the highest score. A tie goes to the lowest class."""
    blocks = score_blocks(weights, inputs, per_class)
    return np.concatenate([scores.argmax(axis=1) for scores in blocks])


def confusion_matrix(
    weights: NDArray[np.int8], inputs: NDArray[np.int8], labels: NDArray[np.int64], per_class: int
) -> NDArray[np.int64]:
    """Row counts by true label (down) and predicted label (across)."""
    classes = len(weights) // per_class
    matrix = np.zeros((classes, classes), dtype=np.int64)
    np.add.at(matrix, (labels, predict(weights, inputs, per_class)), 1)
    return matrix
