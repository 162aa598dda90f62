"""A whole study: train everything, and only then look at the test rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from bnnsolve.arrays import Floats
from bnnsolve.encoding.examples import Examples
from bnnsolve.errors import InputError
from bnnsolve.parallel import Stop
from bnnsolve.parallel.pool import open_pool
from bnnsolve.search.settings import Settings
from bnnsolve.study.baselines import fit_baselines
from bnnsolve.study.dataset import StudyData
from bnnsolve.study.losses import Difference, normalised_loss, paired_difference, row_losses
from bnnsolve.study.network import RealNetwork
from bnnsolve.study.protocol import COARSE_POWERS, Candidate, Protocol, Report, with_defaults
from bnnsolve.study.settings import StudySettings
from bnnsolve.training.train import Training, train

REGULARISERS = ("early_stopping", "weight_decay", "weight_elimination")
BACKPROPAGATION_SHARE = 0.85  # of the progress bar
MOST_BYTES = 4e9


class Score(NamedTuple):
    title: str
    losses: Floats  # on each test row
    normalised_loss: float
    bits: int

    @property
    def test_error(self) -> float:
        return float(self.losses.mean())


@dataclass(frozen=True)
class Study:
    data: StudyData
    settings: StudySettings
    candidates: dict[str, Candidate]
    networks: dict[str, RealNetwork]
    binary: Training | None
    scores: dict[str, Score]  # the four networks, then the other models

    @property
    def chosen(self) -> str:
        """The network to use: the one with the least validation error."""
        return min(self.candidates, key=lambda name: self.candidates[name].validation_error)

    @property
    def leader(self) -> str:
        """The regularisation with the least test error."""
        return min(REGULARISERS, key=lambda name: self.scores[name].test_error)

    @property
    def differences(self) -> dict[str, Difference]:
        """How far each other regularisation is behind. Any of three pairs could have come up."""
        leading = self.scores[self.leader].losses
        others = [name for name in REGULARISERS if name != self.leader]
        return {name: paired_difference(leading, self.scores[name].losses, 3) for name in others}

    @property
    def winner(self) -> str | None:
        return self.leader if all(gap.low > 0 for gap in self.differences.values()) else None


def conduct(
    data: StudyData, settings: StudySettings, scheduler: str | None, report: Report
) -> Study:
    rows, encoder = data.training, data.training.encoder
    settings = with_defaults(settings, rows)
    _check_memory(data, settings)

    def report_backpropagation(fraction: float, text: str) -> None:
        report(BACKPROPAGATION_SHARE * fraction, text)

    # The matrices are too small to share among cores, so each core takes a run of its own.
    with threadpool_limits(1), open_pool(scheduler, settings.workers, Stop()) as pool:
        candidates = Protocol(rows, settings, pool, report_backpropagation).train_all()
    networks = {
        name: RealNetwork(*candidate.layers, settings.activation, encoder)
        for name, candidate in candidates.items()
    }
    report(BACKPROPAGATION_SHARE, "the models to compare with")
    baselines, binary = fit_baselines(rows), None
    if rows.classifies:
        examples = Examples.encode(rows.table.take(rows.learning), encoder)
        search = Settings(
            rounds=settings.binary_rounds, seed=settings.seed, workers=settings.workers
        )
        binary = train(examples, search)

    inputs, truth = encoder.reals(data.test), encoder.targets(data.test)

    def score(title: str, answers: NDArray[Any], bits: int) -> Score:
        losses = row_losses(answers, truth, rows.classifies)
        if not losses.sum() < float("inf"):
            raise InputError(f"{title} overflows on the test rows; look there for an extreme value")
        return Score(title, losses, normalised_loss(losses, truth, rows.classifies), bits)

    scores = {
        name: score(name.replace("_", " "), network.answers(inputs), network.bits)
        for name, network in networks.items()
    }
    if binary:
        answers = binary.network.network.classify(encoder.signs(data.test))
        scores["binary"] = score("binary network", answers, binary.network.network.weights.size)
    for name, (title, model, bits) in baselines.items():
        scores[name] = score(title, model.predict(inputs), bits)
    return Study(data, settings, candidates, networks, binary, scores)


def _check_memory(data: StudyData, settings: StudySettings) -> None:
    """Of what the options multiply: the networks that a stage keeps, and their hidden values."""
    inputs, targets = data.training.patterns
    weights = settings.hidden * (inputs.shape[1] + targets.shape[1])
    folds = len(inputs) if settings.folds == "loo" else min(settings.folds or 0, len(inputs))
    runs = max(settings.restarts, len(COARSE_POWERS) * (folds or settings.runs))
    rows = max(len(data.test), min(settings.batch, len(inputs)) * min(settings.workers, runs))
    if (size := 8 * (weights * runs + settings.hidden * rows)) > MOST_BYTES:
        raise InputError(
            f"{runs:,} networks of {settings.hidden:,} hidden units would take about "
            f"{size / 1e9:,.0f} GB; lower --hidden, or else --restarts, --runs, --folds or --batch"
        )
