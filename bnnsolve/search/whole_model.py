"""The model of a whole network on a batch, which `free="all"` solves and `encode` writes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnnsolve.arrays import to_signs
from bnnsolve.network import Architecture
from bnnsolve.search.choices import Neighbourhood, Rule, weights_of
from bnnsolve.search.goals import Goals, Order
from bnnsolve.search.objective import Objective
from bnnsolve.search.packed import Perceptrons, Rows, pack
from bnnsolve.search.reduction import reduce
from bnnsolve.search.settings import Settings
from bnnsolve.search.size_limit import SizeLimit
from bnnsolve.search.survey import Surveyor
from bnnsolve.search.symmetry import break_symmetries, line_orders, sorted_lines

Layout = tuple[Perceptrons, Neighbourhood, list[Order]]


def draw_batch(objective: Objective, settings: Settings) -> Objective:
    """Draw from a random stream of its own, so that every command gets a seed's same batch."""
    labels = objective.rows.labels
    order = np.random.default_rng([settings.seed, len(labels)]).permutation(len(labels))
    if settings.class_weight:
        # The classes take turns, for as long as they have rows.
        order = order[np.argsort(labels[order], kind="stable")]
        turns = np.arange(len(order)) - labels[order].searchsorted(labels[order])
        order = order[np.argsort(turns, kind="stable")]
    return objective.on(np.sort(order[: settings.batch]))


class WholeModel(NamedTuple):
    """A whole model has choices that reach every network, and its cost is the batch's own."""

    basis: Perceptrons  # where no choice is taken
    area: Neighbourhood
    goals: Goals

    @staticmethod
    def of(
        batch: Objective,
        shape: Architecture,
        start: Perceptrons | None,
        symmetry: bool,
        limit: SizeLimit | None = None,
    ) -> "WholeModel":
        """Build the model around `start`, or else with the variables of a model file."""
        lay_out = _binary_layout if shape.kind == "binary" else _sparse_layout
        basis, area, orders = lay_out(batch.rows, shape, start, symmetry)
        now = batch.score(basis)
        goals, _ = reduce(batch, now, area, Surveyor(batch).survey(now, area.perceptrons))
        loss = batch._replace(price=0.0).score(basis).cost
        cost = goals.scale * loss + goals.price * int(np.bitwise_count(basis.masks).sum())
        goals = replace(goals, orders=[*goals.orders, *orders], present_cost=cost)
        return WholeModel(basis, area, limit.constrain(goals, area, basis) if limit else goals)

    def apply(self, chosen: Sequence[bool]) -> Perceptrons:
        """Return the perceptrons that the choices give."""
        return self.area.apply(self.basis, chosen)


def _binary_layout(
    rows: Rows, shape: Architecture, start: Perceptrons | None, symmetry: bool
) -> Layout:
    """Each choice flips a weight. With no start, it is taken exactly if its weight is +1."""
    numbers = np.arange(shape.perceptrons)
    weights = weights_of(start, numbers, shape.inputs) if start else np.ones(shape.shape, np.int8)
    weights, orders = break_symmetries(weights, rows) if symmetry else (weights, [])
    if not start:
        turned = [0, *(-weights.ravel()).tolist()]
        orders = [
            ([n * turned[abs(n)] for n in lesser], [n * turned[abs(n)] for n in greater])
            for lesser, greater in orders
        ]
        weights = np.full_like(weights, -1)
    lines, positions = np.divmod(np.arange(weights.size), shape.inputs)
    area = Neighbourhood.of_flips(weights, numbers, lines, positions)
    return Perceptrons.binary(pack(weights), shape.inputs), area, orders


def _sparse_layout(
    _rows: Rows, shape: Architecture, start: Perceptrons | None, symmetry: bool
) -> Layout:
    """Each choice negates one of "weight i is +1", "weight i is -1" and "k conditions are needed".

    With no start, all of these are false until their choice is taken.
    """
    numbers, width = np.arange(shape.perceptrons), shape.inputs
    weights, needs = np.zeros(shape.shape, np.int8), np.zeros_like(numbers)
    if start:
        weights = weights_of(start, numbers, width)
        needs = np.clip(np.count_nonzero(weights, axis=1) - start.reaches, 0, width + 1)
    orders: list[Order] = []
    if symmetry:
        values = to_signs(np.hstack([weights > 0, weights < 0, needs[:, None] > range(width + 1)]))
        lines = sorted_lines(values, shape.per_class)
        weights, needs = weights[lines], needs[lines]
        orders = line_orders(values[lines], shape.per_class)
    positions, signs = np.tile(np.arange(width), 2), np.repeat([1, -1], width)
    rules = [
        Rule(number, weights[number], positions, signs, need, width + 1 - need)
        for number, need in enumerate(needs.tolist())
    ]
    basis = Perceptrons(pack(weights), pack(weights != 0), np.count_nonzero(weights, 1) - needs)
    return basis, Neighbourhood.of_rules(rules), orders
