"""The verifier: the contest's rules in plain NumPy. It shares no code with the search."""

import numpy as np
from numpy.typing import NDArray

ROWS_AT_ONCE = 4096


def class_scores(
    weights: NDArray[np.int8], inputs: NDArray[np.int8], per_class: int
) -> NDArray[np.int64]:
    """For each row and class, the sum of its perceptrons' outputs, with sign(0) = -1."""
    # float32 multiplies far faster than integers do, and is exact up to 2**24 inputs.
    matrix = weights.T.astype(np.float32)
    scores = np.empty((len(inputs), len(weights) // per_class), dtype=np.int64)
    for start in range(0, len(inputs), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        outputs = np.where(inputs[rows].astype(np.float32) @ matrix > 0, 1, -1)
        scores[rows] = outputs.reshape(len(outputs), -1, per_class).sum(axis=2)
    return scores


def predict(
    weights: NDArray[np.int8], inputs: NDArray[np.int8], per_class: int
) -> NDArray[np.int64]:
    """The class with the highest score. A tie goes to the lowest class."""
    classes: NDArray[np.int64] = class_scores(weights, inputs, per_class).argmax(axis=1)
    return classes


def confusion_matrix(
    weights: NDArray[np.int8], inputs: NDArray[np.int8], labels: NDArray[np.int64], per_class: int
) -> NDArray[np.int64]:
    """Row counts by true label (down) and predicted label (across)."""
    classes = len(weights) // per_class
    matrix = np.zeros((classes, classes), dtype=np.int64)
    np.add.at(matrix, (labels, predict(weights, inputs, per_class)), 1)
    return matrix
