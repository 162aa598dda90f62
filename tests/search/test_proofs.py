"""Whole-network models, and what a run may say that it has proved."""

from itertools import product

import numpy as np
import pytest
from conftest import binary_network, lines_of, write
from hypothesis import given
from hypothesis import strategies as st
from test_kernels import random_problem
from test_solvers import every_solver, solve

from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.examples import Examples
from bnnsolve.search import lns as loop
from bnnsolve.search.packed import pack, unpack
from bnnsolve.search.settings import PLAIN, Settings
from bnnsolve.search.whole_model import WholeModel
from bnnsolve.solvers.circuit import Subproblem
from bnnsolve.training.train import train

both_back_ends = pytest.mark.parametrize("engine", ["cpsat", "maxsat"])


def random_rows(count, width, seed=0):
    rng = np.random.default_rng(seed)
    return rng.choice(np.int8([-1, 1]), (count, width)), rng.integers(2, size=count)


def examples_of(inputs, labels):
    return Examples(inputs, labels, Encoder.for_bits(inputs.shape[1], 2))


def most_correct(inputs, labels):
    """By trying every network of one perceptron for each of two classes."""
    networks = np.int8([*product([-1, 1], repeat=2 * inputs.shape[1])])
    return max(
        (binary_network(weights.reshape(2, -1), 1).classify(inputs) == labels).sum()
        for weights in networks
    )


@st.composite
def tiny_models(draw):
    classes, per_class, width = draw(
        st.sampled_from([(2, 1, 3), (2, 1, 4), (2, 2, 2), (3, 1, 3), (2, 3, 1), (2, 1, 5)])
    )
    seed, margin, rows = (draw(st.integers(*span)) for span in ((0, 10**6), (0, 2), (1, 12)))
    objective, _, _, weights = random_problem(seed, width, classes, per_class, margin, rows)
    return objective, weights


@given(tiny_models(), st.booleans())
def test_breaking_symmetries_keeps_every_cost_that_a_network_can_have(case, blank):
    objective, weights = case
    model = WholeModel.of(objective, weights, symmetry=True, blank=blank)
    problem, costs, allowed = model.goals.subproblem(), set(), set()
    for chosen in product([False, True], repeat=weights.size):
        true = problem.true_literals(chosen)
        costs.add(cost := objective.score(pack(model.apply(chosen))).cost)
        assert problem.missed(true) == cost
        if true.issuperset(problem.required):
            allowed.add(cost)
    assert allowed == costs
    if not blank:
        assert problem.true_literals([False] * weights.size).issuperset(problem.required)
        assert (
            objective.score(pack(model.weights)).leads == objective.score(pack(weights)).leads
        ).all()


def test_breaking_symmetries_leaves_one_order_of_the_perceptrons():
    objective, _, _, weights = random_problem(0, 3, 2, 2, 0, 40)
    problem = WholeModel.of(objective, weights, symmetry=True).goals.subproblem()
    choices = product([False, True], repeat=12)
    # Four interchangeable perceptrons, each one of eight.
    assert sum(problem.true_literals(c).issuperset(problem.required) for c in choices) == 330


@every_solver
def test_a_required_order_binds_every_solver(solver):
    problem = Subproblem(choices=4)
    problem.require_order([1, 2], [3, 4])
    for literal, weight in ((1, 5), (2, 3), (-3, 2), (-4, 1)):
        problem.reward(literal, weight)
    assert solve(problem, solver).chosen == (True,) * 4


@both_back_ends
def test_all_the_rows_give_a_proof_on_all_the_data(cli, engine):
    inputs, labels = random_rows(40, 5)
    write("rows.txt", lines_of(np.column_stack([inputs, labels])))
    line = f"{engine} --plain --data rows.txt --per-class 1 --rounds 5"
    record = cli.json(line, "--batch", 10**6)
    assert record["training"]["correct"] == most_correct(inputs, labels) < 40
    assert [(p["scope"], p["by"]) for p in record["search"]["proofs"]] == [
        ("data", "rc2" if engine == "maxsat" else engine)
    ]
    assert "proof: optimal on all the data (40 rows)" in cli(line)
    on_a_part = cli(line, "--batch", 39)
    assert "proof: optimal for this batch of 39 rows only" in on_a_part
    assert "all the data" not in on_a_part


def test_an_optimum_that_is_not_kept_proves_nothing_about_the_weights():
    examples = examples_of(*random_rows(200, 9))
    start = train(examples, Settings(rounds=4, per_class=3, margin=0, noise=0)).network.weights
    outcome = train(
        examples, Settings("cpsat", rounds=5, per_class=3, batch=15, **PLAIN), start
    ).outcome
    assert (outcome.batch.status, outcome.batch.kept, outcome.proofs) == ("optimal", False, [])


def test_a_solver_that_runs_out_of_time_states_its_gap(cli):
    write("rows.txt", lines_of(np.column_stack(random_rows(300, 21))))
    out = cli("maxsat --plain --data rows.txt --per-class 1 --rounds 1")
    assert "the gap that remains is" in out
    assert "proof: none" in out


@both_back_ends
def test_a_neighbourhood_proof_holds_for_the_final_weights(engine, monkeypatch):
    areas, reduce = {}, loop.reduce

    def remember(objective, now, area, *more):
        areas[area.identity(), now.weights.tobytes()] = objective, area
        return reduce(objective, now, area, *more)

    monkeypatch.setattr(loop, "reduce", remember)
    settings = Settings(engine, rounds=60, workers=1, per_class=1, noise=0, free=3, start="random")
    outcome = train(examples_of(*random_rows(300, 9)), settings).outcome
    final = pack(outcome.weights)
    around = [case for (_, weights), case in areas.items() if weights == final.tobytes()]
    assert [proof.scope for proof in outcome.proofs] == ["neighbourhood"]
    assert 0 < len(around) <= outcome.settled <= len(around) + 1  # one led to these weights
    for objective, area in around:
        costs = (
            objective.score(area.apply(final, c)).cost for c in product([False, True], repeat=3)
        )
        assert min(costs) == outcome.history[-1].objective


def test_the_optimum_of_a_sample_is_no_proof():
    settings = Settings("cpsat", rounds=10, per_class=1, free=8, batch=2, start="random")
    outcome = train(examples_of(*random_rows(300, 9)), settings).outcome
    assert sum(kind.optimal for kind in outcome.neighbourhoods) > 0
    assert (sum(kind.exact for kind in outcome.neighbourhoods), outcome.proofs) == (0, [])


@both_back_ends
def test_the_widest_margin_survives_its_flips_and_no_network_survives_more(engine):
    inputs = np.int8([[1] * 7, [1] * 6 + [-1], [-1] * 7, [1] + [-1] * 6])
    labels = np.array([1, 1, 0, 0])
    settings = Settings(engine, rounds=5, per_class=1, max_margin=True, **PLAIN)
    training = train(examples_of(inputs, labels), settings)
    every_line = unpack(np.arange(128, dtype=np.uint64)[:, None], 7)

    def survives(weights, flips):
        masks = every_line[(every_line < 0).sum(axis=1) == flips, None]
        flipped = (masks * inputs).reshape(-1, 7)
        return (binary_network(weights, 1).classify(flipped).reshape(-1, 4) == labels).all()

    report = training.outcome.batch.max_margin
    assert (report.rows, report.flips, report.proved) == (4, 2, True)
    assert survives(training.network.weights, 2)
    assert not any(survives(np.array(pair), 3) for pair in product(every_line, repeat=2))
    assert "widest margin" in training.outcome.proofs[-1].statement


def test_max_margin_needs_the_plain_model(cli):
    assert "max-margin" in cli.error("cpsat --max-margin --free 5")
