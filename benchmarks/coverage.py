"""python -m benchmarks.coverage: how often the ranges of `crossval` hold, on simulated folds."""

import numpy as np

from bnnsolve.training.forecast import Forecast
from bnnsolve.training.metrics import Accuracy

# Rows, folds, seeds, the networks' mean share of correct rows, and its standard deviation.
SETTINGS = [
    *((12_000, 5, seeds, 0.98, 0.001) for seeds in (1, 5)),
    *((400, 5, seeds, 0.9, spread) for seeds, spread in ((1, 0), (10, 0), (3, 0.03))),
    *((5000, folds, seeds, 0.85, 0.03) for folds, seeds in ((5, 1), (5, 4), (2, 1))),
    (12_000, 5, 1, 0.98, 0.004),
    (2000, 5, 2, 0.997, 0),
    (100, 10, 2, 0.8, 0.02),
    (50_000, 5, 1, 0.998, 0),
]


def coverage(
    rows: int, folds: int, seeds: int, share: float, spread: float, trials: int = 500
) -> list[float]:
    """Of the interval, and of the range for 1,000 hidden rows.

    A row is as hard for every network, so repeats over the same rows tell nothing new of it.
    """
    rng, held = np.random.default_rng(0), []

    def network() -> float:
        return min(1.0, rng.normal(share, spread))

    for _ in range(trials):
        hardness = rng.random(rows)
        deals = [rng.permutation(hardness).reshape(folds, -1) for _ in range(seeds)]
        forecast = Forecast(
            [[Accuracy(int((f < network()).sum()), len(f)) for f in deal] for deal in deals]
        )
        (low, high), (least, most) = forecast.interval, forecast.hidden_range(1000)
        score = rng.binomial(1000, network()) / 10
        held.append((low <= 100 * share <= high, least <= score <= most))
    return np.mean(held, axis=0).tolist()


if __name__ == "__main__":
    for setting in SETTINGS:
        print(setting, "interval {:.1%}, hidden range {:.1%}".format(*coverage(*setting)))
