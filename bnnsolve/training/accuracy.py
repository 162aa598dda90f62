"""Accuracy with its uncertainty."""

import math
from typing import NamedTuple

Z_95 = 1.959964


def wilson(share: float, rows: float, quantile: float = Z_95) -> tuple[float, float]:
    """Wilson's 95% interval in percent, which stays sound near 100%."""
    pull = quantile**2 / rows
    centre = (share + pull / 2) / (1 + pull)
    radius = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return 100 * max(0.0, centre - radius), 100 * min(1.0, centre + radius)


class Accuracy(NamedTuple):
    correct: int
    rows: int

    @property
    def percent(self) -> float:
        return 100 * self.correct / self.rows

    @property
    def interval(self) -> tuple[float, float]:
        return wilson(self.correct / self.rows, self.rows)

    def __str__(self) -> str:
        """As the contest's scorer prints it."""
        return f"{self.correct}/{self.rows} = {round(self.percent, 2)}%"
