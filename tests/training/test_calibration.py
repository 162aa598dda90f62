"""Probabilities agree with the predictions, and beat the class frequencies on new rows."""

import msgspec
import numpy as np
import pytest

from bnnsolve.network import Architecture, Network
from bnnsolve.training.calibration import (
    Calibration,
    calibrate,
    calibrate_on_training,
    put_first,
    softmax,
)


def draw(rng, rows, classes, slope, skew=0.0):
    """Return votes, and labels that follow them with the given slope."""
    votes = rng.binomial(15, 0.5, (rows, classes))
    truth = softmax(slope * votes - skew * np.arange(classes))
    labels = (truth.cumsum(axis=1) < rng.random((rows, 1))).sum(axis=1)
    return votes, labels


def log_loss(probabilities, labels):
    return -np.log(probabilities[np.arange(len(labels)), labels]).mean()


@pytest.mark.parametrize("classes", [2, 3, 26])
def test_the_likeliest_class_is_the_predicted_one_even_in_a_tie(classes):
    rng = np.random.default_rng(classes)
    votes = rng.integers(0, 3, (2000, classes))
    for slope in (1e-3, 1.0, 500.0):
        calibration = Calibration(slope, rng.normal(0, 3, classes).tolist(), 0.01)
        probabilities = calibration.probabilities(votes)
        assert np.array_equal(probabilities.round(6).argmax(axis=1), votes.argmax(axis=1))
        assert np.allclose(probabilities.sum(axis=1), 1, atol=1e-12, rtol=0)
        assert probabilities.min() > 0


def test_only_the_classes_above_the_winner_are_levelled():
    shares = np.array([[0.2, 0.5, 0.25, 0.05], [0.7, 0.1, 0.1, 0.1]])
    expected = [[0.35, 0.35, 0.25, 0.05], [0.7, 0.1, 0.1, 0.1]]
    assert np.allclose(put_first(shares, np.array([0, 0])), expected, atol=1e-5)


@pytest.mark.parametrize("slope", [0.1, 0.7, 2.0])
def test_many_rows_give_the_true_slope(slope):
    fitted = calibrate(*draw(np.random.default_rng(0), 30_000, 4, slope))
    assert fitted.slope == pytest.approx(slope, rel=0.1)


@pytest.mark.parametrize(("classes", "slope", "skew"), [(2, 0.4, 0.5), (2, 5, 0), (19, 1, 0.1)])
def test_a_few_dozen_rows_beat_the_class_frequencies(classes, slope, skew):
    rng = np.random.default_rng(1)
    votes, labels = draw(rng, 5000, classes, slope, skew)
    frequencies = np.tile(np.bincount(labels) / len(labels), (len(labels), 1))
    for _ in range(5):
        fitted = calibrate(*draw(rng, 48, classes, slope, skew))
        assert log_loss(fitted.probabilities(votes), labels) < log_loss(frequencies, labels)


def test_votes_that_say_nothing_or_lie_still_make_a_calibration_that_can_be_stored():
    labels = np.arange(40) % 2
    for votes in (np.zeros((40, 2), int), 15 * np.eye(2, dtype=int)[1 - labels]):
        fitted = calibrate(votes, labels)
        assert msgspec.json.decode(msgspec.json.encode(fitted), type=Calibration) == fitted
        assert np.allclose(fitted.probabilities(votes), 0.5, atol=0.01)


def test_a_weight_of_zero_removes_a_row():
    votes, labels = draw(np.random.default_rng(2), 200, 3, 1.0)
    weights = (np.arange(200) < 120).astype(float)
    assert calibrate(votes, labels, weights) == calibrate(votes[:120], labels[:120])


def test_training_rows_are_trusted_only_when_they_outnumber_the_weights():
    rng = np.random.default_rng(3)
    shape = Architecture(2, 15, 21)
    network = Network(shape, rng.choice(np.int8([-1, 1]), shape.shape))
    inputs = rng.choice(np.int8([-1, 1]), (20_000, 21))
    labels = network.classify(inputs)
    for rows, trust in ((50, 0.5), (20_000, 1)):
        cautious = calibrate_on_training(network, inputs[:rows], labels[:rows])
        naive = calibrate(network.votes(inputs[:rows]), labels[:rows])
        assert cautious.slope == pytest.approx(trust * naive.slope, rel=0.05)


def test_with_many_classes_a_sample_gives_the_slope_and_all_rows_the_frequencies():
    rng = np.random.default_rng(0)
    labels = np.arange(4000) % 400
    votes = rng.integers(4, size=(4000, 400))
    votes[np.arange(4000), labels] += 4
    fitted = calibrate(votes, labels)
    assert fitted.slope > 1
    assert not any(fitted.offsets)
