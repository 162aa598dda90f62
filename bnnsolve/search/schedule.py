"""Defaults and sizes that follow from the data and the budget. No data set is a special case.

They rest on nominal speeds, not measured ones, so that counted runs repeat.
"""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from bnnsolve.search.budget import SECONDS_PER_ROUND
from bnnsolve.search.nearest import seconds_to_find
from bnnsolve.search.objective import FAR
from bnnsolve.search.packed import Rows
from bnnsolve.search.settings import DEFAULT_PER_CLASS, Settings
from bnnsolve.search.stakes import classes_read

SOLVER_SHARE, SHORT_SOLVER_SHARE = 0.1, 0.2  # of the time; annealing gains more in a second
SHORT_RUN = 10.0  # seconds
FIRST_CYCLE, CYCLE_GROWTH = 3.0, 8  # in seconds, and from one cycle to the next
# Rows in a batch, over the root of the sweeps of one row that the time allows.
BATCH_FACTORS = {"binary": 40, "sparse": 12}
FEWEST_SWEEPS = 60  # that the time allows over the largest batch
FIRST_SHARE = 0.2  # of the last batch's rows, in the first
FEWEST_PER_CLASS = 10  # rows in the largest batch
ROOM_PER_CLASS = 6  # rows that the largest batch has room for, however large the network
MOST_ROWS = 600_000  # in a batch
MOST_COPIES = 400  # of one row, in one batch
MOST_OUTPUTS = 100_000_000  # rows times perceptrons, in one batch
MOST_WORDS = 4_000_000  # of a batch, at 8 bytes each

NOISE_ON_WARPS = 0.02
BLEND = 0.3
LONGEST_BLEND_SETUP = 0.7  # nominal seconds
WARPED_WORTH = 10  # an image with its warps counts as this many rows
PLENTIFUL = 0.4  # the scarcity below which a network cannot fit all of its rows
PROVABLE_WEIGHTS = 500  # beyond this, breaking symmetries only slows the search for a solution


@dataclass(frozen=True)
class Plan:
    """The plan says how long annealing takes, and how many rows a batch has."""

    seconds: float
    workers: int
    fresh: bool  # whether rows are augmented, so that no two batches are the same
    most_rows: int
    perceptrons: int
    classes: int
    words: int  # of a row
    batch_factor: int

    @staticmethod
    def of(settings: Settings, rows: Rows, originals: int) -> "Plan":
        """Plan for settings that have their defaults, and for `originals` rows with repeats."""
        perceptrons, words = rows.classes * (settings.per_class or 0), len(rows.words)
        fresh = any((settings.noise, settings.blend, settings.warp, settings.jitter))
        copies = MOST_ROWS if settings.warp else MOST_COPIES if fresh else 1
        most = min(
            largest_batch(rows.classes, perceptrons), MOST_WORDS // words, originals * copies
        )
        seconds = annealing_seconds(settings)
        return Plan(
            seconds,
            settings.workers,
            fresh,
            max(1, most),
            perceptrons,
            rows.classes,
            words,
            BATCH_FACTORS[settings.network],
        )

    def scoring_seconds(self, rows: int) -> float:
        """Return the nominal time of counting every vote on so many rows."""
        return rows * (self.perceptrons * self.words + 2 * self.classes) * 1.2e-10

    def sweep_seconds(self, rows: int) -> float:
        """Return roughly how long one thread takes to visit every perceptron on so many rows."""
        entering = self.classes * classes_read(self.classes) * 6e-11
        return rows * (self.perceptrons * (1 + self.words) * 3e-10 + entering)

    def batch(self, seconds: float, cooled: float) -> int:
        """Return the rows of a batch, at one point of a cycle that takes `seconds`.

        More time buys larger batches and more sweeps in equal measure. A small batch is itself a
        source of heat, so batches grow as the temperature falls.
        """
        affordable = seconds / self.sweep_seconds(1)
        rows = min(self.batch_factor * math.sqrt(affordable), affordable / FEWEST_SWEEPS)
        rows = min(self.most_rows, max(rows, FEWEST_PER_CLASS * self.classes))
        return math.ceil(rows * (FIRST_SHARE ** (1 - cooled) if self.fresh else 1))


def largest_batch(classes: int, perceptrons: int) -> int:
    """Return the most rows of a batch. A class that had none would lose what it has learnt."""
    return min(MOST_ROWS, max(MOST_OUTPUTS // perceptrons, ROOM_PER_CLASS * classes))


def cycles(seconds: float) -> list[tuple[float, float]]:
    """Return the fractions of the time at which each cooling begins and ends.

    Short cycles come first, so that a long run that is stopped early has a finished network.
    """
    ends, length = [0.0], FIRST_CYCLE
    while length <= (seconds - ends[-1]) / 6:
        ends.append(ends[-1] + length)
        length *= CYCLE_GROWTH
    return list(itertools.pairwise([*(end / seconds for end in ends), 1.0]))


def annealing_share(settings: Settings) -> float:
    """Return the share of the time that the annealer has."""
    if not settings.back_end:
        return 1.0
    return 1 - (SHORT_SOLVER_SHARE if settings.seconds < SHORT_RUN else SOLVER_SHARE)


def annealing_seconds(settings: Settings) -> float:
    """Return how long the annealer is expected to run."""
    counted = settings.rounds * SECONDS_PER_ROUND if settings.rounds else math.inf
    return min(counted, settings.seconds * annealing_share(settings))


def seconds_for_neighbours(settings: Settings) -> float:
    """Return how long it may take to find the rows to blend with."""
    return min(LONGEST_BLEND_SETUP, annealing_seconds(settings) / 5)


def scarcity(rows: Rows, warp: float | None = None) -> float:
    """Return a measure that grows as a class has fewer rows for each input."""
    count = len(rows.labels) * (WARPED_WORTH if warp else 1)
    return float((count / (rows.classes * rows.width)) ** -0.25)


def novelty(rows: Rows) -> float:
    """Return 1 if most possible rows are unseen, falling to 0 as these cover half of them.

    Noise and margins prepare a network for unseen rows. On a truth table they only cause mistakes.
    """
    varying = np.bitwise_or.reduce(rows.words ^ rows.words[:, :1], axis=1)
    possible = 2 ** int(np.bitwise_count(varying).sum())
    if possible > 100 * len(rows.labels):
        return 1.0
    distinct = np.unique(rows.words[varying != 0], axis=1).shape[1]
    return float(max(0, 1 - 2 * distinct / possible))


def default_noise(rows: Rows) -> float:
    """Return the share of the inputs that is redrawn, unless the user says otherwise."""
    least = 0.06 if scarcity(rows) < PLENTIFUL else 0.085
    return round(min(0.45, max(least, 0.13 * scarcity(rows))) * novelty(rows), 3)


def horizon_of(settings: Settings, rows: Rows) -> int:
    """Return the objective's horizon. Giving up hopeless rows pays where rows are plentiful.

    A solver that starts from random weights needs every row to pull, so it has no horizon.
    """
    annealed = not settings.back_end or (settings.start == "anneal" and settings.free != "all")
    suits = annealed and settings.network == "binary" and (settings.noise or settings.warp)
    return (
        2 * (settings.margin or 0) + 3
        if suits and scarcity(rows, settings.warp) < PLENTIFUL
        else FAR
    )


def with_defaults(settings: Settings, rows: Rows, has_images: bool = False) -> Settings:
    """Fill in whatever the user left open. Scarce rows call for more regularisation."""
    per_class = settings.per_class or DEFAULT_PER_CLASS
    # A request for no noise is a request for the plain rows, unless warps are asked for too.
    warp = round(min(1.5, max(0.5, 0.8 * scarcity(rows))), 2) if settings.noise != 0 else 0.0
    warp = (warp if settings.warp is None else settings.warp) if has_images else 0.0
    noise = settings.noise
    if noise is None:
        noise = NOISE_ON_WARPS if warp else default_noise(rows)
    blend = settings.blend
    if blend is None:
        affordable = seconds_for_neighbours(settings)
        blend = BLEND if noise and not warp and seconds_to_find(rows) < affordable else 0.0
    margin = settings.margin
    if margin is None:
        # Only among several rivals does a network need a narrow margin to fit the warped rows.
        least, most = (1 if rows.classes > 2 else 2, 3) if warp else (2, 5)
        of_fifteen = min(most, max(least, 4.6 * scarcity(rows, warp))) * novelty(rows)
        margin = max(1, round(of_fifteen * per_class / 15))
    symmetry = settings.symmetry
    if symmetry is None:
        symmetry = rows.classes * per_class * rows.width <= PROVABLE_WEIGHTS
    chosen = replace(settings, per_class=per_class, margin=margin, symmetry=symmetry)
    return replace(chosen, noise=noise, blend=blend, warp=warp)
