"""The moves of a sparse network: their gains, their jitter and their size limit."""

import itertools

import numpy as np
import pytest

from bnnsolve.encoding.examples import Examples
from bnnsolve.encoding.fitting import Columns
from bnnsolve.errors import InputError
from bnnsolve.export.size import size_in_bytes
from bnnsolve.model import Model
from bnnsolve.network import Architecture, Network
from bnnsolve.search.objective import Objective
from bnnsolve.search.packed import Rows, count_votes, pack_network, unpack, unpack_network
from bnnsolve.search.settings import Settings
from bnnsolve.search.solve import solve
from bnnsolve.search.sparse_jitter import Jitter
from bnnsolve.search.sparse_kernels import Ledger, Terms, new_bench, sum_stakes, sweep
from bnnsolve.tables.frames import table_of


def examples_of(numbers, labels, kind="sparse"):
    table = table_of(numbers, labels)
    return Examples.fit(table, Columns(table.names[-1]), kind)


def clouds(kind="sparse"):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(600, 8))
    return examples_of(numbers, (numbers @ rng.normal(size=(8, 4))).argmax(axis=1), kind)


def sparse(**options):
    return Settings(**{"network": "sparse", "rounds": 2, "workers": 1} | options)


@pytest.mark.parametrize(("count", "width"), [(1, 1), (64, 64), (127, 256), (1000, 333)])
@pytest.mark.parametrize("gains", [[-2, -1, 0, 1, 2], [2], [-2]])
def test_stakes_are_summed_for_each_input(count, width, gains):
    rng = np.random.default_rng(count)
    inputs = rng.random((count, width)) < np.linspace(0, 1, width)
    bench = new_bench(Rows.of(inputs, np.zeros(count, int), 2))
    bench.gains[:count], bench.slack[:] = rng.choice(gains, count), 0
    bench.slack[: count // 2] = rng.integers(-2, 2, count // 2)
    for side in (0, 1):
        stakes = bench.gains[:count].astype(int) * (bench.slack[:count] == -side)
        assert sum_stakes(bench, side) == stakes.sum()
        assert bench.sums[side, :width].tolist() == (stakes @ inputs).tolist()


@pytest.mark.parametrize(("count", "width", "classes"), [(50, 7, 2), (333, 70, 3), (9000, 5, 2)])
def test_a_quench_never_raises_the_cost_and_keeps_its_accounts(count, width, classes):
    rng = np.random.default_rng(count)
    inputs = rng.choice(np.array([-1, 1], np.int8), (count, width))
    rows = Rows.of(inputs, (inputs[:, -3:] > 0).sum(axis=1) % classes, classes)
    shape = Architecture(classes, 3, width, "sparse")
    weights = rng.choice(np.array([-1, 0, 0, 1], np.int8), shape.shape)
    perceptrons = pack_network(Network(shape, weights, np.zeros(len(weights), int)))
    input_bytes = rng.integers(5, size=width)

    def account():
        uses = np.count_nonzero(unpack_network(perceptrons, shape).weights, axis=0)
        size = uses.sum() + input_bytes[uses > 0].sum() + (perceptrons.reaches >= 0).sum()
        return Ledger(input_bytes, uses, np.array([10_000 - size]))

    objective, ledger, votes = Objective(rows, 2, count), account(), count_votes(rows, perceptrons)
    terms = Terms(2, 0.0, 0.0, 3, 0.5, 3, 0.0, np.zeros(1000, np.float32))
    costs = [objective.score(perceptrons).cost]
    for seed in range(8):
        sweep(rows, perceptrons, votes, np.arange(classes), ledger, terms, seed, bytearray(1))
        costs.append(objective.score(perceptrons).cost)
    assert costs == sorted(costs, reverse=True)
    assert costs[-1] < costs[0]
    assert np.array_equal(votes.T, unpack_network(perceptrons, shape).votes(inputs))
    assert all(map(np.array_equal, ledger, account()))


@pytest.mark.parametrize(
    "rule", [lambda x: x.any(axis=1), lambda x: x.all(axis=1), lambda x: x[:, :4].sum(axis=1) % 2]
)
def test_truth_tables_are_learnt(rule):
    bits = np.array([*itertools.product([0, 1], repeat=5)])
    assert solve(examples_of(bits, rule(bits).astype(int)), sparse(rounds=4)).correct == 32


def test_a_higher_price_buys_fewer_weights():
    cheap, dear = (solve(clouds(), sparse(price=price)).network for price in (0.3, 6))
    assert 0 < 2 * np.count_nonzero(dear.weights) < np.count_nonzero(cheap.weights)


def test_jitter_moves_numbers_along_their_levels_and_nothing_else():
    rng = np.random.default_rng(1)
    cells = np.column_stack([rng.random((3000, 5)).astype(object), rng.choice([*"abc"], 3000)])
    examples = examples_of(cells, rng.integers(2, size=3000))
    rows = Rows.of(examples.inputs, examples.labels, 2)
    Jitter.of(examples.encoder, 0.1, rng).move(rows, rng)
    after = unpack(rows.words.T, rows.width)
    *numbers, category = examples.encoder.parts.values()
    assert np.array_equal(after[:, category], examples.inputs[:, category])
    for part in numbers:
        assert (np.diff(after[:, part]) <= 0).all()
        moved = (after[:, part] - examples.inputs[:, part]).sum(axis=1) / 2
        assert abs(moved.mean()) < 0.4
        assert moved.std() == pytest.approx(0.1 * (part.stop - part.start), rel=0.2)


@pytest.mark.parametrize("limit", [4, 40, 200])
def test_every_reported_network_fits_even_from_a_larger_start(limit):
    examples, seen = clouds(), []
    for start in (None, solve(examples, sparse()).network):
        result = solve(examples, sparse(max_bytes=limit), start, lambda at: seen.append(at.best))
        sizes = [size_in_bytes(Model(each.network, examples.encoder)) for each in [*seen, result]]
        assert max(sizes) <= limit
        assert sizes[-1] > 0.7 * limit


@pytest.mark.parametrize("kind", ["binary", "sparse"])
def test_a_limit_that_cannot_be_met_is_refused_with_one_that_can(kind):
    examples = clouds(kind)
    with pytest.raises(InputError, match="too small") as refusal:
        solve(examples, sparse(network=kind, max_bytes=1))
    least = int(str(refusal.value).split()[-2].replace(",", ""))
    network = solve(examples, sparse(network=kind, max_bytes=least)).network
    assert size_in_bytes(Model(network, examples.encoder)) == least


def test_a_thousand_small_classes_are_learnt():
    rng, labels = np.random.default_rng(0), np.arange(5000) % 1000
    bits = (rng.random((1000, 60)) < 0.5)[labels] ^ (rng.random((len(labels), 60)) < 0.1)
    result = solve(examples_of(bits.astype(int), labels), sparse(rounds=80))
    assert result.correct > 0.95 * len(labels)
