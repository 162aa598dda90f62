"""Whole searches by annealing, through the function that every interface calls."""

import itertools
import pickle
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from conftest import bit_rows

from bnnsolve.encoding.examples import Examples
from bnnsolve.encoding.fitting import Columns
from bnnsolve.errors import InputError
from bnnsolve.progress import Stop
from bnnsolve.search import anneal
from bnnsolve.search.budget import Budget
from bnnsolve.search.result import SearchReport
from bnnsolve.search.schedule import cycles
from bnnsolve.search.settings import PLAIN, Settings
from bnnsolve.search.solve import solve
from bnnsolve.tables.frames import table_of


def examples_of(inputs, labels):
    return Examples.fit(table_of(np.asarray(inputs), np.asarray(labels, dtype=int)), Columns())


def majorities(count=200, width=9):
    rows = np.array(bit_rows(count, width))
    return examples_of(rows[:, :-1], rows[:, -1])


def recalls(network, examples):
    matrix = network.confusion_matrix(examples.inputs, examples.labels)
    return matrix.diagonal() / matrix.sum(axis=1)


def test_a_seed_repeats_exactly_and_another_differs():
    examples, settings = majorities(), Settings(rounds=2, workers=2)
    first, again, other = (solve(examples, replace(settings, seed=s)).network for s in (1, 1, 2))
    assert first == again
    assert first != other


def test_a_counted_run_is_the_same_whether_or_not_its_team_holds_together(monkeypatch):
    examples, settings = majorities(3000, 21), Settings(rounds=3, workers=2)
    monkeypatch.setattr(anneal, "SHORTEST_SHARE", 1e-9)
    real, sizes, networks = anneal.Team.of, [], []
    for patience in (0.0, 0.02):

        def teams(size, rows, _patience=0.0, patience=patience):
            sizes.append(size)
            return real(size, rows, patience)

        monkeypatch.setattr(anneal.Team, "of", teams)
        networks.append(solve(examples, settings).network)
    assert set(sizes) == {1, 2}
    assert networks[0] == networks[1]


@pytest.mark.parametrize("width", [9, 70])
def test_annealing_learns_a_rule_that_holds_on_unseen_rows(width):
    rng = np.random.default_rng(0)
    inputs = rng.choice(np.int8([-1, 1]), (3000, width))
    labels = inputs @ rng.choice([-1, 1], width) > 0
    seen = examples_of(inputs[:2000], labels[:2000])
    unseen = Examples.encode(table_of(inputs[2000:], labels[2000:].astype(int)), seen.encoder)
    assert recalls(solve(seen, Settings(rounds=6, workers=1)).network, unseen).min() > 0.85


RULES = {
    "or": lambda bits: bits[:, 0] | bits[:, 1],
    "any": lambda bits: bits.any(axis=1),
    "all": lambda bits: bits.all(axis=1),
    "xor": lambda bits: bits[:, 0] ^ bits[:, 1],
}


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("width", [2, 3, 5])
def test_a_truth_table_is_learnt_exactly(rule, width):
    bits = np.array([*itertools.product([0, 1], repeat=width)] * 6)
    result = solve(examples_of(bits, RULES[rule](bits)), Settings(rounds=5, workers=1))
    assert result.correct == len(bits)


def overlapping_rare_class(seed):
    rng, labels = np.random.default_rng(seed), np.arange(2000) % 50 == 0
    return examples_of(rng.random((2000, 14)) < 0.38 + 0.24 * labels[:, None], labels)


def test_balanced_classes_trade_accuracy_for_the_recall_of_a_rare_class():
    seen, unseen = map(overlapping_rare_class, (0, 1))
    plain, balanced = (
        recalls(solve(seen, Settings(rounds=4, workers=1, class_weight=weight)).network, unseen)
        for weight in (None, "balanced")
    )
    assert plain[0] > 0.98 > balanced[0]
    assert balanced[1] > 0.4 > plain[1]


def test_a_rare_class_that_can_be_told_apart_is_found():
    numbers = np.random.default_rng(0).random((3000, 3))
    examples = examples_of(numbers, numbers[:, 0] > 0.99)
    assert recalls(solve(examples, Settings(rounds=10, workers=1)).network, examples).min() > 0.95


@pytest.mark.parametrize("noise", [0.0, 0.1])
@pytest.mark.parametrize("light", [0.0, 0.2])
def test_heavy_rows_outvote_light_ones_and_all_are_counted(noise, light):
    rows = np.array(bit_rows(100))
    inputs, labels = np.tile(rows[:, :-1], (3, 1)), np.r_[rows[:, -1], np.tile(1 - rows[:, -1], 2)]
    weights = np.r_[np.ones(100), np.full(200, light)]
    examples = replace(examples_of(inputs, labels), row_weights=weights)
    result = solve(examples, Settings(rounds=3, workers=1, noise=noise))
    right = result.network.classify(examples.inputs) == examples.labels
    assert right[:100].mean() > 0.9
    assert (result.correct, result.training_rows) == (right.sum(), 300)


def test_warps_teach_what_a_few_images_do_not():
    def bars(count, spread, seed):
        rng, images = np.random.default_rng(seed), np.zeros((count, 28, 28), np.uint8)
        for number, image in enumerate(images):
            column = 9 + 9 * (number % 2) + rng.choice(spread)
            image[4:24, column] = 255
        return table_of(images, np.arange(count) % 2)

    seen = Examples.fit(bars(4, [0], 0), Columns())
    unseen = Examples.encode(bars(40, [-1, 1], 1), seen.encoder)
    warped, plain = (solve(seen, Settings(rounds=4, workers=1, warp=warp)) for warp in (None, 0))
    assert recalls(warped.network, unseen).mean() == 1 > recalls(plain.network, unseen).mean()


def test_a_stop_ends_the_search_with_the_best_so_far():
    stop, events = Stop(), []

    def listener(event):
        events.append(event)
        if event.stage == "anneal":
            stop.set()

    result = solve(majorities(), Settings(rounds=10**6), listener=listener, stop=stop)
    first = pickle.loads(pickle.dumps(events[0].best))
    assert (first.improved, first.interrupted, len(first.report.history)) == (False, False, 1)
    assert (result.improved, result.interrupted) == (True, True)
    assert result.objective < first.objective
    assert (
        msgspec.json.decode(msgspec.json.encode(result.report), type=SearchReport) == result.report
    )


def test_a_search_ends_when_nothing_is_left_to_gain():
    result = solve(majorities(), Settings(rounds=10**9, noise=0, margin=1))
    assert (result.objective, result.interrupted) == (0, False)
    assert [proof.scope for proof in result.report.proofs] == ["data"]


def test_time_ends_a_counted_run_and_a_generous_limit_does_not_steer_it():
    examples = majorities()
    assert solve(examples, Settings(rounds=10**9, time=0.2)).improved
    free, limited = (solve(examples, Settings(rounds=2, time=t)).network for t in (None, 500))
    assert free == limited
    assert Budget(1.0, 100, Stop(), started=Budget(1, 1, Stop()).started - 2).used(1) == 1


def test_given_weights_are_never_made_worse():
    examples = majorities()
    start = solve(examples, Settings(rounds=2, per_class=3)).network
    result = solve(examples, Settings(rounds=1, seed=1), start)
    assert result.network.architecture == start.architecture
    assert result.objective <= result.report.stages[0].objective


@pytest.mark.parametrize("seconds", [0.05, 17, 60, 600, 86_400])
def test_a_long_run_finishes_a_short_cooling_first_and_keeps_most_time_for_the_last(seconds):
    spans = np.array(cycles(seconds)) * seconds
    assert spans[0, 0] == 0
    assert (spans[1:, 0] == spans[:-1, 1]).all()
    assert spans[0, 1] == pytest.approx(seconds if seconds < 18 else 3)
    assert spans[-1, 1] - spans[-1, 0] > 0.8 * seconds


def test_a_model_too_large_for_memory_is_refused():
    with pytest.raises(InputError, match="use `batch="):
        solve(majorities(2000, 400), Settings("cpsat", batch=2000, **PLAIN))


@pytest.mark.parametrize(
    "fault",
    [{"time": 0}, {"network": "dense"}, {"class_weight": "even"}, {"warp": -1}, {"max_bytes": 0}],
)
def test_a_bad_setting_is_named(fault):
    with pytest.raises(InputError, match=f"`{next(iter(fault))}`"):
        Settings(**fault)
