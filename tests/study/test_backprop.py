import numpy as np
import pytest

from bnnsolve.progress import Stop
from bnnsolve.study import backprop
from bnnsolve.study.backprop import (
    NO_PENALTY,
    WEIGHT_DECAY,
    WEIGHT_ELIMINATION,
    Learner,
    Patterns,
    Rule,
    Split,
)
from bnnsolve.study.convergence import converge
from bnnsolve.study.layers import Layers, outputs_of, random_layers
from bnnsolve.study.losses import normalised_loss, paired_difference, row_losses
from bnnsolve.study.matmul import multiply, roomy_matrix

ACTIVATIONS = [np.tanh, lambda net: 1 / (1 + np.exp(-net)), lambda net: np.maximum(net, 0)]
RNG = np.random.default_rng(0)
PATTERNS = Patterns(
    RNG.normal(size=(7, 4)).astype(np.float32), np.eye(3, dtype=np.float32)[np.arange(7) % 3]
)
LAYERS = random_layers(4, 5, 3, RNG)


def objective(layers, rule):
    """The definition, in double precision."""

    def with_bias(values):
        return np.column_stack([values, -np.ones(len(values))])

    outputs = (
        with_bias(ACTIVATIONS[rule.activation](with_bias(PATTERNS.inputs) @ layers[0])) @ layers[1]
    )
    logs = outputs - np.log(np.exp(outputs).sum(axis=1, keepdims=True))
    errors = -PATTERNS.targets * logs if rule.softmax else (outputs - PATTERNS.targets) ** 2
    squares = np.concatenate([matrix[:-1].ravel() ** 2 for matrix in layers])
    penalty = [0, squares.sum(), (squares / (1 / len(squares) + squares)).sum()][rule.penalty]
    return errors.sum() / 7 + rule.strength * penalty


def gradient_of(rule):
    learner = Learner.of(LAYERS, 7)
    backprop.present(learner, PATTERNS, np.arange(7), rule, rule.rate)
    return learner.gradient


def mean_error(layers, patterns, rule, batch=3):
    return backprop.mean_error(Learner.of(layers, batch), patterns, rule)


def penalty_of(layers, rule):
    return backprop.penalty(Learner.of(layers, 1), rule)


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 5, 2), (8, 8, 8), (17, 4, 9), (16, 30, 21)])
@pytest.mark.parametrize("spare", [0, 1])
def test_the_small_product_equals_numpys(shape, spare):
    lines, depth, columns = shape
    right, product = roomy_matrix(depth, columns), roomy_matrix(lines, columns + spare)
    right[:], left = RNG.normal(size=right.shape), np.float32(RNG.normal(size=(lines, depth)))
    multiply(left, right, product)
    assert product[:, :columns] == pytest.approx(left @ right, abs=1e-5)


@pytest.mark.parametrize("activation", range(3))
def test_predictions_need_no_compiler_to_equal_the_trained_outputs(activation):
    learner = Learner.of(LAYERS, 7)
    backprop.mean_error(learner, PATTERNS, Rule(activation, False, 7, 0.1, 0.8))
    expected = outputs_of(LAYERS, PATTERNS.inputs, activation)
    assert learner.outputs == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("penalty", [NO_PENALTY, WEIGHT_DECAY, WEIGHT_ELIMINATION])
@pytest.mark.parametrize("softmax", [True, False])
@pytest.mark.parametrize("activation", range(3))
def test_gradients_match_finite_differences(activation, softmax, penalty):
    rule = Rule(activation, softmax, 7, 0.1, 0.8, penalty, 0.05)
    measured = mean_error(LAYERS, PATTERNS, rule) + penalty_of(LAYERS, rule)
    assert measured == pytest.approx(objective(LAYERS, rule), rel=1e-5)
    for layer, slopes in enumerate(gradient_of(rule)):
        for place in np.ndindex(slopes.shape):
            up, down = ([matrix.astype(np.float64) for matrix in LAYERS] for _ in range(2))
            up[layer][place] += 1e-6
            down[layer][place] -= 1e-6
            expected = (objective(up, rule) - objective(down, rule)) / 2e-6
            assert slopes[place] / 7 == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("penalty", [WEIGHT_DECAY, WEIGHT_ELIMINATION])
def test_thresholds_are_not_penalised(penalty):
    plain = Rule(0, True, 7, 0.1, 0.8)
    for without, with_it in zip(
        gradient_of(plain), gradient_of(plain._replace(penalty=penalty, strength=1.0)), strict=True
    ):
        assert (without[-1] == with_it[-1]).all()
        assert (without[:-1] != with_it[:-1]).all()


def test_the_penalties_match_a_worked_example():
    layers = Layers(np.float32([[1], [9]]), np.float32([[2], [9]]))
    rule = Rule(0, False, 1, 0.1, 0.8, WEIGHT_DECAY, 0.1)
    assert penalty_of(layers, rule) == pytest.approx(0.1 * (1 + 4))
    assert penalty_of(layers, rule._replace(penalty=WEIGHT_ELIMINATION)) == pytest.approx(
        0.1 * (1 / 1.5 + 4 / 4.5)
    )


def test_a_step_is_the_gradient_plus_the_momentum_of_the_last():
    rule = Rule(0, True, 7, 0.1, 0.8)
    learner = Learner.of(LAYERS, 7)
    learner.steps.to_hidden[:], learner.steps.to_output[:] = LAYERS
    backprop.present(learner, PATTERNS, np.arange(7), rule, rule.rate)
    for after, before, slopes in zip(learner.layers, LAYERS, gradient_of(rule), strict=True):
        assert after == pytest.approx(before + 0.8 * before - 0.1 * slopes, abs=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_training_crosses_the_plateau_of_exclusive_or(seed):
    corners = np.float32([[-1, -1], [-1, 1], [1, -1], [1, 1]])
    patterns = Patterns(corners, np.eye(2, dtype=np.float32)[[0, 1, 1, 0]])
    run = converge(
        Split(patterns, patterns), 6, Rule(0, True, 32, 0.002, 0.8), 50, [seed], True, Stop()
    )
    assert run.learning_error < 0.01


def test_early_stopping_goes_back_to_the_least_validation_error():
    noise = [Patterns(*RNG.normal(size=(2, 20, 3)).astype(np.float32)) for _ in range(2)]
    rule = Rule(0, False, 32, 0.002, 0.8)
    run = converge(Split(*noise), 10, rule, 50, [0], True, Stop())
    assert mean_error(run.frozen, noise[1], rule) == pytest.approx(run.least_validation_error)
    assert run.least_validation_error < run.validation_error


def test_the_normalised_losses_match_worked_examples():
    truth = np.array([1.0, 2.0, 6.0])
    assert (
        normalised_loss(row_losses(np.array([2.0, 2.0, 4.0]), truth, False), truth, False) == 5 / 14
    )
    truth = np.array([0, 1, 1, 1, 2, 2])
    assert (
        normalised_loss(row_losses(np.array([0, 1, 1, 1, 2, 0]), truth, True), truth, True) == 1 / 3
    )


def test_the_paired_interval_matches_a_worked_example():
    gap = paired_difference(np.array([1.0, 5, 9, 2]), np.array([2.0, 7, 12, 6]))
    assert (gap.mean, gap.low, gap.high) == pytest.approx((2.5, 0.4457, 4.5543), abs=1e-3)
