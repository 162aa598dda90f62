"""What a search works on, made from the examples and the settings."""

from dataclasses import dataclass

import numpy as np

from bnnsolve.encoding.examples import Examples
from bnnsolve.network import Architecture
from bnnsolve.search.augment import Augmenter, count_repeats
from bnnsolve.search.moves import BinaryMoves, Moves, list_flips
from bnnsolve.search.objective import Objective, Scored
from bnnsolve.search.packed import Rows, join
from bnnsolve.search.schedule import Plan, horizon_of, seconds_for_neighbours
from bnnsolve.search.settings import Settings
from bnnsolve.search.size_limit import SizeLimit
from bnnsolve.search.sparse_jitter import Jitter, whole_columns
from bnnsolve.search.sparse_moves import SparseMoves

STOCK = 2  # warped rows that are kept, for each row of the largest batch
LEAST_STOCK = 100_000


@dataclass(frozen=True)
class Problem:
    """A problem holds the objective, the source of fresh rows, and the annealer's moves."""

    objective: Objective
    augmenter: Augmenter
    moves: Moves
    plan: Plan
    weightless: Rows  # the training rows that have no part in the objective

    @staticmethod
    def of(
        examples: Examples, rows: Rows, settings: Settings, rng: np.random.Generator
    ) -> "Problem":
        """Set up the search of packed `rows`, for settings that have their defaults."""
        # The plain model promises to count the correct rows, so no row counts twice.
        is_plain = (settings.free, settings.margin) == ("all", 0)
        weights = (None, False) if is_plain else (examples.row_weights, bool(settings.class_weight))
        repeats = count_repeats(rows.labels, *weights, rng)
        plan = Plan.of(settings, rows, int(repeats.sum()))
        batch, margin = plan.batch(plan.seconds, 1), settings.margin or 0

        noise, blend = settings.noise or 0, settings.blend or 0
        encoder, is_sparse = examples.encoder, settings.network == "sparse"
        groups = whole_columns(encoder) if is_sparse else encoder.groups
        augmenter = Augmenter.of(
            rows,
            groups,
            noise,
            blend,
            rng,
            settings.emphasis,
            repeats,
            seconds_for_neighbours(settings),
        )
        if settings.jitter:
            augmenter.jitter = Jitter.of(encoder, settings.jitter, rng).move
        if settings.warp:
            augmenter.warp(examples, settings.warp, max(LEAST_STOCK, STOCK * batch), rng)
        horizon = horizon_of(settings, rows)
        moves: Moves
        if is_sparse:
            shape = Architecture(rows.classes, settings.per_class or 0, rows.width, "sparse")
            limit = SizeLimit.of(settings.max_bytes, shape, encoder)
            moves = SparseMoves.of(margin, settings.price or 0, rows, limit, rng)
        else:
            moves = BinaryMoves(margin, horizon, list_flips(rows, rng))

        counted = np.flatnonzero(repeats)
        parts = [rows.take(counted), rows.take(counted.repeat(repeats[counted] - 1))]
        every = join([*parts, augmenter.draw(batch, rng)] if plan.fresh else parts)
        objective = Objective(every, margin, len(counted), moves.price * len(every.labels), horizon)
        return Problem(objective, augmenter, moves, plan, rows.take(np.flatnonzero(repeats == 0)))

    def count_correct(self, scored: Scored) -> int:
        """Return how many of all the training rows are right."""
        count = len(self.weightless.labels)
        others = (
            Objective(self.weightless, 0, count).score(scored.perceptrons).correct if count else 0
        )
        return scored.correct + others
