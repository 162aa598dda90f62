"""Train one network from random weights until its learning error has converged."""

import math
from dataclasses import dataclass

import numpy as np

from bnnsolve.arrays import Floats
from bnnsolve.progress import Stop
from bnnsolve.study.backprop import (
    LEARNING,
    PENALISED,
    VALIDATION,
    Learner,
    Rule,
    Split,
    mean_error,
    run_epochs,
)
from bnnsolve.study.layers import Layers, random_layers

# Progress is a fall of the penalised learning error by both of these amounts together.
RELATIVE_PROGRESS = 0.01
ABSOLUTE_PROGRESS = 3e-4
PATIENT_SHARE = 0.25  # of the epochs so far: the longer a run, the longer a plateau it may cross
PATIENT_STEPS = 2000  # A small set has few weight changes in an epoch.
COOLINGS = 2
COOLING = 0.3
DIVERGED = 100  # times the error of the random weights
EPOCHS_AT_ONCE = 1000


@dataclass(frozen=True)
class Run:
    """A run is one network's training, from random weights to convergence."""

    layers: Layers  # at convergence
    frozen: Layers  # at the least validation error
    epochs: int
    curves: Floats  # the learning and validation errors: of each epoch from 0, or only at the end

    @property
    def learning_error(self) -> float:
        """Return the learning error at convergence."""
        return float(self.curves[-1, 0])

    @property
    def validation_error(self) -> float:
        """Return the validation error at convergence."""
        return float(self.curves[-1, 1])

    @property
    def freezing_epoch(self) -> int:
        """Return the epoch at which early stopping ends the run."""
        return int(self.curves[:, 1].argmin())

    @property
    def least_validation_error(self) -> float:
        """Return the validation error at the freezing epoch."""
        return float(self.curves[:, 1].min())


def converge(
    split: Split, hidden: int, rule: Rule, patience: int, seed: list[int], traced: bool, stop: Stop
) -> Run | None:
    """Train a network, or return None if it diverges or is stopped.

    Only a `traced` run is validated after every epoch, and so can be frozen early. Its curve of
    learning errors holds those that were met during each epoch.
    """
    inputs, targets = split.learning
    rng = np.random.default_rng(seed)
    start = random_layers(inputs.shape[1], hidden, targets.shape[1], rng)
    learner, shuffling = Learner.of(start, min(rule.batch, len(inputs))), int(rng.integers(2**62))
    patience = max(patience, math.ceil(PATIENT_STEPS / math.ceil(len(inputs) / rule.batch)))
    stopped = np.frombuffer(stop.flag, np.bool_)

    def measure() -> Floats:
        return np.array([[mean_error(learner, patterns, rule) for patterns in split]])

    curves = [measure()]
    first, least = curves[0][0].tolist()
    # The random weights' penalty is at most λ for each weight.
    ceiling = DIVERGED * (first + 1) + rule.strength / float(learner.scale)
    record, epochs = math.inf, 0
    for cooling in range(COOLINGS + 1):
        last = epochs + patience + 1
        while epochs < last:
            count = min(last - epochs, EPOCHS_AT_ONCE)
            errors = np.empty((count, VALIDATION + 1 if traced else 1))
            run_epochs(learner, split, rule, shuffling + epochs, errors, least, stopped)
            if stop.is_set() or not errors[:, PENALISED].max() < ceiling:
                return None
            for error in errors[:, PENALISED].tolist():
                epochs += 1
                if error < record * (1 - RELATIVE_PROGRESS) - ABSOLUTE_PROGRESS:
                    wait = patience if cooling else max(patience, int(PATIENT_SHARE * epochs))
                    record, last = error, epochs + wait + 1
            if traced:
                curves.append(errors[:, LEARNING:])
                least = min(least, float(errors[:, VALIDATION].min()))
        # What is left may be the jitter of the mini-batches, which a lower rate settles.
        rule = rule._replace(rate=rule.rate * COOLING)
    curve = np.concatenate(curves) if traced else measure()
    return Run(learner.layers, learner.frozen, epochs, curve) if np.isfinite(curve).all() else None
