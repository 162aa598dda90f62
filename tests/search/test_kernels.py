"""The compiled scorer and annealer, against the verifier and against the definitions."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import binary_network
from hypothesis import given
from hypothesis import strategies as st

from bnnsolve.network import Architecture, Network
from bnnsolve.search.kernels import Rule, sweep
from bnnsolve.search.moves import list_flips
from bnnsolve.search.objective import FAR, Objective
from bnnsolve.search.packed import Rows, count_votes, pack_network, unpack, unpack_network
from bnnsolve.search.team import Team


def random_problem(seed, width, classes, per_class, margin, count):
    rng = np.random.default_rng(seed)
    inputs, weights = (
        rng.choice(np.int8([-1, 1]), (n, width)) for n in (count, classes * per_class)
    )
    labels = rng.integers(classes, size=count)
    return Objective(Rows.of(inputs, labels, classes), margin, count), inputs, labels, weights


def cost_by_definition(weights, inputs, labels, classes, margin, horizon):
    per_class = len(weights) // classes
    votes = binary_network(weights, per_class).votes(inputs)
    total = 0
    for row, label in zip(votes.tolist(), labels, strict=True):
        lead = row[label] - max(row[r] + (r < label) for r in range(classes) if r != label)
        steps = range(1, min(margin - lead + 1, horizon))
        total += (
            (lead < 0) if margin == 0 else sum(1 if s in (1, horizon - 1) else 2 for s in steps)
        )
    return total


horizons = st.sampled_from([FAR, 4, 5])
problems = st.builds(
    random_problem,
    st.integers(0, 10**6),
    st.sampled_from([1, 2, 5, 6, 51, 55, 56, 63, 64, 65, 128, 131]),
    st.integers(2, 4),
    st.integers(1, 4),
    st.integers(0, 3),
    st.sampled_from([1, 17, 32, 600, 1500]),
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


def packed(weights, classes):
    return pack_network(binary_network(weights, len(weights) // classes))


def rule_for(objective, temperature, depth=100):
    flips = list_flips(objective.rows, np.random.default_rng(0))
    return Rule(objective.margin, objective.horizon, temperature, flips, 2, depth)


def swept(rows, perceptrons, rule, team=None, halt=None):
    perceptrons, votes = perceptrons.copy(), count_votes(rows, perceptrons)
    team = team or Team.of(1, len(rows.labels))[0]
    classes = np.arange(rows.classes)
    work = sweep(rows, perceptrons, votes, classes, rule, 7, halt or bytearray(1), team)
    return perceptrons, votes, work


@given(problems, horizons)
def test_the_compiled_scorer_equals_the_verifier(problem, horizon):
    objective, inputs, labels, weights = problem
    classes, margin = objective.rows.classes, objective.margin
    scored = objective._replace(horizon=horizon).score(packed(weights, classes))
    predicted = binary_network(weights, len(weights) // classes).classify(inputs)
    assert ((scored.leads >= 0) == (predicted == labels)).all()
    assert scored.cost == cost_by_definition(weights, inputs, labels, classes, margin, horizon)


@given(problems)
def test_a_sparse_network_is_packed_scored_and_priced(problem):
    objective, inputs, _, weights = problem
    rng, classes = np.random.default_rng(0), objective.rows.classes
    shape = Architecture(classes, len(weights) // classes, weights.shape[1], "sparse")
    kept = weights * (rng.random(weights.shape) < 0.3)
    network = Network(shape, kept, rng.integers(-2, 3, len(weights)))
    free = objective.score(pack_network(network))
    assert (network.votes(inputs) == free.votes.T).all()
    assert unpack_network(free.perceptrons, shape) == network
    before = objective.score(packed(weights, classes))
    priced = objective._replace(price=2.0).rescore(before, free.perceptrons)
    assert priced.cost == free.cost + 2 * np.count_nonzero(kept)


many_classes = st.builds(random_problem, *map(st.just, (0, 20, 70, 3, 2)), st.integers(200, 400))


@given(problems | many_classes, horizons)
def test_a_quench_ends_where_no_move_helps(problem, horizon):
    objective, _, _, weights = problem
    objective = objective._replace(horizon=horizon)
    rule, now = rule_for(objective, 0.0), objective.score(packed(weights, objective.rows.classes))
    while True:
        perceptrons, votes, _ = swept(objective.rows, now.perceptrons, rule)
        before, now = now, objective.score(perceptrons)
        assert (votes == now.votes).all()
        if (perceptrons.signs == before.perceptrons.signs).all():
            break
        assert now.cost < before.cost
    signs = unpack(perceptrons.signs, objective.rows.width)
    for number, (one, other, differ) in enumerate(rule.moves[:60]):
        moved = signs.copy()
        line = moved[number % len(moved)]
        if (line[one] != line[other]) == differ:
            line[[one, other]] *= -1
            assert objective.score(packed(moved, objective.rows.classes)).cost >= now.cost


def flips_with_two_close_pairs(width):
    rng = np.random.default_rng(0)
    inputs = rng.choice(np.int8([-1, 1]), (2000, width), p=[0.55, 0.45])
    inputs[100:, 1], inputs[100:, 5] = inputs[100:, 0], -inputs[100:, 3]
    flips = list_flips(Rows.of(inputs, np.arange(2000) % 2, 2), rng).tolist()
    return flips, [[0, 1, 1], [3, 5, 0], *([n, n, 0] for n in range(width))]


def test_inputs_that_nearly_agree_or_nearly_oppose_are_flipped_together():
    flips, expected = flips_with_two_close_pairs(70)
    assert sorted(flips) == sorted(expected)


def test_on_narrow_rows_every_pair_is_offered_once():
    flips, expected = flips_with_two_close_pairs(6)
    assert all(flip in flips for flip in expected)
    assert sorted(flip[:2] for flip in flips) == [[a, b] for a in range(6) for b in range(a, 6)]


@pytest.mark.parametrize("width", [20, 70])
def test_a_team_takes_the_moves_that_one_thread_takes(width):
    objective, _, _, weights = random_problem(1, width, 2, 2, 2, 3000)
    rows, start, rule = objective.rows, packed(weights, 2), rule_for(objective, 5.0, depth=1)
    alone, votes, work = swept(rows, start, rule)
    team, parts = Team.of(2, 3000, patience=1000), np.split(np.arange(3000), [1100])
    with ThreadPoolExecutor(2) as threads:
        shares = [*threads.map(lambda p, t: swept(rows.take(p), start, rule, t), parts, team)]
    assert not team[0].broke_up
    assert (alone.signs != start.signs).any()
    assert all((share[0].signs == alone.signs).all() and share[2] == work for share in shares)
    assert (np.hstack([share[1] for share in shares]) == votes).all()


def test_a_thread_gives_up_on_one_that_never_comes():
    objective, _, _, weights = random_problem(1, 20, 2, 2, 2, 300)
    team = Team.of(2, 600, patience=0.001)
    swept(objective.rows, packed(weights, 2), rule_for(objective, 5.0), team[0])
    assert team[1].broke_up


def test_a_halted_sweep_changes_nothing():
    objective, _, _, weights = random_problem(1, 20, 2, 2, 2, 300)
    start = packed(weights, 2)
    after = swept(objective.rows, start, rule_for(objective, 5.0), halt=bytearray([1]))[0]
    assert (after.signs == start.signs).all()
