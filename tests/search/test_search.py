"""Whole searches, through the function that every interface calls."""

from dataclasses import replace

import numpy as np
import pytest
from conftest import bit_rows

from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.examples import Examples
from bnnsolve.errors import InputError, VerificationError
from bnnsolve.parallel import Stop
from bnnsolve.search.lns import Kind, Proposal, choose
from bnnsolve.search.reduction import Neighbourhood
from bnnsolve.search.result import KindReport
from bnnsolve.search.settings import ENGINES, PLAIN, Settings
from bnnsolve.solvers.circuit import Solution, Status
from bnnsolve.training.train import train


def examples(count=200, width=9, seed=0):
    rows = np.array(bit_rows(count, width, seed))
    return Examples(rows[:, :-1].astype(np.int8), rows[:, -1], Encoder.for_bits(width, 2))


@pytest.mark.parametrize("engine", ENGINES)
def test_a_seed_repeats_exactly_and_another_differs(engine):
    settings = Settings(
        engine, rounds=4, workers=2, start="anneal" if engine == "anneal" else "random"
    )
    first, again, other = (
        train(examples(), replace(settings, seed=s)).network.weights for s in (1, 1, 2)
    )
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize("width", [9, 70])
def test_annealing_learns_a_rule_that_holds_on_unseen_rows(width):
    rng = np.random.default_rng(0)
    inputs = rng.choice(np.int8([-1, 1]), (3000, width))
    labels = (inputs @ rng.choice([-1, 1], width) > 0).astype(np.int64)
    seen, unseen = (
        Examples(inputs[i], labels[i], Encoder.for_bits(width, 2))
        for i in (slice(2000), slice(2000, None))
    )
    assert train(seen, Settings(rounds=6, workers=2)).network.count_correct(unseen) > 850


@pytest.mark.parametrize("engine", ["cpsat", "maxsat"])
def test_a_solver_alone_learns_and_never_takes_a_worse_step(engine):
    training = train(
        examples(), Settings(engine, rounds=30, workers=2, start="random", per_class=3)
    )
    outcome = training.outcome
    objectives = [snapshot.objective for snapshot in outcome.history]
    assert [stage.stage for stage in outcome.stages] == ["start", outcome.settings.back_end]
    assert objectives == sorted(objectives, reverse=True)
    assert sum(kind.tried for kind in outcome.neighbourhoods) == 60
    assert sum(kind.gain for kind in outcome.neighbourhoods) == objectives[0] - objectives[-1]
    assert training.accuracy.percent > 85


@pytest.mark.parametrize("engine", ["cpsat", "maxsat"])
def test_the_plain_model_counts_the_correct_rows_of_its_batch(engine):
    training = train(examples(24, 5), Settings(engine, rounds=50, per_class=3, batch=24, **PLAIN))
    batch = training.outcome.batch
    assert (batch.rows, batch.status) == (24, "optimal")
    assert batch.objective == batch.bound == training.network.count_correct(training.examples)


def test_a_solver_with_no_model_leaves_the_weights():
    start = np.ones((30, 51), dtype=np.int8)
    training = train(examples(500, 51), Settings("maxsat", time=0.01, **PLAIN), start)
    assert training.outcome.batch.status == "unknown"
    assert (training.network.weights == start).all()


def test_the_pool_is_offered_after_a_warm_start():
    outcome = train(examples(), Settings("cpsat", rounds=20, workers=2, per_class=3)).outcome
    assert all(kind.tried for kind in outcome.neighbourhoods)
    assert "pool" in [kind.name for kind in outcome.neighbourhoods]


def test_a_rare_class_is_not_given_up():
    rng = np.random.default_rng(0)
    labels = (np.arange(4000) % 50 == 0).astype(np.int64)
    inputs = np.where(rng.random((4000, 21)) < 0.35 + 0.3 * labels[:, None], 1, -1).astype(np.int8)
    inputs[:, 14:] = 1
    seen, unseen = (
        Examples(inputs[i], labels[i], Encoder.for_bits(21, 2))
        for i in np.split(np.arange(4000), 2)
    )
    matrix = train(seen, Settings(rounds=6)).network.confusion_matrix(unseen)
    assert (matrix.diagonal() / matrix.sum(axis=1)).min() > 0.4


def test_a_stop_ends_the_search_with_the_best_so_far():
    stop = Stop()

    def watcher(training):
        if len(training.outcome.history) > 1:
            stop.set()

    outcome = train(examples(), Settings("cpsat", rounds=10**6), watcher=watcher, stop=stop).outcome
    assert outcome.interrupted
    assert outcome.history[-1].objective < outcome.history[0].objective


def test_weights_that_the_verifier_disputes_are_withheld():
    training = train(examples(), Settings(rounds=2))
    training.outcome.weights = -training.outcome.weights
    with pytest.raises(VerificationError):
        _ = training.network


def test_a_model_too_large_for_memory_is_refused():
    with pytest.raises(InputError, match="use --batch"):
        train(examples(2000, 400), Settings("cpsat", batch=2000, **PLAIN))


@pytest.mark.parametrize(("status", "grows"), [(Status.OPTIMAL, True), (Status.UNKNOWN, False)])
def test_the_size_follows_what_the_solver_proves(status, grows):
    kind = Kind(KindReport("flips", 6.0))
    area = Neighbourhood.of(np.arange(6), np.ones((6, 1), np.uint64))
    kind.learn(Proposal(kind, area, 1.0, Solution(status), 0.1, 0.1), 0, counted=False, adapt=True)
    assert (kind.report.size > 6) == grows


def test_neighbourhoods_are_chosen_by_gain_per_second():
    quick, slow = Kind(KindReport("a", 4), 100, 1), Kind(KindReport("b", 4), 100, 10)
    rng = np.random.default_rng(0)
    assert 0.75 < np.mean([choose([quick, slow], rng) is quick for _ in range(400)]) < 0.9
