"""One training run: from random weights until the learning error has converged."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.linalg  # noqa: F401  # the kernels' BLAS, whose threads can be limited only once it is loaded

from bnnsolve.arrays import Flags, Floats
from bnnsolve.jit import compiled
from bnnsolve.parallel import Stop
from bnnsolve.study.backprop import (
    Layers,
    Patterns,
    Rule,
    epoch,
    mean_error,
    penalty_of,
    random_layers,
    zeros_like,
)

# Progress is a fall of the penalised learning error by both of these amounts together.
RELATIVE_PROGRESS = 0.01
ABSOLUTE_PROGRESS = 3e-4
PATIENT_SHARE = 0.25  # of the epochs so far: the longer a run, the longer a plateau it may cross
PATIENT_STEPS = 2000  # a small set has few weight changes in an epoch
COOLINGS = 2
COOLING = 0.3
DIVERGED = 100  # times the error of the random weights


class Diverged(ArithmeticError):
    pass


class Split(NamedTuple):
    learning: Patterns
    validation: Patterns


@dataclass(frozen=True)
class Run:
    layers: Layers  # at convergence
    frozen: Layers  # at the least validation error
    epochs: int
    curves: Floats  # the learning and validation errors: after each epoch from 0, or only the last

    @property
    def learning_error(self) -> float:
        return float(self.curves[-1, 0])

    @property
    def validation_error(self) -> float:
        return float(self.curves[-1, 1])

    @property
    def freezing_epoch(self) -> int:
        return int(self.curves[:, 1].argmin())

    @property
    def least_validation_error(self) -> float:
        return float(self.curves[:, 1].min())


def converge(
    split: Split,
    hidden: int,
    rule: Rule,
    patience: int,
    seed: list[int],
    traced: bool,
    stop: Stop | None = None,
) -> Run:
    """Only a `traced` run measures both errors after every epoch, and so can be frozen early.

    A run that is stopped has no result, like one that diverges.
    """
    inputs, targets = split.learning
    rng = np.random.default_rng(seed)
    layers = random_layers(inputs.shape[1], hidden, targets.shape[1], rng)
    frozen = Layers(layers.to_hidden.copy(), layers.to_output.copy())
    patience = max(patience, math.ceil(PATIENT_STEPS / math.ceil(len(inputs) / rule.batch)))
    stopped = np.frombuffer((stop or Stop()).flag, np.bool_)
    epochs, curves = _converge(
        layers, frozen, split, rule, patience, int(rng.integers(2**62)), traced, stopped
    )
    if epochs < 0 or not np.isfinite(curves).all():
        raise Diverged
    return Run(layers, frozen, epochs, curves)


@compiled
def _errors(layers: Layers, split: Split, rule: Rule) -> tuple[float, float]:
    return mean_error(layers, split.learning, rule), mean_error(layers, split.validation, rule)


@compiled
def _converge(
    layers: Layers,
    frozen: Layers,
    split: Split,
    rule: Rule,
    patience: int,
    seed: int,
    traced: bool,
    stopped: Flags,
) -> tuple[int, Floats]:
    steps, curves = zeros_like(layers), [_errors(layers, split, rule)]
    first, least_validation = curves[0][0] + penalty_of(layers, rule), curves[0][1]
    record, record_epoch, epochs, coolings = first, 0, 0, 0
    while True:
        epochs += 1
        error = epoch(layers, steps, split.learning, rule, seed + epochs) + penalty_of(layers, rule)
        if stopped[0] or not error < DIVERGED * (first + 1):
            return -1, np.array(curves)
        if traced:
            curves.append(_errors(layers, split, rule))
            if curves[-1][1] < least_validation:
                least_validation = curves[-1][1]
                for layer in range(2):
                    source, target = layers[layer].reshape(-1), frozen[layer].reshape(-1)
                    for i in range(len(source)):
                        target[i] = source[i]
        if error < record * (1 - RELATIVE_PROGRESS) - ABSOLUTE_PROGRESS:
            record, record_epoch = error, epochs
        elif epochs - record_epoch > max(
            patience, PATIENT_SHARE * record_epoch if coolings == 0 else 0
        ):
            if coolings == COOLINGS:
                return epochs, np.array(curves if traced else [_errors(layers, split, rule)])
            # What is left may be the jitter of the mini-batches, which a lower rate settles.
            rule = Rule(
                rule.activation,
                rule.softmax,
                rule.batch,
                rule.rate * COOLING,
                rule.momentum,
                rule.penalty,
                rule.strength,
            )
            record_epoch, coolings = epochs, coolings + 1
