"""Which weights a subproblem sets free. A new kind of neighbourhood is one function here."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from bnnsolve.arrays import Floats, Ints, Signs
from bnnsolve.network import Kind
from bnnsolve.search.choices import Neighbourhood, Rule, weights_of
from bnnsolve.search.objective import Objective, Scored
from bnnsolve.search.packed import unpack
from bnnsolve.search.survey import Survey, Surveyor, step_gains

JITTER = 0.3  # without it, a local optimum would offer the same subproblems for ever
SHARED_COST = 0.6  # of the mean cost of a flip: what an opposed flip takes back
PAIRED_INPUTS = 64  # at most, among which opposed flips are sought
THRESHOLD_STEPS = 2  # each way, when a rule is edited
SAMPLED_ROWS = 1000  # from which inputs are chosen
GUESSES = False, True, True, True  # for each conjunction that is grown: is its first input random?


class Situation(NamedTuple):
    """A situation has all that is needed to pick a neighbourhood."""

    surveyor: Surveyor
    now: Scored
    rng: np.random.Generator

    @property
    def objective(self) -> Objective:
        """Return the objective on which `now` was scored."""
        return self.surveyor.objective

    def look_at(self, count: int) -> tuple[Survey, Signs]:
        """Return the survey and the weights of some perceptrons, drawn at random."""
        perceptrons = self.now.perceptrons
        numbers = np.sort(self.rng.permutation(len(perceptrons.signs))[:count])
        weights = weights_of(perceptrons, numbers, self.objective.rows.width)
        return self.surveyor.survey(self.now, numbers), weights

    def jittered(self, costs: Ints | Floats) -> Floats:
        """Return the costs, each blurred a little."""
        return (costs + self.rng.random(costs.shape)) * self.rng.lognormal(0, JITTER, costs.shape)


Picked = tuple[Neighbourhood, Survey]
Picker = Callable[[Situation, int], Picked]


def promising_flips(situation: Situation, size: int, perceptrons: int | None) -> Picked:
    """Free the most promising weights of so many binary perceptrons, or else one in each of many.

    With several perceptrons, one can make up for another's move.
    """
    width = situation.objective.rows.width
    survey, weights = situation.look_at(max(min(perceptrons or size, size), -(-size // width)))
    costs = situation.jittered(_flip_costs(situation, survey, weights))
    # Rank by rank across the perceptrons, so that each has its share of the free weights.
    positions = np.argsort(costs, axis=1, kind="stable").T.ravel()[:size]
    lines = np.arange(len(positions)) % len(weights)
    return Neighbourhood.of_flips(weights, survey.numbers, lines, positions), survey


def opposed_flips(situation: Situation, size: int) -> Picked:
    """Free pairs of one binary perceptron's weights whose flips cancel on most rows.

    Each may be costly alone. Much of that cost comes from turning any outputs at all, and a pair
    is spared it as far as its two terms of the sum are opposed.
    """
    rows, rng = situation.objective.rows, situation.rng
    if size > min(rows.width, PAIRED_INPUTS):
        return promising_flips(situation, size, perceptrons=1)
    survey, weights = situation.look_at(1)
    (costs,) = _flip_costs(situation, survey, weights)
    few = rng.permutation(rows.width)[:PAIRED_INPUTS]
    sample = rows.words[:, rng.integers(len(rows.labels), size=SAMPLED_ROWS)].T
    terms = (unpack(sample, rows.width)[:, few] * weights[0, few]).astype(np.float32)
    agreement = terms.T @ terms / len(terms)
    together = costs[few] + costs[few, None] + 2 * SHARED_COST * abs(costs.mean()) * agreement
    first, second = np.triu_indices(len(few))
    best = np.argsort(situation.jittered(together[first, second]), kind="stable")
    ranked = few[np.column_stack([first[best], second[best]])].ravel()
    positions = ranked[np.sort(np.unique(ranked, return_index=True)[1])[:size]]
    return Neighbourhood.of_flips(weights, survey.numbers, 0 * positions, positions), survey


def promising_conditions(situation: Situation, size: int, perceptrons: int) -> Picked:
    """Free the most promising conditions of so many sparse perceptrons, and their thresholds."""
    objective, width = situation.objective, situation.objective.rows.width
    survey, all_weights = situation.look_at(max(perceptrons, -(-size // (2 * width))))
    rules, share = [], -(-size // len(all_weights))
    for number, weights, (down, up) in zip(
        survey.numbers, all_weights, step_gains(objective.rows, survey), strict=True
    ):
        # A condition may come or go alone, or together with a step of the threshold.
        added = np.maximum(up, down[::-1]) - objective.price
        removed = np.maximum(down, up[::-1]) + objective.price
        gains = np.where([weights < 0, weights > 0], removed, added)
        ranked = np.argsort(situation.jittered(-gains).ravel(), kind="stable")
        opposed = np.concatenate([weights > 0, weights < 0])  # The rule has the opposite condition.
        values, positions = np.divmod(ranked[~opposed[ranked]][:share], width)
        steps = THRESHOLD_STEPS, THRESHOLD_STEPS
        rules.append(Rule(number, weights, positions, 2 * values - 1, *steps))
    return Neighbourhood.of_rules(rules), survey


def new_rule(situation: Situation, size: int) -> Picked:
    """Offer every sparse perceptron over a few inputs, in place of a present one.

    No single step need lead towards the best of them, as with XOR or a rare conjunction.
    """
    survey, (weights,) = situation.look_at(1)
    (number,), perceptrons = survey.numbers, situation.now.perceptrons
    inputs, present = _conjunction(situation, survey, size), np.flatnonzero(weights)
    others = situation.rng.permutation(np.setdiff1d(present, inputs))[: 2 * size]
    positions = np.concatenate([inputs, inputs, others])
    signs = np.concatenate([np.ones_like(inputs), -np.ones_like(inputs), weights[others]])
    need = len(present) - int(perceptrons.reaches[number])
    lower, higher = np.clip([need, len(inputs) + 1 - need], 0, 2 * size).tolist()
    return Neighbourhood.of_rules([Rule(number, weights, positions, signs, lower, higher)]), survey


PICKERS: dict[Kind, dict[str, Picker]] = {
    "binary": {
        "perceptron": opposed_flips,
        "pair": partial(promising_flips, perceptrons=2),
        "flips": partial(promising_flips, perceptrons=None),
    },
    "sparse": {
        "perceptron": partial(promising_conditions, perceptrons=1),
        "pair": partial(promising_conditions, perceptrons=2),
        "rule": new_rule,
    },
}


def _flip_costs(situation: Situation, survey: Survey, weights: Signs) -> Ints:
    gains = step_gains(situation.objective.rows, survey)
    to_minus, to_plus = gains[:, 0, 1] + gains[:, 1, 0], gains[:, 0, 0] + gains[:, 1, 1]
    return -np.where(weights > 0, to_minus, to_plus)


def _conjunction(situation: Situation, survey: Survey, size: int) -> Ints:
    """Return inputs that together tell the rows that gain by a vote from those that lose by it.

    Conjunctions grow as the branch of a decision tree does. Some begin with a guess, since in XOR
    no input says anything alone: the second shows only among the rows that the first has left.
    """
    rng, rows, (gains,) = situation.rng, situation.objective.rows, survey.gains
    sides = [np.flatnonzero(gains > 0), np.flatnonzero(gains < 0)]
    drawn = [rng.choice(side, min(len(side), SAMPLED_ROWS), replace=False) for side in sides]
    worth = np.concatenate(
        [
            gains[few] * (len(side) / max(1, len(few)))
            for side, few in zip(sides, drawn, strict=True)
        ]
    )
    on = unpack(rows.words[:, np.concatenate(drawn)].T, rows.width) > 0
    grown = [_grow(on, worth, min(size, rows.width), guess, rng) for guess in GUESSES]
    return max(grown, key=lambda conjunction: conjunction[0])[1]


def _grow(
    on: np.ndarray, worth: Floats, size: int, guess: bool, rng: np.random.Generator
) -> tuple[float, Ints]:
    """Return the best gain of any first part of a conjunction, and the conjunction's inputs."""
    inputs: list[int] = []
    best = -np.inf
    for _ in range(size):
        stakes, total = np.abs(worth), worth.sum()
        mass = stakes.sum() + 1e-9
        shares = np.einsum("r,ri->i", stakes, on) / mass
        excess = np.einsum("r,ri->i", worth, on) - total * shares
        scores = np.abs(excess) / np.sqrt(shares * (1 - shares) + 1e-3) + 1e-9
        scores *= rng.lognormal(0, JITTER / 2, len(scores))
        if guess and not inputs:
            scores = rng.random(len(scores))
        scores[inputs] = -1
        inputs.append(position := int(scores.argmax()))
        kept = on[:, position] == (excess[position] > 0)
        on, worth = on[kept], worth[kept]
        best = max(best, worth.sum())
    return best, np.array(inputs)
