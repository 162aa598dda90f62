"""Models of a whole network, and what a run may say that it has proved about them."""

from itertools import product

import numpy as np
import pytest
from conftest import binary_network, lines_of, write
from hypothesis import given, settings
from hypothesis import strategies as st
from subproblems import allowed_choices, examples_of, random_problem, random_rows

from bnnsolve.encoding.encoder import Encoder
from bnnsolve.errors import InputError
from bnnsolve.export.size import size_in_bytes
from bnnsolve.model import Model
from bnnsolve.network import Architecture, Network
from bnnsolve.search.objective import Objective
from bnnsolve.search.packed import Rows, pack_network, unpack, unpack_network
from bnnsolve.search.settings import PLAIN, Settings
from bnnsolve.search.size_limit import SizeLimit
from bnnsolve.search.solve import solve
from bnnsolve.search.whole_model import WholeModel, draw_batch
from bnnsolve.solvers import solve as solve_circuit
from bnnsolve.solvers.circuit import Request

both_engines = pytest.mark.parametrize("engine", ["cpsat", "maxsat"])
TINY = [
    *(Architecture(*shape) for shape in [(2, 1, 3), (2, 1, 4), (2, 2, 2), (3, 1, 3), (2, 3, 1)]),
    Architecture(2, 1, 1, "sparse"),
]


def every_network(shape):
    values = [-1, 1] if shape.kind == "binary" else [-1, 0, 1]
    lines = [np.int8(weights) for weights in product(values, repeat=shape.inputs)]
    if shape.kind == "binary":
        for chosen in product(lines, repeat=shape.perceptrons):
            yield Network(shape, np.array(chosen))
        return
    rules = [(w, t) for w in lines for t in range(w[w < 0].sum(), w[w > 0].sum() + 2)]
    for chosen in product(rules, repeat=shape.perceptrons):
        yield Network(shape, *map(np.array, zip(*chosen, strict=True)))


@given(st.sampled_from(TINY), st.integers(0, 10**6), st.integers(0, 2), st.integers(1, 12))
@settings(max_examples=25)
def test_a_model_has_the_true_costs_and_symmetry_breaking_keeps_them(shape, seed, margin, rows):
    objective, _, perceptrons = random_problem(seed, shape, margin, rows, price=0.3)
    possible = {objective.score(pack_network(each)).cost for each in every_network(shape)}
    start = perceptrons if seed % 2 else None
    model = WholeModel.of(objective, shape, start, symmetry=True)
    circuit, costs = model.goals.circuit(), set()
    for chosen in allowed_choices(circuit):
        costs.add(cost := objective.score(model.apply(chosen)).cost)
        assert model.goals.unscaled(circuit.cost(chosen)) == cost
    assert costs == possible
    if start:
        assert circuit.allows([False] * circuit.choices)
        assert (objective.score(model.basis).leads == objective.score(start).leads).all()


@pytest.mark.parametrize(
    ("shape", "orders"),
    # Four interchangeable perceptrons, each one of 8; or two pairs, each of two out of 9.
    [(Architecture(2, 2, 3), 330), (Architecture(2, 2, 1, "sparse"), 45**2)],
)
def test_breaking_symmetries_leaves_one_order_of_the_perceptrons(shape, orders):
    objective, _, perceptrons = random_problem(0, shape, 0, 1 if shape.kind == "sparse" else 40)
    circuit = WholeModel.of(objective, shape, perceptrons, symmetry=True).goals.circuit()
    assert sum(1 for _ in allowed_choices(circuit)) == orders


@pytest.mark.parametrize("solver", ["cpsat", "rc2"])
@pytest.mark.parametrize("seed", range(3))
def test_the_best_sparse_network_of_each_size_equals_brute_force(solver, seed):
    shape, encoder = Architecture(2, 1, 2, "sparse"), Encoder.for_bits(2, 2)
    objective, _, _ = random_problem(seed, shape, 1, 30, price=0.05)
    sizes_and_costs = [
        (size_in_bytes(Model(network, encoder)), objective.score(pack_network(network)).cost)
        for network in every_network(shape)
    ]
    optima = set()
    for most in sorted({size for size, _ in sizes_and_costs}):
        never = pack_network(Network(shape, np.zeros(shape.shape, np.int8), np.ones(2, int)))
        limit = SizeLimit.of(most, shape, encoder)
        model = WholeModel.of(objective, shape, never if seed else None, seed == 1, limit)
        found = model.apply(solve_circuit(model.goals.circuit(), Request(solver, 30)).chosen)
        assert size_in_bytes(Model(unpack_network(found, shape), encoder)) <= most
        optima.add(best := min(cost for size, cost in sizes_and_costs if size <= most))
        assert objective.score(found).cost == best
    assert len(optima) > 1


@both_engines
def test_all_the_rows_give_a_proof_on_all_the_data(cli, engine):
    inputs, labels = random_rows(40, 5)
    write("rows.txt", lines_of(np.column_stack([inputs, labels])))
    line = f"{engine} --plain --data rows.txt --no-bias --per-class 1 --rounds 5 --workers 1"
    record = cli.json(line, "--batch", 10**6)
    most = max((n.classify(inputs) == labels).sum() for n in every_network(Architecture(2, 1, 5)))
    assert record["training"]["correct"] == most < 40
    ((scope, by, statement),) = (proof.values() for proof in record["search"]["proofs"])
    assert (scope, by) == ("data", "rc2" if engine == "maxsat" else engine)
    assert statement.startswith("optimal on all the data (40 rows)")
    on_a_part = cli(line, "--batch", 39)
    assert "proof: optimal for this batch of 39 rows only" in on_a_part
    assert "all the data" not in on_a_part


@both_engines
def test_the_plain_sparse_model_finds_and_proves_xor(engine):
    inputs, _ = random_rows(60, 3)
    examples = examples_of(inputs, (inputs[:, 0] != inputs[:, 2]).astype(np.int64))
    options = {"network": "sparse", "per_class": 2, "price": 1.0, "rounds": 3, "workers": 1}
    result = solve(examples, Settings(engine, **options, **PLAIN))
    assert (result.correct, result.objective) == (60, 4)
    assert np.count_nonzero(result.network.weights) == 4
    (proof,) = result.report.proofs
    assert (proof.scope, "has a lower objective" in proof.statement) == ("data", True)


def test_an_optimum_that_is_not_kept_proves_nothing_about_the_weights():
    examples = examples_of(*random_rows(200, 9))
    start = solve(examples, Settings(rounds=4, per_class=3, margin=0, noise=0)).network
    settings = Settings("cpsat", rounds=5, workers=1, batch=15, **PLAIN)
    report = solve(examples, settings, start).report
    assert (report.batch.status, report.batch.kept, report.proofs) == ("optimal", False, [])


def test_rc2_is_led_to_the_optimum_of_a_batch_that_it_cannot_solve_at_once():
    inputs, _ = random_rows(100, 51)
    examples = examples_of(inputs, (inputs[:, :9].sum(axis=1) > 0).astype(np.int64))
    result = solve(examples, Settings("maxsat", rounds=50, workers=1, **PLAIN))
    batch = result.report.batch
    assert (batch.status, batch.objective, batch.bound, result.correct) == ("optimal", *[100] * 3)
    assert [stage.stage for stage in result.report.stages] == ["start", "rc2"]


def test_rc2_ends_with_its_best_network_and_a_true_bound_when_it_runs_out_of_time():
    examples = examples_of(*random_rows(300, 21))
    result = solve(examples, Settings("maxsat", rounds=2, workers=1, per_class=1, **PLAIN))
    batch, start = result.report.batch, result.report.stages[0]
    assert (batch.status, batch.kept, result.report.proofs) == ("feasible", True, [])
    assert start.correct < result.correct == batch.objective == batch.bound - batch.gap < 300


def test_a_balanced_batch_is_kept_though_the_commonest_class_has_more_rows_right():
    inputs, _ = random_rows(1000, 9)
    labels = (inputs[:, :6].sum(axis=1) > 3).astype(np.int64)
    settings = Settings("cpsat", rounds=5, workers=1, batch=20, class_weight="balanced", **PLAIN)
    batch = draw_batch(Objective(Rows.of(inputs, labels, 2), 0, 1000), settings)
    assert np.bincount(batch.rows.labels).tolist() == [10, 10]
    start = binary_network(np.ones((6, 9), np.int8), 3)  # Every vote is a tie, won by class 0.
    result = solve(examples_of(inputs, labels), settings, start)
    assert result.report.batch.kept
    assert result.correct < (labels == 0).sum()


def test_a_solver_with_no_model_leaves_the_weights():
    start = binary_network(np.ones((30, 51), dtype=np.int8), 15)
    result = solve(examples_of(*random_rows(500, 51)), Settings("cpsat", time=0.01, **PLAIN), start)
    assert (result.report.batch.status, result.network) == ("unknown", start)


def test_a_model_too_large_for_memory_is_refused():
    with pytest.raises(InputError, match="batch"):
        solve(examples_of(*random_rows(2000, 400)), Settings("cpsat", batch=2000, **PLAIN))


@both_engines
def test_the_widest_margin_survives_its_flips_and_no_network_survives_more(engine):
    inputs = np.int8([[1] * 7, [1] * 6 + [-1], [-1] * 7, [1] + [-1] * 6])
    labels = np.array([1, 1, 0, 0])
    settings = Settings(engine, rounds=5, workers=1, per_class=1, max_margin=True, **PLAIN)
    result = solve(examples_of(inputs, labels), settings)
    every_line = unpack(np.arange(128, dtype=np.uint64)[:, None], 7)

    def survives(weights, flips):
        masks = every_line[(every_line < 0).sum(axis=1) == flips, None]
        flipped = (masks * inputs).reshape(-1, 7)
        return (binary_network(weights, 1).classify(flipped).reshape(-1, 4) == labels).all()

    report = result.report.batch.max_margin
    assert (report.rows, report.flips, report.proved) == (4, 2, True)
    assert survives(result.network.weights, 2)
    assert not any(survives(np.array(pair), 3) for pair in product(every_line, repeat=2))
    assert "widest margin" in result.report.proofs[-1].statement


@pytest.mark.parametrize("more", ["--free 5", "--network sparse"])
def test_max_margin_needs_the_plain_binary_model(cli, bits, more):
    assert "margin" in cli.error(f"cpsat --data {bits} --rounds 1 --max-margin {more}")
