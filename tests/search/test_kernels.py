"""The compiled scorer and annealer, against the verifier and against the definitions."""

import threading

import numpy as np
import pytest
from conftest import binary_network
from hypothesis import given
from hypothesis import strategies as st

from bnnsolve.parallel import Stop
from bnnsolve.search.augment import Copier, balanced
from bnnsolve.search.kernels import flip_costs, sweep
from bnnsolve.search.nearest import Neighbours
from bnnsolve.search.objective import Objective
from bnnsolve.search.packed import Rows, pack, unpack


def random_problem(seed, width, classes, per_class, margin, count):
    rng = np.random.default_rng(seed)
    inputs, weights = (
        rng.choice(np.int8([-1, 1]), (n, width)) for n in (count, classes * per_class)
    )
    labels = rng.integers(classes, size=count)
    return Objective(Rows.of(inputs, labels, classes), margin, count), inputs, labels, weights


def cost_by_definition(weights, inputs, labels, classes, margin):
    per_class = len(weights) // classes
    votes = binary_network(weights, per_class).votes(inputs)
    total = 0
    for row, label in zip(votes.tolist(), labels, strict=True):
        lead = row[label] - max(row[r] + (r < label) for r in range(classes) if r != label)
        total += (lead < 0) if margin == 0 else max(0, 2 * (margin - lead) - 1)
    return total


problems = st.builds(
    random_problem,
    st.integers(0, 10**6),
    st.sampled_from([1, 2, 5, 6, 51, 63, 64, 65, 128, 131]),
    st.integers(2, 4),
    st.integers(1, 4),
    st.integers(0, 3),
    st.sampled_from([1, 17, 600, 1500]),
)


def test_the_verifier_gives_zero_sums_to_minus_one_and_ties_to_the_lowest_class():
    weights = np.int8([[1, 1], [1, -1]])
    inputs = np.int8([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    assert (2 * binary_network(weights, 1).votes(inputs) - 1).tolist() == [
        [1, -1],
        [-1, 1],
        [-1, -1],
        [-1, -1],
    ]
    assert binary_network(weights, 1).classify(inputs).tolist() == [0, 1, 0, 0]


@given(problems)
def test_the_compiled_scorer_equals_the_verifier(problem):
    objective, inputs, labels, weights = problem
    classes, scored = objective.rows.classes, objective.score(pack(weights))
    predicted = binary_network(weights, len(weights) // classes).classify(inputs)
    assert ((scored.leads >= 0) == (predicted == labels)).all()
    assert scored.cost == cost_by_definition(weights, inputs, labels, classes, objective.margin)
    assert (unpack(pack(weights), inputs.shape[1]) == weights).all()


@given(problems)
def test_the_cost_of_a_flip_is_the_change_in_the_objective(problem):
    objective, _, _, weights = problem
    now = objective.score(pack(weights))
    costs = flip_costs(
        objective.rows, now.weights, now.votes, objective.margin, np.arange(len(weights))
    )
    for perceptron, position in list(np.ndindex(weights.shape))[:: 1 + weights.size // 40]:
        flipped = weights.copy()
        flipped[perceptron, position] *= -1
        after = objective.rescore(now, pack(flipped))
        assert costs[perceptron, position] == after.cost - now.cost
        assert after.cost == objective.score(pack(flipped)).cost


def test_a_sweep_ends_when_another_thread_asks():
    objective, _, _, weights = random_problem(0, 51, 2, 15, 1, 200)
    words, stop = pack(weights), Stop()
    sweep(objective.rows, words.copy(), 1, 1.0, 1, 2, 0, stop.flag)
    threading.Timer(0.05, stop.set).start()
    sweep(objective.rows, words, 1, 1.0, 10**12, 2, 0, stop.flag)
    assert (words != pack(weights)).any()


@given(problems)
def test_a_quench_ends_where_no_flip_helps(problem):
    objective, _, _, weights = problem
    words, before = pack(weights), objective.score(pack(weights)).cost
    sweep(objective.rows, words, objective.margin, 0.0, 60, 2, 0, bytearray(1))
    after = objective.score(words)
    costs = flip_costs(objective.rows, words, after.votes, objective.margin, np.arange(len(words)))
    assert after.cost <= before
    assert costs.min() >= 0


def test_noise_redraws_its_share_of_the_inputs_and_keeps_the_labels():
    objective, inputs, labels, _ = random_problem(0, 100, 2, 1, 0, 50)
    rng = np.random.default_rng(0)
    copies = Copier.of(objective.rows, np.arange(100), 0.2, 0, rng).copies(5000, rng)
    distances = (100 - unpack(copies.words.T, 100).astype(int) @ inputs.T) / 200
    assert distances.min(axis=1).mean() == pytest.approx(0.1, abs=0.01)
    assert (labels[distances.argmin(axis=1)] == copies.labels).all()


def test_a_copy_of_a_category_is_still_one_of_n():
    rng = np.random.default_rng(0)
    inputs = (2 * np.eye(4)[rng.integers(4, size=(80, 20))] - 1).reshape(80, 80).astype(np.int8)
    rows = Rows.of(inputs, np.arange(80) % 2, 2)
    copies = Copier.of(rows, np.arange(80) // 4, 0.4, 0.4, rng).copies(500, rng)
    assert (unpack(copies.words.T, 80).reshape(500, 20, 4).sum(axis=2) == -2).all()


def test_neighbours_are_the_nearest_other_rows_of_the_class():
    objective, inputs, labels, _ = random_problem(1, 70, 3, 1, 0, 90)
    friends = Neighbours.of(objective.rows, np.random.default_rng(0)).friends
    distances = (inputs[:, None] != inputs).sum(axis=2) + 999 * (
        (labels[:, None] != labels) | np.eye(90, dtype=bool)
    )
    found = np.take_along_axis(distances, friends.astype(int), axis=1)
    assert (np.sort(found) == np.sort(distances)[:, :8]).all()


def test_rare_classes_are_repeated():
    labels = np.int16([0] * 100 + [1] * 4 + [2] * 50)
    assert np.bincount(labels[balanced(labels, np.random.default_rng(0))]).tolist() == [100, 30, 50]
