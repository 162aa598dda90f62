"""The model of a whole network on a batch, which `--free all` solves and `encode` writes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnnsolve.arrays import Ints, Signs
from bnnsolve.search.goals import Goals, Order
from bnnsolve.search.neighbourhoods import whole_network
from bnnsolve.search.objective import Objective
from bnnsolve.search.packed import Perceptrons, pack
from bnnsolve.search.reduction import every_goal
from bnnsolve.search.symmetry import break_symmetries


def draw_batch(rows: int, size: int, seed: int) -> Ints:
    """From a random stream of its own, so that every command draws the same batch for a seed."""
    return np.sort(np.random.default_rng([seed, rows]).permutation(rows)[:size])


class WholeModel(NamedTuple):
    """Choice p * inputs + i + 1 flips weight i of perceptron p. A cost is the batch's own."""

    weights: Signs  # where no choice is taken
    goals: Goals

    @staticmethod
    def of(batch: Objective, weights: Signs, symmetry: bool, blank: bool = False) -> "WholeModel":
        """In a `blank` model, a choice is true exactly if its weight is +1."""
        orders: list[Order] = []
        if symmetry:
            weights, orders = break_symmetries(weights, batch.rows)
        if blank:
            turned = [0, *(-weights.ravel()).tolist()]
            orders = [
                ([n * turned[abs(n)] for n in lesser], [n * turned[abs(n)] for n in greater])
                for lesser, greater in orders
            ]
            weights = np.full_like(weights, -1)
        now = batch.score(Perceptrons.binary(pack(weights), batch.rows.width))
        goals = every_goal(batch, now, whole_network(now.perceptrons.signs, batch.rows.width))
        return WholeModel(weights, replace(goals, orders=orders, present_cost=now.cost))

    def apply(self, chosen: tuple[bool, ...]) -> Signs:
        return np.where(np.reshape(chosen, self.weights.shape), -self.weights, self.weights)
