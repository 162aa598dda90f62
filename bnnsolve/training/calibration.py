"""Turn a network's votes into probabilities that agree with its predictions."""

import math
from collections.abc import Callable
from typing import Annotated, Self

import msgspec
import numpy as np

from bnnsolve.arrays import Floats, Ints, Signs
from bnnsolve.network import Architecture, Network

MOST_ROWS, MOST_VOTES = 20_000, 500_000  # More would not move two parameters.
ASSUMED_FLOOR = 0.02
# What is believed before any row is seen: (slope, weight of the class frequencies) has a normal
# distribution with this spread, around (the assumed slope, 0).
SPREAD = np.array([1.0, 0.5])
LEAST_SLOPE = 1e-3
# The predicted class leads by this much at least, which survives rounding to six digits.
LEAST_LEAD = 4e-6


class Calibration(msgspec.Struct, frozen=True):
    """A class's probability is the softmax of `slope * votes + offsets`, with two corrections.

    The share `floor` is spread evenly over the classes, so that nothing is ever certain. And no
    class may be likelier than the predicted one.
    """

    slope: Annotated[float, msgspec.Meta(gt=0, le=1e6)]
    offsets: list[Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]]  # one for each class
    floor: Annotated[float, msgspec.Meta(ge=0, lt=1)]

    @classmethod
    def assumed(cls, architecture: Architecture) -> Self:
        """Return a cautious calibration for a network of which only the shape is known."""
        slope = assumed_slope(architecture.classes)
        return cls(slope, [0.0] * architecture.classes, ASSUMED_FLOOR)

    def probabilities(self, votes: Ints) -> Floats:
        """Return each row's probability of each class. The largest is the predicted class's."""
        shares = softmax(self.slope * votes + np.array(self.offsets))
        shares = (1 - self.floor) * shares + self.floor / len(self.offsets)
        return put_first(shares, votes.argmax(axis=1))


def calibrate(votes: Ints, labels: Ints, weights: Floats | None = None) -> Calibration:
    """Fit a calibration to the votes for rows that the network was not trained on.

    This is logistic regression with two parameters, so that a few dozen rows are enough: the
    worth of a vote, and how much the class frequencies add to what the votes say.
    """
    return _fit(lambda rows: votes[rows], votes.shape[1], labels, weights)


def _fit(
    votes_for: Callable[[Ints], Ints], classes: int, labels: Ints, weights: Floats | None
) -> Calibration:
    """Take the class frequencies from all the rows, and the votes from a sample of them."""
    weights = np.ones(len(labels)) if weights is None else weights
    kept = np.flatnonzero(weights)
    counts = np.bincount(labels, weights / weights[kept].mean(), classes) + 1
    rows = min(len(kept), MOST_ROWS, MOST_VOTES // classes)
    if rows < len(kept):
        kept = np.random.default_rng(0).choice(kept, rows, replace=False)
    votes, labels, weights = votes_for(kept), labels[kept], weights[kept] / weights[kept].mean()
    rarity = np.log(counts / counts.max())
    # As in Platt's scaling, a run of right answers is not taken for certainty.
    floor = 1 / (rows + 2)
    targets = (1 - floor) * (labels[:, None] == np.arange(classes)) + floor / classes
    features = np.stack(np.broadcast_arrays(votes - votes.max(axis=1, keepdims=True), rarity))
    slope, tilt = regress(features, targets, weights, np.array([assumed_slope(classes), 0.0]))
    return Calibration(max(float(slope), LEAST_SLOPE), (tilt * rarity).tolist(), floor)


def calibrate_on_training(
    network: Network, inputs: Signs, labels: Ints, weights: Floats | None = None
) -> Calibration:
    """Fit a cautious calibration to the rows that the network was trained on.

    Those rows flatter it, the more so the more weights it has for each row. So the fitted slope
    is lowered, to half where the weights far outnumber the rows.
    """
    classes = network.architecture.classes
    fitted = _fit(lambda rows: network.votes(inputs[rows]), classes, labels, weights)
    used = int(np.count_nonzero(network.weights))
    doubt = used / (used + len(labels))
    floor = max(fitted.floor, doubt * ASSUMED_FLOOR)
    return Calibration(fitted.slope / (1 + doubt), fitted.offsets, floor)


def assumed_slope(classes: int) -> float:
    """Return the worth of a vote, in log odds, that is on the low side for most tables."""
    return 0.15 + 0.1 * math.log2(classes)


def softmax(scores: Floats) -> Floats:
    """Return each row's scores as shares that add up to 1."""
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def regress(features: Floats, targets: Floats, weights: Floats, believed: Floats) -> Floats:
    """Return the likeliest coefficients of a softmax over features (feature x row x class)."""

    def loss(coefficients: Floats) -> float:
        shares = softmax(np.tensordot(coefficients, features, 1))
        surprise = -(targets * np.log(np.maximum(shares, 1e-300))).sum(axis=1) @ weights
        return float(surprise + (((coefficients - believed) / SPREAD) ** 2).sum() / 2)

    best, least = believed, loss(believed)
    while True:
        shares = softmax(np.tensordot(best, features, 1))
        centred = features - (features * shares).sum(axis=2, keepdims=True)
        gradient = (best - believed) / SPREAD**2 - (centred * targets).sum(axis=2) @ weights
        weighted = centred * shares * weights[:, None]
        curvature = np.diag(SPREAD**-2) + np.einsum("frc,grc->fg", weighted, centred)
        step = np.linalg.solve(curvature, gradient)
        if gradient @ step < 1e-4:
            return best
        # A whole step of Newton's method may overshoot.
        while (tried := loss(best - step)) > least:
            step /= 2
        if tried == least:
            return best
        best, least = best - step, tried


def put_first(shares: Floats, winners: Ints) -> Floats:
    """Return the nearest probabilities in which each row's winner is the likeliest class.

    The winner and the classes that were above it share their probability evenly.
    """
    rows, classes = np.arange(len(shares)), shares.shape[1]
    rivals = shares.copy()
    rivals[rows, winners] = np.inf
    ranked = -np.sort(-rivals, axis=1)
    ranked[:, 0] = shares[rows, winners]
    level = (ranked.cumsum(axis=1) / np.arange(1, classes + 1)).max(axis=1, keepdims=True)
    levelled = np.minimum(rivals, level) * (1 - LEAST_LEAD)
    levelled[rows, winners] += LEAST_LEAD
    return np.asarray(levelled)
