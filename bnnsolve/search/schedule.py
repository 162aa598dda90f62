"""Defaults and sizes that follow from the data and the budget. No data set is a special case."""

import math
from dataclasses import dataclass, replace

from bnnsolve.search.nearest import seconds_to_find
from bnnsolve.search.packed import Rows
from bnnsolve.search.settings import DEFAULT_PER_CLASS, Settings

SECONDS_PER_ROUND = 0.05  # of nominal work
BLEND = 0.3
BATCH_FACTOR = 24  # rows in a batch, over the root of the visits to a row that the time allows
MOST_ROWS = 600_000  # in a batch
MOST_COPIES = 400  # of one row, in one batch
MOST_OUTPUTS = 60_000_000  # rows times perceptrons, at a byte each for each worker
MOST_WORDS = 4_000_000  # of a batch, at 8 bytes each
HOTTEST, COLDEST = 4e-3, 2e-4  # per row, times the root of the width
FIRST_SHARE = 0.3  # of the last batch's rows, in the first
PASSES = 6  # over a perceptron's weights in one visit, which pays for gathering its rows
SWEEPS = 6  # over the perceptrons, before the copies are drawn afresh
PROVABLE_WEIGHTS = 500  # beyond this, breaking symmetries only slows the search for a solution


@dataclass(frozen=True)
class Plan:
    """The annealer's schedule. It rests on nominal speeds, not measured ones, so it repeats."""

    final_rows: int
    noisy: bool
    width: int
    seconds_per_row: float  # for a visit to every perceptron

    def rows_at(self, fraction: float) -> int:
        """A small batch is itself a source of heat, so batches grow as the temperature falls."""
        return math.ceil(self.final_rows * (FIRST_SHARE ** (1 - fraction) if self.noisy else 1))

    def temperature_at(self, fraction: float) -> float:
        """A flip turns about one output in the root of the width, so costs scale the same way."""
        per_row = HOTTEST * (COLDEST / HOTTEST) ** fraction / math.sqrt(self.width)
        return float(per_row * self.rows_at(fraction))


def nominal_seconds(settings: Settings) -> float:
    """How long the annealer is expected to run."""
    if settings.rounds:
        return settings.rounds * SECONDS_PER_ROUND
    return settings.seconds if settings.engine == "anneal" else settings.seconds / 2


def scarcity(rows: Rows) -> float:
    """Grows as a class has fewer rows for each input. Scarce rows call for more regularisation."""
    return float((len(rows.labels) / (rows.classes * rows.width)) ** -0.25)


def default_noise(rows: Rows) -> float:
    return round(min(0.45, max(0.085, 0.13 * scarcity(rows))), 3)


def default_margin(rows: Rows, per_class: int) -> int:
    of_fifteen = min(5, max(2, 4.6 * scarcity(rows)))
    return max(1, round(of_fifteen * per_class / 15))


def with_defaults(settings: Settings, rows: Rows) -> Settings:
    noise = default_noise(rows) if settings.noise is None else settings.noise
    blend = settings.blend
    if blend is None:
        blend = BLEND if noise and seconds_to_find(rows) < nominal_seconds(settings) / 5 else 0.0
    per_class = settings.per_class or DEFAULT_PER_CLASS
    margin = default_margin(rows, per_class) if settings.margin is None else settings.margin
    symmetry = settings.symmetry
    if symmetry is None:
        symmetry = rows.classes * per_class * rows.width <= PROVABLE_WEIGHTS
    return replace(
        settings, per_class=per_class, margin=margin, noise=noise, blend=blend, symmetry=symmetry
    )


def make_plan(settings: Settings, rows: Rows, originals: int) -> Plan:
    perceptrons, words = rows.classes * (settings.per_class or 0), len(rows.words)
    seconds_per_row = perceptrons * (1 + words) * 0.3e-9
    noisy = bool(settings.noise or settings.blend)
    # More time buys larger batches and more sweeps in equal measure.
    affordable = BATCH_FACTOR * math.sqrt(nominal_seconds(settings) / seconds_per_row)
    limits = (
        MOST_ROWS,
        MOST_OUTPUTS / perceptrons,
        MOST_WORDS / words,
        originals * (MOST_COPIES if noisy else 1),
    )
    return Plan(math.ceil(min(affordable, *limits)), noisy, rows.width, seconds_per_row)
