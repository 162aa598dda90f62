"""Test losses, DELVE's normalisation of them, and paired comparisons."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from bnnsolve.arrays import Floats


def row_losses(answers: NDArray[Any], truth: NDArray[Any], classifies: bool) -> Floats:
    """1 for each wrong class, or the squared error."""
    losses: Floats = (answers != truth if classifies else (answers - truth) ** 2).astype(np.float64)
    return losses


def normalised_loss(losses: Floats, truth: NDArray[Any], classifies: bool) -> float:
    """Over the loss of always answering the test set's largest class, or its mean."""
    constant = np.bincount(truth).argmax() if classifies else truth.mean()
    return float(losses.sum() / row_losses(np.asarray(constant), truth, classifies).sum())


class Difference(NamedTuple):
    mean: float
    low: float
    high: float


def paired_difference(losses: Floats, others: Floats, comparisons: int = 1) -> Difference:
    """By how much `others` are worse, with a t interval. All comparisons hold together at 95%."""
    differences = others - losses
    quantile = stats.t.ppf(1 - 0.025 / comparisons, len(differences) - 1)
    radius = float(quantile * differences.std(ddof=1) / math.sqrt(len(differences)))
    mean = float(differences.mean())
    return Difference(mean, mean - radius, mean + radius)
