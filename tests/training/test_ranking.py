import itertools
from dataclasses import replace

import numpy as np
import pytest

from bnnsolve.encoding.examples import Examples
from bnnsolve.encoding.fitting import Columns
from bnnsolve.model import Model
from bnnsolve.network import Architecture, Network
from bnnsolve.tables.frames import table_of
from bnnsolve.training.forest import tree_labels
from bnnsolve.training.ranking import FOREST_COPIES, Ranking


def fitted(X, y, kind="sparse"):
    table = table_of(X, y)
    return table, Examples.fit(table, Columns(label="-1"), kind).encoder


def rules_model(encoder, rules):
    """Class 1 wins if all the conditions of any rule hold."""
    shape = Architecture(2, len(rules), encoder.width, "sparse")
    weights = np.vstack([np.zeros_like(rules), rules]).astype(np.int8)
    thresholds = np.append(np.ones(len(rules), int), (np.array(rules) > 0).sum(axis=1))
    return Model(Network(shape, weights, thresholds), encoder)


def test_on_a_crisp_table_the_exact_rule_beats_a_smooth_one():
    X = np.array([*itertools.product([-1, 1], repeat=8)])
    table, encoder = fitted(X, ((X[:, :6] > 0).all(axis=1) | (X[:, 7] > 0)).astype(int))
    smooth = [[0, 0, 0, 0, 0, 0, 0, 1]]
    models = [rules_model(encoder, rules) for rules in (smooth, [*smooth, [1] * 6 + [0, 0]])]
    ranking = Ranking.of(table, encoder)
    assert ranking.score(models[0]) < ranking.score(models[1]) <= 100


def test_on_a_noisy_table_the_true_rule_beats_memorised_rows():
    rng = np.random.default_rng(0)
    X = rng.choice([-1, 1], (300, 12))
    y = ((X[:, 0] > 0) ^ (rng.random(300) < 0.15)).astype(int)
    table, encoder = fitted(X, y)
    true, memorised = (rules_model(encoder, rules) for rules in (np.eye(1, 12), X[y == 1]))
    inputs, ranking = encoder.signs(table), Ranking.of(table, encoder)
    assert np.mean(memorised.network.classify(inputs) == y) > 0.97
    assert ranking.score(true) > ranking.score(memorised) + 5


def test_a_score_does_not_depend_on_the_cut_points_of_the_ranking():
    X = np.random.default_rng(1).normal(size=(200, 30))
    table, binary = fitted(X, (X[:, 0] > 0).astype(int), "binary")
    sparse = fitted(X, (X[:, 0] > 0).astype(int))[1]
    assert binary.features != sparse.features
    models = [rules_model(each, np.eye(1, each.width, 5)) for each in (binary, sparse, binary)]
    one, other = ([*map(Ranking.of(table, each).score, models)] for each in (binary, sparse))
    assert one == other
    assert one[0] == one[2] != one[1]


def test_a_score_does_not_depend_on_the_pixel_groups_of_the_ranking():
    images = np.random.default_rng(4).integers(256, size=(200, 4, 4), dtype=np.uint8)
    table = table_of(images, (images[:, 0, 0] > 127).astype(int))
    whole, grouped = (
        Examples.fit(table, Columns(pixel_groups=n), "sparse").encoder for n in (None, 5)
    )
    model = rules_model(whole, np.eye(1, 16))
    assert (
        90 < Ranking.of(table, whole).score(model) == Ranking.of(table, grouped).score(model) < 97
    )


@pytest.mark.parametrize("rows", [2000, FOREST_COPIES + 1])
def test_class_and_row_weights_count(rows):
    X = np.random.default_rng(2).choice([-1, 1], (rows, 5))
    y = (X[:, :3] > 0).all(axis=1).astype(int)
    table, encoder = fitted(X, y)
    model = rules_model(encoder, np.zeros((1, 5)))  # It always answers the rare class.
    assert Ranking.of(table, encoder).score(model) == pytest.approx(12.5, abs=2)
    assert Ranking.of(table, encoder, "balanced").score(model) == pytest.approx(50, abs=1)
    weighted = replace(table, row_weights=1 + 6.0 * y)
    assert 35 < Ranking.of(weighted, encoder).score(model) < 55


def test_a_tree_fits_its_rows_and_labels_others():
    rng = np.random.default_rng(3)
    values = np.array([rng.permutation(600), rng.integers(4, size=600)], np.float32)
    labels = np.where(values[1] == 2, 2, values[0] > 200)
    answers = tree_labels(values, np.array([True, False]), labels, np.arange(300), 10, 0)
    assert (answers == labels)[:300].all()
    assert (answers == labels)[300:].mean() > 0.95
