"""How well a model labels rows: accuracy with its uncertainty, and the figures for each class."""

import math
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from bnnsolve.arrays import Ints

Z_95 = 1.959964


def wilson(share: float, rows: float, quantile: float = Z_95) -> tuple[float, float]:
    """Return Wilson's 95% interval in percent, which stays sound near 100%."""
    pull = quantile**2 / rows
    centre = (share + pull / 2) / (1 + pull)
    radius = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return 100 * max(0.0, centre - radius), 100 * min(1.0, centre + radius)


class Accuracy(NamedTuple):
    """So many rows are correct, out of so many."""

    correct: float  # a whole number, unless the rows are weighted
    rows: int

    @staticmethod
    def of(matrix: Ints) -> "Accuracy":
        """Count the correct rows of a confusion matrix."""
        return Accuracy(int(matrix.trace()), int(matrix.sum()))

    @property
    def percent(self) -> float:
        """Return the share of correct rows in percent."""
        return 100 * self.correct / self.rows

    @property
    def interval(self) -> tuple[float, float]:
        """Return the 95% interval in percent."""
        return wilson(self.correct / self.rows, self.rows)

    def __str__(self) -> str:
        """Spell the figure as the contest's scorer prints it."""
        return f"{self.correct}/{self.rows} = {round(self.percent, 2)}%"


def mean_recall(matrix: Ints) -> float:
    """Return the balanced accuracy as a share: every class that has rows counts the same."""
    sizes = matrix.sum(axis=1)
    return float(np.mean(matrix.diagonal()[sizes > 0] / sizes[sizes > 0]))


class ClassScores(Struct, frozen=True):
    """One class's figures in percent. A figure is None where it would divide by zero."""

    label: str
    rows: int
    recall: float | None
    precision: float | None


class Scores(Struct, frozen=True):
    """A model's figures on some rows, in percent. Records of format 1 end at `interval`."""

    correct: int
    rows: int
    accuracy: float
    interval: tuple[float, float]
    baseline: float | None = None  # the accuracy of always answering training's commonest class
    balanced_accuracy: float | None = None
    classes: list[ClassScores] = []

    @staticmethod
    def of(matrix: Ints, labels: list[str], commonest: int) -> "Scores":
        """Work out every figure from a confusion matrix, whose true classes run down."""

        def percent(part: int, whole: int) -> float | None:
            return 100 * part / whole if whole else None

        total, sizes = Accuracy.of(matrix), matrix.sum(axis=1).tolist()
        counts = zip(matrix.diagonal().tolist(), sizes, matrix.sum(axis=0).tolist(), strict=True)
        classes = [
            ClassScores(label, rows, percent(hits, rows), percent(hits, answers))
            for label, (hits, rows, answers) in zip(labels, counts, strict=True)
        ]
        baseline, balanced = percent(sizes[commonest], total.rows), 100 * mean_recall(matrix)
        return Scores(
            int(total.correct),
            total.rows,
            total.percent,
            total.interval,
            baseline,
            balanced,
            classes,
        )
