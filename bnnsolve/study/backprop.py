"""Backpropagation with a momentum term, for one hidden layer.

The error is the mean over rows of the cross-entropy (softmax output) or of the squared error
(linear output). A penalty on the weights, but not on the thresholds, is added to it.
"""

import math
from typing import NamedTuple

import numpy as np

from bnnsolve.arrays import Ints, Singles
from bnnsolve.jit import compiled, inlined, scramble

TANH, LOGISTIC, RELU = range(3)
NO_PENALTY, WEIGHT_DECAY, WEIGHT_ELIMINATION = range(3)

ROWS_AT_ONCE = 128
NEGLIGIBLE = np.float32(1e-15)  # decaying further would reach denormal numbers, which are slow
ZERO, HALF, ONE, TWO = (np.float32(number) for number in (0, 0.5, 1, 2))


class Layers(NamedTuple):
    """In each matrix, the last line holds the thresholds: the weights from a unit fixed at -1."""

    to_hidden: Singles
    to_output: Singles


class Patterns(NamedTuple):
    inputs: Singles
    targets: Singles  # 1-of-n for classes, standardised for a quantity

    def take(self, rows: Ints) -> "Patterns":
        return Patterns(self.inputs[rows], self.targets[rows])


class Rule(NamedTuple):
    activation: int
    softmax: bool
    batch: int
    rate: float  # per example: a batch's gradients are summed
    momentum: float
    penalty: int = NO_PENALTY
    strength: float = 0.0  # λ


class Batch(NamedTuple):
    """Working space for a number of rows."""

    inputs: Singles
    targets: Singles
    hidden: Singles
    outputs: Singles
    hidden_deltas: Singles
    output_deltas: Singles


def random_layers(inputs: int, hidden: int, outputs: int, rng: np.random.Generator) -> Layers:
    def matrix(fan_in: int, fan_out: int) -> Singles:
        return (rng.uniform(-1, 1, (fan_in + 1, fan_out)) / math.sqrt(fan_in)).astype(np.float32)

    return Layers(matrix(inputs, hidden), matrix(hidden, outputs))


@compiled
def zeros_like(layers: Layers) -> Layers:
    return Layers(np.zeros_like(layers.to_hidden), np.zeros_like(layers.to_output))


@compiled
def new_batch(layers: Layers, rows: int) -> Batch:
    inputs = np.empty((rows, len(layers.to_hidden) - 1), dtype=np.float32)
    hidden = np.empty((rows, len(layers.to_output) - 1), dtype=np.float32)
    outputs = np.empty((rows, layers.to_output.shape[1]), dtype=np.float32)
    return Batch(inputs, outputs.copy(), hidden, outputs, hidden.copy(), outputs.copy())


@inlined
def expm1(x: np.float32) -> np.float32:
    """exp(x) - 1 for x <= 0, to single precision. Unlike the C library's, it vectorises."""
    y = max(x, np.float32(-20)) * np.float32(1 / 64)
    series = ONE + y * np.float32(1 / 5) * (
        ONE + y * np.float32(1 / 6) * (ONE + y * np.float32(1 / 7))
    )
    value = y * (
        ONE + y * HALF * (ONE + y * np.float32(1 / 3) * (ONE + y * np.float32(1 / 4) * series))
    )
    for _ in range(6):
        value *= value + TWO
    return value


@inlined
def tanh(x: np.float32) -> np.float32:
    shrunk = expm1(-TWO * abs(x))
    return np.float32(math.copysign(shrunk / (shrunk + TWO), x))


@inlined
def activate(net: Singles, activation: int) -> None:
    if activation == TANH:
        for i in range(len(net)):
            net[i] = tanh(net[i])
    elif activation == LOGISTIC:
        for i in range(len(net)):
            net[i] = HALF + HALF * tanh(HALF * net[i])
    else:
        for i in range(len(net)):
            net[i] = max(net[i], ZERO)


@inlined
def slope(value: np.float32, activation: int) -> np.float32:
    """The derivative of an activation, in terms of its value."""
    if activation == TANH:
        return ONE - value * value
    return value * (ONE - value) if activation == LOGISTIC else np.float32(value > 0)


@compiled
def weigh(below: Singles, matrix: Singles, net: Singles) -> None:
    np.dot(below, matrix[:-1], net)
    for row in range(len(net)):
        for unit in range(net.shape[1]):
            net[row, unit] -= matrix[-1, unit]


@compiled
def forward(layers: Layers, inputs: Singles, batch: Batch, activation: int) -> None:
    weigh(inputs, layers.to_hidden, batch.hidden)
    activate(batch.hidden.reshape(-1), activation)
    weigh(batch.hidden, layers.to_output, batch.outputs)


@compiled
def outputs_of(layers: Layers, inputs: Singles, activation: int) -> Singles:
    batch = new_batch(layers, len(inputs))
    forward(layers, inputs, batch, activation)
    return batch.outputs


@compiled
def compare(batch: Batch, targets: Singles, softmax: bool) -> float:
    """The summed error. Its derivatives by the outputs go to `output_deltas`."""
    outputs, deltas, error = batch.outputs, batch.output_deltas, 0.0
    rows, width = outputs.shape
    if not softmax:
        for row in range(rows):
            for unit in range(width):
                miss = outputs[row, unit] - targets[row, unit]
                deltas[row, unit] = TWO * miss
                error += miss * miss
        return error
    for row in range(rows):
        highest = outputs[row, 0]
        for unit in range(width):
            highest = max(highest, outputs[row, unit])
        for unit in range(width):
            deltas[row, unit] = outputs[row, unit] - highest
            error -= targets[row, unit] * deltas[row, unit]
    flat = deltas.reshape(-1)
    for i in range(len(flat)):
        flat[i] = ONE + expm1(flat[i])
    for row in range(rows):
        total = ZERO
        for unit in range(width):
            total += deltas[row, unit]
        error += math.log(total)
        for unit in range(width):
            deltas[row, unit] = deltas[row, unit] * (ONE / total) - targets[row, unit]
    return error


@compiled
def blame(below: Singles, deltas: Singles, gradient: Singles) -> None:
    np.dot(below.T, deltas, gradient[:-1])
    gradient[-1] = 0
    for row in range(len(deltas)):
        for unit in range(deltas.shape[1]):
            gradient[-1, unit] -= deltas[row, unit]


@compiled
def backpropagate(layers: Layers, batch: Batch, rule: Rule, gradient: Layers) -> float:
    """The batch's summed error. `gradient` takes its gradient, with a share of the penalty's."""
    forward(layers, batch.inputs, batch, rule.activation)
    error = compare(batch, batch.targets, rule.softmax)
    blame(batch.hidden, batch.output_deltas, gradient.to_output)
    np.dot(batch.output_deltas, layers.to_output[:-1].T, batch.hidden_deltas)
    deltas, hidden = batch.hidden_deltas.reshape(-1), batch.hidden.reshape(-1)
    for i in range(len(deltas)):
        deltas[i] *= slope(hidden[i], rule.activation)
    blame(batch.inputs, batch.hidden_deltas, gradient.to_hidden)

    pull, scale = np.float32(2 * rule.strength * len(batch.inputs)), elimination_scale(layers)
    for layer in range(2):
        weights, slopes = layers[layer][:-1].reshape(-1), gradient[layer].reshape(-1)
        if rule.penalty == WEIGHT_DECAY:
            for i in range(len(weights)):
                slopes[i] += pull * weights[i]
        elif rule.penalty == WEIGHT_ELIMINATION:
            for i in range(len(weights)):
                damping = scale + weights[i] * weights[i]
                slopes[i] += pull * scale * weights[i] / (damping * damping)
    return error


@compiled
def elimination_scale(layers: Layers) -> np.float32:
    """c = 1/N for N weights, thresholds not counted."""
    return np.float32(1 / (layers.to_hidden[:-1].size + layers.to_output[:-1].size))


@compiled
def penalty_of(layers: Layers, rule: Rule) -> float:
    total, scale = 0.0, elimination_scale(layers)
    for layer in range(2 if rule.penalty != NO_PENALTY else 0):
        for weight in layers[layer][:-1].reshape(-1):
            square = weight * weight
            total += float(square if rule.penalty == WEIGHT_DECAY else square / (scale + square))
    return rule.strength * total


@compiled
def mean_error(layers: Layers, patterns: Patterns, rule: Rule) -> float:
    batch, error = new_batch(layers, ROWS_AT_ONCE), 0.0
    for start in range(0, len(patterns.inputs), ROWS_AT_ONCE):
        inputs = patterns.inputs[start : start + ROWS_AT_ONCE]
        if len(inputs) < ROWS_AT_ONCE:
            batch = new_batch(layers, len(inputs))
        forward(layers, inputs, batch, rule.activation)
        error += compare(batch, patterns.targets[start : start + ROWS_AT_ONCE], rule.softmax)
    return error / len(patterns.inputs)


@compiled
def epoch(layers: Layers, steps: Layers, patterns: Patterns, rule: Rule, seed: int) -> float:
    """One pass over the shuffled rows. `steps` carries the momentum. Returns the mean error met."""
    count = len(patterns.inputs)
    order, stream = np.arange(count), scramble(np.uint64(seed))
    for place in range(1, count):
        other = scramble(stream + np.uint64(place)) % np.uint64(place + 1)
        order[place], order[other] = order[other], order[place]

    batch, gradient, error = new_batch(layers, min(rule.batch, count)), zeros_like(layers), 0.0
    rate, momentum = np.float32(rule.rate), np.float32(rule.momentum)
    for start in range(0, count, rule.batch):
        if count - start < len(batch.inputs):
            batch = new_batch(layers, count - start)
        load(batch.inputs, patterns.inputs, order[start:])
        load(batch.targets, patterns.targets, order[start:])
        error += backpropagate(layers, batch, rule, gradient)
        for layer in range(2):
            descend(
                layers[layer].reshape(-1),
                steps[layer].reshape(-1),
                gradient[layer].reshape(-1),
                rate,
                momentum,
            )
    return error / count


@inlined
def load(target: Singles, source: Singles, rows: Ints) -> None:
    for place in range(len(target)):
        row = rows[place]
        for column in range(target.shape[1]):
            target[place, column] = source[row, column]


@inlined
def descend(
    weights: Singles, steps: Singles, slopes: Singles, rate: np.float32, momentum: np.float32
) -> None:
    for i in range(len(weights)):
        step = momentum * steps[i] - rate * slopes[i]
        steps[i] = ZERO if abs(step) < NEGLIGIBLE else step
        weights[i] += steps[i]
