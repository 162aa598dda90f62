"""The one training function behind the command line, the estimator and the study."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bnnsolve.arrays import Signs
from bnnsolve.encoding.examples import Examples
from bnnsolve.errors import VerificationError
from bnnsolve.model import Model, binary_model
from bnnsolve.parallel import Link, Stop
from bnnsolve.progress import Progress
from bnnsolve.search.augment import Augmenter
from bnnsolve.search.objective import Objective
from bnnsolve.search.packed import Perceptrons, Rows, pack
from bnnsolve.search.result import SearchResult
from bnnsolve.search.schedule import default_noise
from bnnsolve.search.settings import Settings
from bnnsolve.search.solve import solve
from bnnsolve.training.accuracy import Accuracy

ROBUST_NOISE = 0.1  # at least
ROBUST_WORDS = 300_000
ROBUST_STREAM = np.random.SeedSequence(0, spawn_key=(2**31,))  # no --seed leads to this one


@dataclass(frozen=True)
class Training:
    """A search, finished or under way. Its weights are to be had only through the verifier."""

    examples: Examples
    rows: Rows
    outcome: SearchResult

    @cached_property
    def network(self) -> Model:
        return verified(self.examples, self.outcome)

    @property
    def accuracy(self) -> Accuracy:
        """On the training rows, so no estimate of the accuracy on others."""
        return Accuracy(self.outcome.report.history[-1].correct, len(self.examples))

    def robust_accuracy(self) -> Accuracy:
        return accuracy_on(robust_copies(self.examples, self.rows), self.network.network.weights)


def verified(examples: Examples, outcome: SearchResult) -> Model:
    network = Model(outcome.network, examples.encoder)
    counted, claimed = network.count_correct(examples), outcome.report.history[-1].correct
    if counted != claimed:
        raise VerificationError(
            f"the search counts {claimed} correct rows but the verifier {counted}; "
            "these weights were not written"
        )
    return network


def packed_rows(examples: Examples) -> Rows:
    return Rows.of(examples.inputs, examples.labels, len(examples.encoder.classes.names))


def robust_copies(examples: Examples, rows: Rows) -> Objective:
    """Noisy copies that depend on the training rows alone, and that no search has seen."""
    rng, noise = np.random.default_rng(ROBUST_STREAM), max(ROBUST_NOISE, default_noise(rows))
    copier = Augmenter.of(rows, examples.encoder.groups, noise, 0.0, rng)
    count = ROBUST_WORDS // len(rows.words)
    return Objective(copier.draw(count, rng), 0, count)


def accuracy_on(copies: Objective, weights: Signs) -> Accuracy:
    return Accuracy(
        copies.score(Perceptrons.binary(pack(weights), weights.shape[1])).correct, copies.real_rows
    )


def train(
    examples: Examples,
    settings: Settings,
    start: Signs | None = None,
    watcher: Callable[[Training], None] = lambda _: None,
    stop: Stop | None = None,
) -> Training:
    """`watcher` is called at the start and after every step. Set `stop` to finish early."""
    rows = packed_rows(examples)

    def listener(event: Progress) -> None:
        if event.best:
            watcher(Training(examples, rows, event.best))

    given = None
    if start is not None:
        given = binary_model(start, len(start) // rows.classes, examples.encoder).network
    result = solve(examples, settings, given, listener, stop)
    if result.solver_error:
        raise ChildProcessError(result.solver_error)
    return Training(examples, rows, result)


def search_task(
    examples: Examples, settings: Settings, start: Signs | None, link: Link
) -> SearchResult:
    """`train` as a task for a pool. Whoever receives the outcome must verify it."""

    def report(training: Training) -> None:
        link.report(training.outcome)

    return train(examples, settings, start, report, link.stop).outcome


def reseeded(settings: Settings, number: int) -> Settings:
    """For one of many searches. They take the given seed and those that follow it."""
    return replace(settings, seed=(settings.seed + number) % (2**63 + 1))
