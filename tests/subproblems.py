"""Small random networks of either kind, and subproblems whose true costs are enumerated."""

import shutil
from itertools import product
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import strategies as st

from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.examples import Examples
from bnnsolve.network import Architecture, Network
from bnnsolve.search.neighbourhoods import PICKERS, Situation
from bnnsolve.search.objective import Objective
from bnnsolve.search.packed import Perceptrons, Rows, pack_network
from bnnsolve.search.reduction import reduce
from bnnsolve.search.survey import Surveyor

needs_clasp = pytest.mark.skipif(not shutil.which("clasp"), reason="clasp is not installed")


class Problem(NamedTuple):
    objective: Objective
    shape: Architecture
    perceptrons: Perceptrons


def random_rows(count, width, seed=0, classes=2):
    rng = np.random.default_rng(seed)
    return rng.choice(np.int8([-1, 1]), (count, width)), rng.integers(classes, size=count)


def examples_of(inputs, labels):
    return Examples(inputs, labels, Encoder.for_bits(inputs.shape[1], int(labels.max()) + 1))


def random_problem(seed, shape, margin, count, price=0.0):
    rng = np.random.default_rng([seed, 1])
    weights, thresholds = rng.choice(np.int8([-1, 1]), shape.shape), None
    if shape.kind == "sparse":
        weights *= rng.random(shape.shape) < min(0.5, 2 / shape.inputs)
        thresholds = rng.integers(-1, 3, shape.perceptrons)
    rows = Rows.of(*random_rows(count, shape.inputs, seed, shape.classes), shape.classes)
    objective = Objective(rows, margin, count, price * (shape.kind == "sparse"))
    return Problem(objective, shape, pack_network(Network(shape, weights, thresholds)))


def allowed_choices(circuit):
    return filter(circuit.allows, product([False, True], repeat=circuit.choices))


def small_subproblem(seed, shape, margin, price, picker, size):
    """Return a subproblem's goals, and the objective's own cost for each choice that it allows."""
    objective, _, perceptrons = random_problem(seed, shape, margin, 40, price)
    now = objective.score(perceptrons)
    pick = [*PICKERS[shape.kind].values()][picker]
    while True:
        situation = Situation(Surveyor(objective), now, np.random.default_rng(seed))
        area, survey = pick(situation, size)
        if len(area.positions) <= 10 or size == 1:
            break
        size -= 1
    goals, _ = reduce(objective, now, area, survey)
    costs = {
        chosen: objective.score(area.apply(perceptrons, chosen)).cost
        for chosen in allowed_choices(goals.circuit())
    }
    return goals, costs


small_subproblems = st.builds(
    small_subproblem,
    st.integers(0, 10**6),
    st.builds(
        Architecture,
        st.integers(2, 4),
        st.integers(1, 3),
        st.sampled_from([2, 3, 4, 7, 66]),
        st.sampled_from(["binary", "sparse"]),
    ),
    st.integers(0, 3),
    st.sampled_from([0.0, 0.5, 0.73, 2.0]),
    st.integers(0, 2),
    st.integers(1, 7),
)
