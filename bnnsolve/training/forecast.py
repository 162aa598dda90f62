"""What the scores of repeated folds say about a network's accuracy, and about a hidden set.

Three things vary. The rows at hand are a sample, and scoring them again adds none. A hidden set is
another sample. And two networks that are trained alike differ, which more seeds do average out.
"""

import statistics
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import stats

from bnnsolve.training.metrics import Accuracy, wilson

HIDDEN_SIZES = (1000, 2000)  # the contest's bounds
SPREADS = 32  # equally likely values of the networks' spread


@dataclass(frozen=True)
class Forecast:
    """The scores of all the folds, and the figures that follow from them."""

    scores: list[list[Accuracy]]  # for each seed, its folds, which hold every row once

    @cached_property
    def percents(self) -> list[float]:
        """Return every fold's score, seed by seed."""
        return [score.percent for folds in self.scores for score in folds]

    @property
    def mean(self) -> float:
        """Return the mean of the folds' scores."""
        return statistics.mean(self.percents)

    @property
    def deviation(self) -> float:
        """Return the standard deviation of the folds' scores."""
        return statistics.stdev(self.percents)

    @cached_property
    def totals(self) -> list[Accuracy]:
        """Return each seed's score over all the rows."""
        return [Accuracy(*map(sum, zip(*folds, strict=True))) for folds in self.scores]

    @property
    def rows(self) -> int:
        """Return the number of rows that one seed scores."""
        return self.totals[0].rows

    @cached_property
    def share(self) -> float:
        """Return the share of correct answers over all the rows and seeds."""
        return sum(total.correct for total in self.totals) / (self.rows * len(self.scores))

    @property
    def freedom(self) -> int:
        """Return the degrees of freedom of `fold_variance`."""
        return len(self.percents) - len(self.scores)

    @cached_property
    def fold_variance(self) -> float:
        """Return the variance of the shares of one seed's folds, which have no row in common."""
        return float(
            np.var(np.reshape(self.percents, (len(self.scores), -1)) / 100, 1, ddof=1).mean()
        )

    @cached_property
    def luck(self) -> float:
        """Return the part of that variance which equally good networks would show."""
        of_a_row = self.share * (1 - self.share) * self.rows / (self.rows - 1)
        return of_a_row * statistics.mean(1 / score.rows for score in self.scores[0])

    @property
    def network_variance(self) -> float:
        """Return the rest of that variance, which is between the networks' true shares."""
        return max(0.0, self.fold_variance - self.luck)

    @property
    def interval(self) -> tuple[float, float]:
        """Return Wilson's interval for such networks on new rows, widened by their spread."""
        if not self.network_variance:
            return wilson(self.share, self.rows)
        of_a_row = self.share * (1 - self.share)
        from_networks = self.network_variance / len(self.percents)
        variance = of_a_row / self.rows + from_networks
        freedom = self.freedom * (variance / from_networks) ** 2  # Satterthwaite's
        return wilson(self.share, of_a_row / variance, float(stats.t.ppf(0.975, freedom)))

    def hidden_range(self, rows: int) -> tuple[float, float]:
        """Return a 95% prediction interval for one more network's score on so many new rows.

        The network's true share has a beta distribution, so its score has a beta-binomial one. Few
        folds tell the networks' spread only roughly, so this is averaged over what it may be.
        """
        share = (self.share * self.rows + 0.5) / (self.rows + 1)  # Jeffreys' prior
        levels = (np.arange(SPREADS)[:, None] + 0.5) / SPREADS
        fold_variances = self.fold_variance * self.freedom / stats.chi2.ppf(levels, self.freedom)
        from_networks = np.maximum(0, fold_variances - self.luck) * (1 + 1 / len(self.percents))
        # The number of rows that would leave as much doubt.
        worth = 1 / (1 / (self.rows + 1) + from_networks / (share * (1 - share)))
        chances = stats.betabinom.pmf(np.arange(rows + 1), rows, worth * share, worth * (1 - share))
        low, high = np.searchsorted(chances.mean(axis=0).cumsum(), (0.025, 0.975))
        return 100 * int(low) / rows, 100 * int(high) / rows

    def to_json(self) -> dict[str, Any]:
        """Return the figures as `crossval` prints them in JSON."""
        return {
            "folds": self.percents,
            "mean": self.mean,
            "deviation": self.deviation,
            "interval": self.interval,
            "seeds": [total.percent for total in self.totals],
            "network_deviation": 100 * self.network_variance**0.5,
            "hidden": [{"rows": rows, "range": self.hidden_range(rows)} for rows in HIDDEN_SIZES],
        }
