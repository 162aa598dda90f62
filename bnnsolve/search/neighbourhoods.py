"""Which weights a subproblem sets free. A new kind of neighbourhood is one function here."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bnnsolve.arrays import Floats, Ints, Words
from bnnsolve.search.kernels import flip_costs
from bnnsolve.search.objective import Objective, Scored
from bnnsolve.search.reduction import Neighbourhood

CANDIDATES_PER_CHOICE = 2


class Situation(NamedTuple):
    objective: Objective
    now: Scored
    rng: np.random.Generator
    known_costs: dict[int, Ints]  # of each flip of a perceptron, for as long as `now` stands


Picker = Callable[[Situation, int], Neighbourhood]


def one_perceptron(situation: Situation, size: int) -> Neighbourhood:
    """Promising weights of one perceptron, or of as few as have that many."""
    return _promising(situation, size, perceptrons=1)


def two_perceptrons(situation: Situation, size: int) -> Neighbourhood:
    """Promising weights of two perceptrons, so that one can make up for the other's move."""
    return _promising(situation, size, perceptrons=2)


def scattered_flips(situation: Situation, size: int) -> Neighbourhood:
    """The most promising weight of each of many perceptrons. The votes are linear in these."""
    if size > len(situation.now.perceptrons.signs):
        return _promising(situation, size, perceptrons=len(situation.now.perceptrons.signs))
    perceptrons = _some_perceptrons(situation, CANDIDATES_PER_CHOICE * size)
    ranks = _jittered_flip_costs(situation, perceptrons)
    best = np.argsort(ranks.min(axis=1), kind="stable")[:size]
    return single_weights(
        situation.now.perceptrons.signs, perceptrons[best], ranks[best].argmin(axis=1)
    )


PICKERS: dict[str, Picker] = {
    "perceptron": one_perceptron,
    "pair": two_perceptrons,
    "flips": scattered_flips,
}


def whole_network(weights: Words, width: int) -> Neighbourhood:
    return single_weights(weights, *np.divmod(np.arange(len(weights) * width), width))


def single_weights(weights: Words, owners: Ints, positions: Ints) -> Neighbourhood:
    masks = np.zeros((len(owners), weights.shape[1]), dtype=np.uint64)
    masks[np.arange(len(owners)), positions // 64] = np.uint64(1) << (positions % 64).astype(
        np.uint64
    )
    return Neighbourhood.of(owners, masks)


def _promising(situation: Situation, size: int, perceptrons: int) -> Neighbourhood:
    width = situation.objective.rows.width
    chosen = _some_perceptrons(situation, max(perceptrons, -(-size // width)))
    # Rank by rank across the perceptrons, so that each has its share of the free weights.
    ranked = np.argsort(_jittered_flip_costs(situation, chosen), axis=1, kind="stable")
    owners, positions = np.tile(chosen, width)[:size], ranked.T.ravel()[:size]
    return single_weights(situation.now.perceptrons.signs, owners, positions)


def _some_perceptrons(situation: Situation, count: int) -> Ints:
    return np.sort(situation.rng.permutation(len(situation.now.perceptrons.signs))[:count])


def _jittered_flip_costs(situation: Situation, perceptrons: Ints) -> Floats:
    """Without the jitter, a local optimum would offer the same subproblems for ever."""
    objective, now, rng, known = situation
    if (new := np.setdiff1d(perceptrons, list(known))).size:
        found = flip_costs(objective.rows, now.perceptrons, now.votes, objective.margin, new)
        known.update(zip(new.tolist(), found, strict=True))
    costs = np.array([known[perceptron] for perceptron in perceptrons])
    return (costs + rng.random(costs.shape)) * rng.lognormal(0, 0.7, costs.shape)
