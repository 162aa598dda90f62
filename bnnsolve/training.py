"""The one training function behind the command line, the estimator and the study."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnnsolve.accuracy import Accuracy
from bnnsolve.arrays import Signs
from bnnsolve.data.examples import Examples
from bnnsolve.errors import VerificationError
from bnnsolve.network import Network
from bnnsolve.search.noise import Copier
from bnnsolve.search.objective import Objective
from bnnsolve.search.outcome import Outcome
from bnnsolve.search.packed import Rows, pack
from bnnsolve.search.plan import default_noise
from bnnsolve.search.settings import Settings
from bnnsolve.search.stages import search

ROBUST_NOISE = 0.1  # at least
ROBUST_WORDS = 300_000
ROBUST_STREAM = np.random.SeedSequence(0, spawn_key=(2**31,))  # no --seed leads to this one


@dataclass(frozen=True)
class Training:
    """A search, finished or under way. Its weights are to be had only through the verifier."""

    examples: Examples
    rows: Rows
    outcome: Outcome

    @cached_property
    def network(self) -> Network:
        network = Network(self.outcome.weights, self.examples.encoder)
        verified, claimed = network.count_correct(self.examples), self.outcome.history[-1].correct
        if verified != claimed:
            raise VerificationError(
                f"the search counts {claimed} correct rows but the verifier {verified}; "
                "these weights were not written"
            )
        return network

    @property
    def accuracy(self) -> Accuracy:
        """On the training rows, so no estimate of the accuracy on others."""
        return Accuracy(self.outcome.history[-1].correct, len(self.examples))

    def robust_accuracy(self) -> Accuracy:
        """On noisy copies that depend on the training rows alone, and that no search has seen."""
        rng, noise = (
            np.random.default_rng(ROBUST_STREAM),
            max(ROBUST_NOISE, default_noise(self.rows)),
        )
        copier = Copier.of(self.rows, self.examples.encoder.groups, noise, 0.0, rng)
        count = ROBUST_WORDS // len(self.rows.words)
        scored = Objective(copier.copies(count, rng), 0, count).score(pack(self.network.weights))
        return Accuracy(scored.correct, count)


def train(
    examples: Examples,
    settings: Settings,
    start: Signs | None = None,
    watcher: Callable[[Training], None] = lambda _: None,
    stop: threading.Event | None = None,
) -> Training:
    """`watcher` is called at the start and after every step. Set `stop` to finish early."""
    rows = Rows.of(examples.inputs, examples.labels, len(examples.encoder.classes.names))

    def listener(outcome: Outcome) -> None:
        watcher(Training(examples, rows, outcome))

    groups = examples.encoder.groups
    return Training(
        examples, rows, search(rows, groups, settings, start, listener, stop or threading.Event())
    )
