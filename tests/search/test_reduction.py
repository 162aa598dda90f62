"""Neighbourhoods and their goals, against the objective itself."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from subproblems import random_problem, small_subproblem

from bnnsolve.network import Architecture
from bnnsolve.search import survey as surveying
from bnnsolve.search.choices import Neighbourhood, weights_of
from bnnsolve.search.reduction import priority_sample
from bnnsolve.search.survey import Surveyor, step_gains


@pytest.mark.parametrize("kind", ["binary", "sparse"])
@pytest.mark.parametrize("picker", range(3))
def test_a_subproblem_differs_from_the_objective_by_a_constant(kind, picker):
    varied = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        classes, per_class, margin, size = rng.integers([2, 1, 0, 1], [5, 4, 4, 8]).tolist()
        shape = Architecture(classes, per_class, [2, 3, 4, 7, 66][seed % 5], kind)
        goals, costs = small_subproblem(seed, shape, margin, 3.0, picker, size)
        circuit = goals.circuit()
        assert len({cost - circuit.cost(chosen) for chosen, cost in costs.items()}) == 1
        assert (False,) * circuit.choices in costs
        varied += len(set(costs.values())) > 2
    assert varied > 15


@given(st.integers(0, 10**6), st.sampled_from([5, 64, 70]), st.integers(0, 3))
def test_the_gain_of_a_single_flip_is_exact(seed, width, margin):
    objective, _, perceptrons = random_problem(seed, Architecture(3, 2, width), margin, 200)
    now, numbers, position = objective.score(perceptrons), np.array([seed % 6]), seed % width
    weights = weights_of(perceptrons, numbers, width)
    area = Neighbourhood.of_flips(weights, numbers, np.array([0]), np.array([position]))
    (gains,) = step_gains(objective.rows, Surveyor(objective).survey(now, numbers))
    on = int(weights[0, position] > 0)
    after = objective.score(area.apply(perceptrons, [True]))
    assert gains[0, on, position] + gains[1, 1 - on, position] == now.cost - after.cost


def test_only_a_changed_perceptron_is_compared_with_the_rows_again(monkeypatch):
    objective, _, perceptrons = random_problem(0, Architecture(2, 3, 9), 2, 50)
    surveyor, numbers, compared = Surveyor(objective), np.arange(6), []
    surveyor.survey(objective.score(perceptrons), numbers)
    perceptrons.signs[4] ^= np.uint64(1)
    now = objective.score(perceptrons)
    afresh, find = Surveyor(objective).survey(now, numbers), surveying._find_slacks
    monkeypatch.setattr(surveying, "_find_slacks", lambda *a: compared.append(a[2]) or find(*a))
    assert all(map(np.array_equal, surveyor.survey(now, numbers), afresh))
    assert compared == [4]


def test_a_batch_holds_at_most_its_size_and_keeps_the_total_weight():
    rng, weights = np.random.default_rng(0), np.array([5000, -4000, *[10] * 300])
    samples = [priority_sample(weights, 50, rng) for _ in range(200)]
    assert all(len(kept) == 50 and new[:2].tolist() == [5000, -4000] for kept, new in samples)
    assert np.mean([new.sum() for _, new in samples]) == pytest.approx(weights.sum(), rel=0.03)
