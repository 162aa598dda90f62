"""Conduct a whole study: train everything, and only then look at the test rows."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Floats
from bnnsolve.errors import InputError
from bnnsolve.export.size import size_in_bytes
from bnnsolve.parallel.pool import open_pool
from bnnsolve.progress import Listener, Progress, Stop, ignore
from bnnsolve.search.settings import Settings
from bnnsolve.study.baselines import fit_baselines
from bnnsolve.study.dataset import StudyData
from bnnsolve.study.losses import normalised_loss, paired_difference, row_losses
from bnnsolve.study.network import RealNetwork
from bnnsolve.study.protocol import COARSE_POWERS, Candidate, Protocol, with_defaults
from bnnsolve.study.results import Difference
from bnnsolve.study.settings import StudySettings
from bnnsolve.training.dataset import Dataset
from bnnsolve.training.result import Result
from bnnsolve.training.train import train

REGULARISERS = ("early_stopping", "weight_decay", "weight_elimination")
BACKPROPAGATION_SHARE = 0.75  # of the progress bar
MOST_BYTES = 4e9


class Score(NamedTuple):
    """A score is how one model fared on the test rows."""

    title: str
    losses: Floats  # on each test row
    normalised_loss: float
    bytes: int

    @property
    def test_error(self) -> float:
        """Return the share of wrong classes, or the mean squared error."""
        return float(self.losses.mean())


@dataclass(frozen=True)
class Study:
    """A study holds its trained models and their scores."""

    data: StudyData
    settings: StudySettings
    candidates: dict[str, Candidate]
    networks: dict[str, RealNetwork]
    yardstick: Result | None  # bnnsolve's default network, if the target is a set of classes
    scores: dict[str, Score]  # the four networks, then the other models

    @property
    def chosen(self) -> str:
        """Name the network to use: the one whose restarts have the least mean validation error."""
        return min(self.candidates, key=lambda name: self.candidates[name].mean_validation_error)

    @property
    def leader(self) -> str:
        """Name the regularisation with the least test error."""
        return min(REGULARISERS, key=lambda name: self.scores[name].test_error)

    @property
    def differences(self) -> dict[str, Difference]:
        """Say how far the other regularisations are behind. Any of three pairs could come up."""
        leading = self.scores[self.leader].losses
        others = [name for name in REGULARISERS if name != self.leader]
        return {name: paired_difference(leading, self.scores[name].losses, 3) for name in others}

    @property
    def winner(self) -> str | None:
        """Name the leader if it is ahead of both others beyond doubt."""
        return self.leader if all(gap.low > 0 for gap in self.differences.values()) else None


def conduct(
    data: StudyData,
    settings: StudySettings,
    scheduler: str | None = None,
    listener: Listener = ignore,
) -> Study:
    """Train the four networks and the models to compare them with, and test them all."""
    rows, encoder = data.training, data.training.encoder
    settings = with_defaults(settings, rows)
    _check_memory(data, settings)

    with open_pool(scheduler, settings.workers, Stop()) as pool:
        protocol = Protocol(rows, settings, pool, _within(listener, 0, BACKPROPAGATION_SHARE))
        candidates = protocol.train_all()
    networks = {
        name: RealNetwork(candidate.layers, settings.activation, encoder)
        for name, candidate in candidates.items()
    }
    listener(Progress(BACKPROPAGATION_SHARE, "the models to compare with"))
    baselines, yardstick = fit_baselines(rows), None
    if rows.classifies:
        yardstick = _train_yardstick(data, settings, _within(listener, BACKPROPAGATION_SHARE, 1))

    inputs, truth = encoder.reals(data.test), encoder.targets(data.test)

    def score(title: str, answers: NDArray[Any], size: int) -> Score:
        losses = row_losses(answers, truth, rows.classifies)
        if not losses.sum() < float("inf"):
            raise InputError(f"{title} overflows on the test rows; look there for an extreme value")
        return Score(title, losses, normalised_loss(losses, truth, rows.classifies), size)

    scores = {
        name: score(name.replace("_", " "), network.answers(inputs), network.bytes)
        for name, network in networks.items()
    }
    if yardstick:
        model = yardstick.model
        # A rare class may be missing from the learning rows, so the numbers may differ.
        numbers = np.zeros(model.network.architecture.classes, np.int64)
        numbers[yardstick.examples.labels] = rows.truth[rows.learning]
        answers = numbers[model.network.classify(model.encoder.signs(data.test))]
        title = f"{model.network.architecture.kind} network"
        scores["binary"] = score(title, answers, size_in_bytes(model))
    for name, (title, baseline, size) in baselines.items():
        scores[name] = score(title, baseline.predict(inputs), size)
    return Study(data, settings, candidates, networks, yardstick, scores)


def _train_yardstick(data: StudyData, settings: StudySettings, listener: Listener) -> Result:
    """Train what the annealer would by default, on the learning rows."""
    table = data.training.table.take(data.training.learning)
    holdout = 1 - len(table) / len(data.table)
    dataset = Dataset(table, data.columns, source=data.source, whole=data.table, holdout=holdout)
    search = Settings(rounds=settings.binary_rounds, seed=settings.seed, workers=settings.workers)
    return train(dataset, search, listener=listener)


def _within(listener: Listener, start: float, end: float) -> Listener:
    """Return the listener for a part of the work that fills a stretch of the whole."""
    return lambda event: listener(replace(event, fraction=start + (end - start) * event.fraction))


def _check_memory(data: StudyData, settings: StudySettings) -> None:
    """Refuse options that make too much of the networks that a stage keeps, or of their units."""
    inputs, targets = data.training.patterns
    weights = settings.hidden * (inputs.shape[1] + targets.shape[1])
    folds = len(inputs) if settings.folds == "loo" else min(settings.folds or 0, len(inputs))
    runs = max(settings.restarts, len(COARSE_POWERS) * (folds or settings.runs))
    rows = max(len(data.test), min(settings.batch, len(inputs)) * min(settings.workers, runs))
    if (size := 8 * (weights * (runs + settings.workers) + settings.hidden * rows)) > MOST_BYTES:
        raise InputError(
            f"{runs:,} networks of {settings.hidden:,} hidden units would take about "
            f"{size / 1e9:,.0f} GB; lower `hidden`, or else `restarts`, `runs`, `folds` or `batch`"
        )
