"""The solver loop, through the function that every interface calls."""

import numpy as np
import pytest
from subproblems import allowed_choices, examples_of, random_rows

from bnnsolve.export.size import size_in_bytes
from bnnsolve.model import Model
from bnnsolve.network import Architecture, Network
from bnnsolve.progress import Stop
from bnnsolve.search import lns
from bnnsolve.search.choices import Neighbourhood
from bnnsolve.search.packed import pack_network
from bnnsolve.search.result import KindReport
from bnnsolve.search.settings import Settings
from bnnsolve.search.solve import solve
from bnnsolve.solvers.circuit import Solution, Status

both_engines = pytest.mark.parametrize("engine", ["cpsat", "maxsat"])


def alone(engine, rounds, **more):
    return Settings(engine, rounds=rounds, **{"workers": 1, "start": "random"} | more)


def sparse(engine, rounds, **more):
    plain = {"noise": 0.0, "jitter": 0.0, "margin": 0, "price": 1.0}
    return alone(engine, rounds, network="sparse", **plain | more)


def majority(count=200, width=9):
    inputs, _ = random_rows(count, width)
    return examples_of(inputs, (inputs[:, :3].sum(axis=1) > 0).astype(np.int64))


@pytest.fixture
def asked(monkeypatch):
    """The objective, the network, the neighbourhood and the goals of every subproblem."""
    found, reduce = [], lns.reduce

    def remember(objective, now, area, *more):
        goals, coverage = reduce(objective, now, area, *more)
        found.extend([(objective, now, area, goals)] * (len(objective.rows.labels) > 2))
        return goals, coverage

    monkeypatch.setattr(lns, "reduce", remember)
    return found


@both_engines
def test_a_solver_alone_learns_repeats_and_never_reports_a_worse_network(engine):
    result, again = (solve(majority(), alone(engine, 40, workers=2, per_class=3)) for _ in range(2))
    objectives = [snapshot.objective for snapshot in result.report.history]
    assert [stage.stage for stage in result.report.stages] == ["start", result.settings.back_end]
    assert objectives == sorted(objectives, reverse=True)
    assert sum(kind.tried for kind in result.report.neighbourhoods) == 80
    assert result.correct > 170
    assert result.network == again.network


def test_rows_are_drawn_afresh_and_the_loop_ends_on_those_of_the_objective(asked):
    result = solve(majority(), alone("maxsat", 60, per_class=3))
    batches = [objective.rows.words.tobytes() for objective, *_ in asked]
    assert len(set(batches)) == 10
    assert len(asked[-1][0].rows.labels) == result.report.objective_rows


def test_the_loop_stops_when_the_objective_is_0():
    result = solve(majority(30), alone("maxsat", 10**6, margin=0, noise=0))
    assert (result.objective, result.interrupted) == (0, False)
    assert [(proof.scope, proof.by) for proof in result.report.proofs] == [("data", "counting")]


def test_a_stop_keeps_what_was_gained_on_fresh_rows():
    stop, events = Stop(), []

    def listener(event):
        events.append(event)
        if len(events) == 3:
            stop.set()

    result = solve(majority(), alone("maxsat", 10**6), listener=listener, stop=stop)
    assert result.interrupted
    assert result.objective < result.report.history[0].objective


@pytest.mark.parametrize(
    "settings",
    [
        alone("cpsat", 60, per_class=1, noise=0, free=3),
        alone("maxsat", 300, per_class=1, noise=0.1, free=3),
        sparse("maxsat", 60, per_class=1, price=2.5, free=1),
    ],
)
def test_a_neighbourhood_proof_holds_for_the_final_network_on_the_objective(settings, asked):
    result = solve(examples_of(*random_rows(300, 9)), settings)
    objective, final = asked[-1][0], pack_network(result.network)
    around = {
        area.identity(): (area, goals)
        for rows, now, area, goals in asked
        if rows is objective and all(map(np.array_equal, now.perceptrons, final))
    }
    (proof,) = result.report.proofs
    claimed = int(proof.statement.split("for ")[1].split()[0])
    assert 0 < claimed <= len(around) + 1  # One more may have led to this network.
    for area, goals in around.values():
        costs = [
            objective.score(area.apply(final, c)).cost for c in allowed_choices(goals.circuit())
        ]
        assert min(costs) == result.objective


def test_the_optimum_of_a_sample_is_no_proof():
    settings = alone("cpsat", 10, per_class=1, free=8, batch=2)
    report = solve(examples_of(*random_rows(300, 9)), settings).report
    assert sum(kind.optimal for kind in report.neighbourhoods) > 0
    assert (sum(kind.exact for kind in report.neighbourhoods), report.proofs) == (0, [])


@both_engines
@pytest.mark.parametrize("concept", ["xor", "rare conjunction"])
def test_a_new_rule_jumps_a_plateau_on_which_every_single_step_loses(engine, concept):
    inputs, _ = random_rows(2000, 30)
    holds = inputs[:, 3] != inputs[:, 17] if concept == "xor" else (inputs[:, 5:10] > 0).all(axis=1)
    examples, shape = examples_of(inputs, holds.astype(np.int64)), Architecture(2, 2, 30, "sparse")
    start = Network(shape, np.zeros(shape.shape, np.int8), np.ones(4, np.int64))
    price, base = (
        (70.0, min(holds.sum(), (~holds).sum())) if concept == "xor" else (2.0, holds.sum())
    )
    for position in range(30):
        for sign in (-1, 1):
            assert ((inputs[:, position] == sign) != holds).sum() + price > base
    result = solve(examples, sparse(engine, 150, price=price, start="given"), start)
    assert result.correct == 2000
    assert np.count_nonzero(result.network.weights) == (4 if concept == "xor" else 5)


def test_a_rule_is_found_among_more_rows_than_16_bits_can_count():
    inputs, _ = random_rows(80_000, 12)
    examples = examples_of(inputs, (inputs[:, :3] > 0).all(axis=1).astype(np.int64))
    assert solve(examples, sparse("cpsat", 30, per_class=1)).correct == 80_000


@both_engines
def test_a_sparse_network_stays_within_its_size(engine):
    examples = majority(400, 12)
    free, tight = (
        solve(examples, sparse(engine, 60, per_class=2, max_bytes=most)) for most in (None, 7)
    )
    sizes = [size_in_bytes(Model(result.network, examples.encoder)) for result in (free, tight)]
    assert sizes[0] > 7 >= sizes[1]
    assert free.correct > tight.correct > 260


@pytest.mark.parametrize(
    ("status", "quick", "gain", "grows"),
    [
        (Status.OPTIMAL, True, 0, True),
        (Status.OPTIMAL, True, 5, False),
        (Status.OPTIMAL, False, 0, False),
        (Status.UNKNOWN, True, 0, False),
    ],
)
def test_a_neighbourhood_grows_only_while_it_is_easy_and_fruitless(status, quick, gain, grows):
    kind, six = lns.Kind(None, KindReport("flips", 6.0)), np.arange(6)
    area = Neighbourhood.of_flips(np.ones((6, 6), np.int8), six, six, six)
    kind.learn(lns.Proposal(kind, None, area, 1, Solution(status), 0, 0, 1, quick), gain, True)
    assert (kind.report.size > 6) == grows
