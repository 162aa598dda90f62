"""Compute test losses, DELVE's normalisation of them, and paired comparisons."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from bnnsolve.arrays import Floats
from bnnsolve.study.results import Difference


def row_losses(answers: NDArray[Any], truth: NDArray[Any], classifies: bool) -> Floats:
    """Return 1 for each wrong class, or each row's squared error."""
    losses: Floats = (answers != truth if classifies else (answers - truth) ** 2).astype(np.float64)
    return losses


def normalised_loss(losses: Floats, truth: NDArray[Any], classifies: bool) -> float:
    """Divide the loss by that of always answering the test set's largest class, or its mean."""
    constant = np.bincount(truth).argmax() if classifies else truth.mean()
    return float(losses.sum() / row_losses(np.asarray(constant), truth, classifies).sum())


def paired_difference(losses: Floats, others: Floats, comparisons: int = 1) -> Difference:
    """Say by how much `others` are worse, with a t interval. All comparisons hold at 95%."""
    differences = others - losses
    quantile = stdtrit(len(differences) - 1, 1 - 0.025 / comparisons)
    radius = float(quantile * differences.std(ddof=1) / math.sqrt(len(differences)))
    mean = float(differences.mean())
    return Difference(mean, mean - radius, mean + radius)
