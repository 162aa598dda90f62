"""Augmented rows, and how weights decide how often a row is drawn."""

import numpy as np
import pytest
from test_kernels import random_problem

from bnnsolve.search.augment import Augmenter, count_repeats
from bnnsolve.search.nearest import Neighbours
from bnnsolve.search.packed import Rows, unpack


def test_noise_redraws_its_share_of_the_inputs_and_keeps_the_labels():
    objective, inputs, labels, _ = random_problem(0, 100, 2, 1, 0, 50)
    rng = np.random.default_rng(0)
    copies = Augmenter.of(objective.rows, np.arange(100), 0.2, 0, rng).draw(5000, rng)
    distances = (100 - unpack(copies.words.T, 100).astype(int) @ inputs.T) / 200
    assert distances.min(axis=1).mean() == pytest.approx(0.1, abs=0.01)
    assert (labels[distances.argmin(axis=1)] == copies.labels).all()


def test_a_copy_of_a_category_is_still_one_of_n():
    rng = np.random.default_rng(0)
    inputs = (2 * np.eye(4)[rng.integers(4, size=(80, 20))] - 1).reshape(80, 80).astype(np.int8)
    rows = Rows.of(inputs, np.arange(80) % 2, 2)
    copies = Augmenter.of(rows, np.arange(80) // 4, 0.4, 0.4, rng).draw(500, rng)
    assert (unpack(copies.words.T, 80).reshape(500, 20, 4).sum(axis=2) == -2).all()


def test_neighbours_are_the_nearest_other_rows_of_the_class():
    objective, inputs, labels, _ = random_problem(1, 70, 3, 1, 0, 90)
    friends = Neighbours.of(objective.rows, np.random.default_rng(0)).friends
    distances = (inputs[:, None] != inputs).sum(axis=2) + 999 * (
        (labels[:, None] != labels) | np.eye(90, dtype=bool)
    )
    found = np.take_along_axis(distances, friends.astype(int), axis=1)
    assert (np.sort(found) == np.sort(distances)[:, :8]).all()


def repeats(labels, weights=None, balanced=False):
    weights = None if weights is None else np.array(weights, dtype=float)
    return count_repeats(np.int16(labels), weights, balanced, np.random.default_rng(0))


def test_rare_classes_are_repeated_only_when_classes_are_to_be_balanced():
    labels = [0] * 100 + [1] * 7 + [3] * 60
    assert set(repeats(labels)) == {1}
    counts = repeats(labels, balanced=True)
    assert np.bincount(labels, counts).tolist() == [100, 100, 0, 100]
    assert set(counts[100:107]) == {14, 15}


def test_row_weights_become_repeats_in_proportion():
    assert repeats([0, 1, 0, 1], [0.5, 0, 1.5, 1]).tolist() == [1, 0, 3, 2]
    assert repeats([0, 1], [1, 1.25]).tolist() == [8, 10]
    assert repeats([0, 0, 1, 1], [1, 3, 2, 0], balanced=True).tolist() == [1, 3, 4, 0]


def test_weights_of_any_range_take_bounded_room():
    counts = repeats([0, 1, 1], [1e-12, 1, 3])
    assert counts.tolist() == [0, 25_000, 75_000]


def test_a_row_is_drawn_as_often_as_it_is_repeated():
    rng, rows = np.random.default_rng(0), Rows.of(np.int8([[1], [-1], [1]]), np.arange(3), 3)
    augmenter = Augmenter.of(rows, np.arange(1), 0.1, 0, rng, repeats=np.array([1, 0, 4]))
    assert np.bincount(augmenter.draw(500, rng).labels).tolist() == [100, 0, 400]
