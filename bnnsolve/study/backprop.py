"""Train one hidden layer by backpropagation with a momentum term.

The error is the mean over rows of the cross-entropy (softmax output) or of the squared error
(linear output). A penalty on the weights, but not on the thresholds, is added to it.
"""

import math
from typing import NamedTuple

import numpy as np

from bnnsolve.arrays import Flags, Floats, Ints, Singles
from bnnsolve.jit import borrowing, compiled, inlined, scramble
from bnnsolve.study import layers as plain
from bnnsolve.study.layers import HALF, LOGISTIC, ONE, TANH, TWO, ZERO, Layers, elimination_scale
from bnnsolve.study.matmul import multiply, roomy_matrix

NO_PENALTY, WEIGHT_DECAY, WEIGHT_ELIMINATION = range(3)
PENALISED, LEARNING, VALIDATION = range(3)  # the errors that are noted after an epoch
NEGLIGIBLE = np.float32(1e-15)  # Decaying further would reach denormal numbers, which are slow.

tanh = inlined(plain.tanh)


class Patterns(NamedTuple):
    """Patterns are rows of inputs, with the outputs that they should give."""

    inputs: Singles
    targets: Singles  # 1-of-n for classes, standardised for a quantity

    def take(self, rows: Ints) -> "Patterns":
        """Return a copy of some rows."""
        return Patterns(self.inputs[rows], self.targets[rows])


class Split(NamedTuple):
    """A split is the patterns that a network learns from, and those that it is judged by."""

    learning: Patterns
    validation: Patterns


class Rule(NamedTuple):
    """A rule says how a network computes and how it learns."""

    activation: int
    softmax: bool
    batch: int
    rate: float  # per example: a batch's gradients are summed
    momentum: float
    penalty: int = NO_PENALTY
    strength: float = 0.0  # λ


class Learner(NamedTuple):
    """A learner is a network in training, with working space for one batch."""

    layers: Layers
    steps: Layers  # the last change of each weight, which carries the momentum
    gradient: Layers
    frozen: Layers  # the weights at the least validation error so far
    inputs: Singles  # These and the hidden values end in the unit that is fixed at -1.
    hidden: Singles
    hidden_deltas: Singles
    outputs: Singles
    output_deltas: Singles
    from_output: Singles  # `layers.to_output`, transposed
    scale: np.float32  # weight elimination's c

    @staticmethod
    def of(start: Layers, batch: int) -> "Learner":
        """Return a learner that begins with a copy of the given weights."""
        layers, steps, gradient, frozen = (
            Layers(*(roomy_matrix(*matrix.shape) for matrix in start)) for _ in range(4)
        )
        layers.to_hidden[:], layers.to_output[:] = frozen.to_hidden[:], frozen.to_output[:] = start
        hidden, outputs = start.to_output.shape
        return Learner(
            layers,
            steps,
            gradient,
            frozen,
            inputs=np.full((batch, len(start.to_hidden)), -1, np.float32),
            hidden=roomy_matrix(batch, hidden),
            hidden_deltas=roomy_matrix(batch, hidden),
            outputs=roomy_matrix(batch, outputs),
            output_deltas=roomy_matrix(batch, outputs),
            from_output=roomy_matrix(outputs, hidden),
            scale=np.float32(elimination_scale(start)),
        )


@compiled
def run_epochs(
    learner: Learner,
    split: Split,
    rule: Rule,
    seed: int,
    errors: Floats,
    least: float,
    stopped: Flags,
) -> None:
    """Train an epoch for each line of `errors`, and note there the penalised error that was met.

    If the lines have room, they also take that error without the penalty, and the validation
    error. The weights are then frozen whenever the validation error falls below `least`.
    """
    order = np.empty(len(split.learning.inputs), np.int64)
    validation_order = np.arange(len(split.validation.inputs))
    for epoch in range(len(errors)):
        if stopped[0]:
            return
        shuffle(order, seed + epoch)
        met = present(learner, split.learning, order, rule, rule.rate)
        errors[epoch, PENALISED] = met + penalty(learner, rule)
        if errors.shape[1] > VALIDATION:
            errors[epoch, LEARNING] = met
            error = present(learner, split.validation, validation_order, rule, 0.0)
            errors[epoch, VALIDATION] = error
            if error < least:
                least = error
                for layer in range(2):
                    for i in range(learner.layers[layer].size):
                        learner.frozen[layer].flat[i] = learner.layers[layer].flat[i]


def mean_error(learner: Learner, patterns: Patterns, rule: Rule) -> float:
    """Return the learner's mean error, without any penalty."""
    return present(learner, patterns, np.arange(len(patterns.inputs)), rule, 0.0)


@inlined
def shuffle(order: Ints, seed: int) -> None:
    """Fill `order` with a random permutation of its places."""
    stream = scramble(np.uint64(seed))
    for place in range(len(order)):
        bits = scramble(stream + np.uint64(place)) >> np.uint64(32)
        other = bits * np.uint64(place + 1) >> np.uint64(32)
        order[place] = order[other]
        order[other] = place


@borrowing
def present(learner: Learner, patterns: Patterns, order: Ints, rule: Rule, rate: float) -> float:
    """Show the rows a batch at a time, learn unless `rate` is 0, and return the mean error."""
    error = 0.0
    for start in range(0, len(order), len(learner.inputs)):
        rows = order[start : start + len(learner.inputs)]
        forward(learner, patterns.inputs, rows, rule.activation)
        error += compare(learner, patterns.targets, rows, rule.softmax)
        if rate:
            backward(learner, len(rows), rule.activation)
            descend(learner, len(rows), rule, rate)
    return error / len(order)


@inlined
def forward(learner: Learner, inputs: Singles, rows: Ints, activation: int) -> None:
    """Load the given rows, and compute their hidden values and outputs."""
    batch, hidden = learner.inputs[: len(rows)], learner.hidden[: len(rows)]
    for place in range(len(rows)):
        row = np.uint64(rows[place])
        for column in range(inputs.shape[1]):
            batch[place, column] = inputs[row, column]
    multiply(batch, learner.layers.to_hidden, hidden)
    values = hidden.flat
    if activation == TANH:
        for i in range(hidden.size):
            values[i] = tanh(values[i])
    elif activation == LOGISTIC:
        for i in range(hidden.size):
            values[i] = HALF + HALF * tanh(HALF * values[i])
    else:
        for i in range(hidden.size):
            values[i] = max(values[i], ZERO)
    for place in range(len(rows)):
        hidden[place, -1] = -ONE
    multiply(hidden, learner.layers.to_output, learner.outputs)


@inlined
def compare(learner: Learner, targets: Singles, rows: Ints, softmax: bool) -> float:
    """Return the batch's summed error, and set its derivatives by the outputs."""
    outputs, deltas, error = learner.outputs, learner.output_deltas, 0.0
    width = outputs.shape[1]
    if not softmax:
        for place in range(len(rows)):
            for unit in range(width):
                miss = outputs[place, unit] - targets[rows[place], unit]
                deltas[place, unit] = TWO * miss
                error += miss * miss
        return error
    for place in range(len(rows)):
        highest = outputs[place, 0]
        for unit in range(width):
            highest = max(highest, outputs[place, unit])
        for unit in range(width):
            outputs[place, unit] -= highest
    for i in range(len(rows) * width):
        # This is exp, in a form that vectorises.
        half = tanh(HALF * outputs.flat[i])
        deltas.flat[i] = (ONE + half) / (ONE - half)
    for place in range(len(rows)):
        row, total, wanted = np.uint64(rows[place]), ZERO, ZERO
        for unit in range(width):
            total += deltas[place, unit]
            wanted += targets[row, unit] * outputs[place, unit]
        error += math.log(total) - float(wanted)
        for unit in range(width):
            deltas[place, unit] = deltas[place, unit] * (ONE / total) - targets[row, unit]
    return error


@inlined
def backward(learner: Learner, count: int, activation: int) -> None:
    """Compute the gradient of the summed error of the batch's first `count` rows."""
    hidden, deltas, weights = learner.hidden[:count], learner.hidden_deltas, learner.layers[1]
    multiply(hidden.T, learner.output_deltas, learner.gradient.to_output)
    for output in range(weights.shape[1]):
        for unit in range(len(weights)):
            learner.from_output[output, unit] = weights[unit, output]
    multiply(learner.output_deltas[:count], learner.from_output, deltas)
    for i in range(hidden.size):
        value = hidden.flat[i]
        if activation == TANH:
            deltas.flat[i] *= ONE - value * value
        elif activation == LOGISTIC:
            deltas.flat[i] *= value * (ONE - value)
        else:
            deltas.flat[i] *= np.float32(value > 0)
    multiply(learner.inputs[:count].T, deltas, learner.gradient.to_hidden)


@inlined
def descend(learner: Learner, count: int, rule: Rule, rate: float) -> None:
    """Add `count` rows' share of the penalty to the gradient, and take a step down it."""
    pull, scale = np.float32(2 * rule.strength * count), learner.scale
    for layer in range(2):
        matrix = learner.layers[layer]
        weights, steps = matrix.flat, learner.steps[layer].flat
        slopes, penalised = learner.gradient[layer].flat, matrix.size - matrix.shape[1]
        if rule.penalty == WEIGHT_DECAY:
            for i in range(penalised):
                slopes[i] += pull * weights[i]
        elif rule.penalty == WEIGHT_ELIMINATION:
            for i in range(penalised):
                damping = scale + weights[i] * weights[i]
                slopes[i] += pull * scale * weights[i] / (damping * damping)
        for i in range(matrix.size):
            step = np.float32(rule.momentum) * steps[i] - np.float32(rate) * slopes[i]
            steps[i] = ZERO if abs(step) < NEGLIGIBLE else step
            weights[i] += steps[i]


@inlined
def penalty(learner: Learner, rule: Rule) -> float:
    """Return the penalty on the learner's weights."""
    total = 0.0
    for layer in range(2 if rule.penalty != NO_PENALTY else 0):
        matrix = learner.layers[layer]
        for i in range(matrix.size - matrix.shape[1]):
            square = matrix.flat[i] * matrix.flat[i]
            share = square if rule.penalty == WEIGHT_DECAY else square / (learner.scale + square)
            total += float(share)
    return rule.strength * total
