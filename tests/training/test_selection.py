"""Validation within the training rows settles what the user left open."""

from dataclasses import replace

import numpy as np
import pytest

from bnnsolve.encoding.examples import Examples
from bnnsolve.encoding.fitting import Columns
from bnnsolve.progress import Stop, ignore
from bnnsolve.search.settings import Settings
from bnnsolve.tables.frames import table_of
from bnnsolve.training.dataset import Dataset
from bnnsolve.training.selection import select
from bnnsolve.training.train import train


def dataset_of(numbers, labels, weights=None):
    table = replace(table_of(numbers, labels), row_weights=weights)
    return Dataset(table, Columns(table.names[-1]))


def crisp(count=400):
    numbers = np.random.default_rng(0).random((count, 4))
    return dataset_of(numbers, ((numbers[:, 0] > 0.4) & (numbers[:, 1] < 0.7)).astype(int))


def choose(dataset, listener=ignore, stop=None, **options):
    settings = Settings(**{"rounds": 4, "workers": 2} | options)
    return select(dataset, settings, listener, stop or Stop())


def test_the_choice_repeats_and_is_the_candidate_with_the_least_loss():
    first, second = choose(crisp()), choose(crisp())
    assert first.candidates == second.candidates
    (winner,) = (candidate for candidate in first.candidates if candidate.chosen)
    assert winner.loss == min(candidate.loss for candidate in first.candidates)
    assert {candidate.network for candidate in first.candidates} == {"binary", "sparse"}
    assert (first.settings.network, first.settings.margin) == ("sparse", winner.margin)
    assert winner.accuracy > 97
    assert "sparse" in first.statement


def test_the_votes_are_on_rows_that_were_not_fitted():
    rng = np.random.default_rng(1)
    votes, labels, _ = choose(
        dataset_of(rng.random((300, 25)), rng.integers(2, size=300))
    ).validation
    assert np.mean(votes.argmax(axis=1) == labels) < 0.6


def test_given_options_hold_for_every_candidate():
    selection = choose(crisp(), per_class=3, price=1.5, margin=1)
    tried = {(one.network, one.per_class, one.price, one.margin) for one in selection.candidates}
    assert tried == {("sparse", 3, 1.5, 1)}
    assert selection.settings.per_class == 3


def test_a_lone_candidate_is_validated_for_its_probabilities():
    selection = choose(crisp(), network="binary", rounds=8)
    assert (len(selection.candidates), selection.statement) == (1, "")
    assert len(selection.validation.labels) >= 100


def test_the_contests_rows_get_the_contests_network():
    bits = np.random.default_rng(2).choice([-1, 1], (200, 51))
    selection = choose(dataset_of(bits, (bits[:, 0] > 0).astype(int)))
    assert selection.settings == Settings(rounds=4, workers=2, network="binary")
    assert not selection.candidates


@pytest.mark.parametrize("count", [2, 9, 60])
def test_tiny_tables_and_classes_of_one_row_are_learnt(count):
    labels = np.minimum(np.arange(count), 2)
    dataset = dataset_of(np.column_stack([labels + 0.5, np.arange(count) % 2 * 7.5]), labels)
    assert train(dataset, Settings(rounds=2, workers=2)).search.correct == count


def test_rows_without_weight_do_not_judge():
    numbers = np.random.default_rng(3).random((400, 2))
    weights = np.arange(400) % 2 * 2.0
    labels = np.where(weights > 0, numbers[:, 0] > 0.5, numbers[:, 0] < 0.5).astype(int)
    selection = choose(dataset_of(numbers, labels, weights))
    assert selection.validation.weights.all()
    assert max(candidate.accuracy for candidate in selection.candidates) > 95


def test_a_stop_keeps_a_model_that_was_trained():
    stop, dataset = Stop(), crisp()
    selection = choose(dataset, lambda _: stop.set(), stop, workers=1, rounds=20)
    assert (
        selection.model.count_correct(Examples.encode(dataset.table, selection.model.encoder)) > 380
    )


def test_the_time_that_validation_took_is_taken_off():
    assert choose(crisp(), rounds=None, time=0.5).settings.time < 0.5
