"""Choosing the kind of network, its size and its regularisation, within the training rows.

Each candidate is annealed briefly on some of the rows, and judged on the others.
"""

import math
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from bnnsolve.arrays import Floats, Ints
from bnnsolve.encoding.examples import Examples
from bnnsolve.model import Model
from bnnsolve.progress import Listener, Progress, Stop
from bnnsolve.search.budget import SECONDS_PER_ROUND
from bnnsolve.search.packed import Rows, count_votes, pack_network
from bnnsolve.search.result import SearchResult
from bnnsolve.search.schedule import Plan, with_defaults
from bnnsolve.search.settings import DEFAULT_PER_CLASS, Settings
from bnnsolve.search.solve import compile_annealer, solve
from bnnsolve.search.sparse_defaults import STYLES, binary_size, with_style
from bnnsolve.tables.splits import k_folds, sequence_groups
from bnnsolve.training.calibration import calibrate
from bnnsolve.training.dataset import Dataset
from bnnsolve.training.result import Candidate

SHARE = 0.45  # of the time, where there is a choice
LONE_SHARE = 0.1  # where there is none, and validation only serves to calibrate
MOST_SECONDS = 8.0
FOLDS = 4
ENOUGH_ROWS = 1500  # to judge by: no further fold is tried once there are so many
LEAST_ROWS, MOST_ROWS = 40, 30_000  # that take part
LEAST_SWEEPS, ROWS_PER_CLASS = 5, 30  # a trial that cannot afford these would mislead


class Validation(NamedTuple):
    """These are the votes on rows that a network did not fit, with their labels and weights."""

    votes: Ints
    labels: Ints
    weights: Floats


@dataclass(frozen=True)
class Selection:
    """A selection holds the settings for the final search, and the evidence for them."""

    settings: Settings  # `time` is what is left
    statement: str = ""
    candidates: list[Candidate] = field(default_factory=list)
    validation: Validation | None = None  # of the winner
    model: Model | None = None  # one that the winner trained on some of the rows


class Trial(NamedTuple):
    """A trial is one candidate's search on one fold."""

    result: SearchResult
    validation: Validation


def select(dataset: Dataset, settings: Settings, listener: Listener, stop: Stop) -> Selection:
    """Settle whatever the user left open. The contest's rows have nothing to settle."""
    if settings.network != "sparse" and dataset.examples().encoder.is_contest:
        return Selection(replace(settings, network="binary"))
    sample = _sample(len(dataset.table), settings.seed)
    options = list(dict.fromkeys(_options(dataset, settings)))
    for option in options:
        compile_annealer(option)
    began = time.perf_counter()
    examples = [_examples_for(dataset, option) for option in options]
    folds = _folds(dataset, examples[0].labels, sample, settings.seed)
    share = SHARE if len(options) > 1 else LONE_SHARE
    count, folds, brief = _afford(settings, share, options, folds, examples[0])
    if not folds:
        return Selection(options[0], _statement(settings, options[0], []))

    def run(task: int) -> Trial:
        fold, number = divmod(task, count)
        plain = replace(options[number], engine="anneal", workers=1, time=brief.time)
        trial = replace(plain, rounds=brief.rounds, seed=(settings.seed + fold) % 2**63)
        return _try(examples[number], trial, *folds[fold], stop)

    trials: list[Trial] = []
    with ThreadPoolExecutor(settings.workers) as threads:
        for trial in threads.map(run, range(count * len(folds))):
            trials.append(trial)
            listener(Progress(len(trials) / (count * len(folds)), "validate"))
    pooled = [_pool(trials[number::count]) for number in range(count)]
    losses = [_loss(validation) for validation in pooled]
    winner = int(np.argmin(losses))
    candidates = [
        Candidate.of(
            trials[number].result.settings,
            _accuracy(pooled[number]),
            losses[number],
            number == winner,
        )
        for number in range(count)
    ]
    chosen, first = options[winner], trials[winner].result
    if math.isfinite(settings.seconds) and not settings.rounds:
        left = settings.seconds - (time.perf_counter() - began)
        chosen = replace(chosen, time=max(left, settings.seconds / 10))
    model = Model(first.network, examples[winner].encoder) if first.improved else None
    return Selection(
        chosen, _statement(settings, chosen, candidates), candidates, pooled[winner], model
    )


def _sample(count: int, seed: int) -> Ints:
    """Return the numbers of the rows that take part."""
    return np.sort(np.random.default_rng(seed).permutation(count)[:MOST_ROWS])


def _examples_for(dataset: Dataset, settings: Settings) -> Examples:
    return dataset.examples("sparse" if settings.network == "sparse" else "binary")


def _options(dataset: Dataset, settings: Settings) -> Iterator[Settings]:
    """Yield the settings that are worth a trial, with the likeliest winner first."""
    binary, kind = dataset.examples(), settings.network
    if kind == "auto" and (settings.price is not None or settings.jitter is not None):
        kind = "sparse"
    elif kind == "auto" and dataset.columns.bias is not None:
        kind = "binary"
    elif kind == "auto" and binary.images is not None:
        kind = "sparse" if settings.max_bytes else "binary"
    if kind != "binary":
        examples = dataset.examples("sparse")
        rows = Rows.of(examples.inputs, examples.labels, len(examples.encoder.classes.names))
        for style in STYLES:
            yield with_style(settings, style, examples.encoder, rows)
    per_class = settings.per_class or DEFAULT_PER_CLASS
    fits = not settings.max_bytes or binary_size(binary.encoder, per_class) <= settings.max_bytes
    if kind == "binary" or (kind == "auto" and fits):
        yield replace(settings, network="binary")


def _folds(dataset: Dataset, labels: Ints, sample: Ints, seed: int) -> list[tuple[Ints, Ints]]:
    """Return the rows to fit and the rows to judge by, for as many folds as are of use."""
    groups, weights = sequence_groups(dataset.table), dataset.table.row_weights
    sample = sample if weights is None else sample[weights[sample] > 0]
    if len(np.unique(groups[sample])) < LEAST_ROWS:
        return []
    folds = k_folds(labels[sample], groups[sample], FOLDS, seed)
    wanted = math.ceil(ENOUGH_ROWS * FOLDS / len(sample))
    return [(sample[fitted], sample[held]) for fitted, held in folds[:wanted]]


def _afford(
    settings: Settings,
    share: float,
    options: list[Settings],
    folds: list[tuple[Ints, Ints]],
    examples: Examples,
) -> tuple[int, list[tuple[Ints, Ints]], Settings]:
    """Return how many candidates to try, on which folds, and the budget of each trial."""
    counted = (settings.rounds or math.inf) * SECONDS_PER_ROUND / (1 - SHARE)
    seconds = min(MOST_SECONDS, share * min(counted, settings.seconds))
    classes = len(examples.encoder.classes.names)
    shape = Rows.of(examples.inputs[:1], examples.labels[:1], classes)
    plan = Plan.of(with_defaults(replace(options[0], noise=0), shape), shape, 1)
    least = max(SECONDS_PER_ROUND, LEAST_SWEEPS * plan.sweep_seconds(ROWS_PER_CLASS * classes))
    trials = int(seconds / least) * settings.workers
    count = min(len(options), trials)
    folds = folds[: trials // count] if count else []
    each = seconds / max(1, math.ceil(count * len(folds) / settings.workers))
    if settings.rounds:
        return count, folds, replace(settings, rounds=max(1, round(each / SECONDS_PER_ROUND)))
    return count, folds, replace(settings, time=each)


def _try(examples: Examples, settings: Settings, fitted: Ints, held: Ints, stop: Stop) -> Trial:
    """Search on the fitted rows, and count the votes on the held ones."""
    part = Examples(
        examples.inputs[fitted],
        examples.labels[fitted],
        examples.encoder,
        None if examples.row_weights is None else examples.row_weights[fitted],
        None if examples.images is None else examples.images[fitted],
    )
    result, labels = solve(part, settings, stop=stop), examples.labels[held]
    rows = Rows.of(examples.inputs[held], labels, result.network.architecture.classes)
    votes = count_votes(rows, pack_network(result.network)).T.astype(np.int64)
    weights = weights_of(examples, settings.class_weight)[held]
    return Trial(result, Validation(votes, labels, weights))


def weights_of(examples: Examples, class_weight: str | None) -> Floats:
    """Return how much each row counts."""
    weights = np.ones(len(examples)) if examples.row_weights is None else examples.row_weights
    if class_weight:
        return np.asarray(
            weights / np.bincount(examples.labels, weights).clip(1e-300)[examples.labels]
        )
    return weights


def _pool(trials: list[Trial]) -> Validation:
    return Validation(
        *map(np.concatenate, zip(*(trial.validation for trial in trials), strict=True))
    )


def _accuracy(validation: Validation) -> float:
    right = validation.votes.argmax(axis=1) == validation.labels
    return float(100 * np.average(right, weights=validation.weights))


def _loss(validation: Validation) -> float:
    """Return the mean of the error rate and the Brier score, which varies less from row to row."""
    votes, labels, weights = validation
    misses = calibrate(*validation).probabilities(votes)
    misses[np.arange(len(labels)), labels] -= 1
    brier = np.average((misses**2).sum(axis=1), weights=weights)
    return float(1 - _accuracy(validation) / 100 + brier) / 2


def _statement(asked: Settings, chosen: Settings, candidates: list[Candidate]) -> str:
    """Say in one sentence what was chosen, and on what grounds."""
    if len(candidates) > 1:
        best = next(candidate for candidate in candidates if candidate.chosen)
        return (
            f"validation chose a {best.network} network among {len(candidates)} candidates, "
            f"with {best.accuracy:.1f}% on training rows that it had not fitted"
        )
    if asked.network == "auto" and chosen.network == "sparse":
        return "chose a sparse network, with too few rows or too little time to compare others"
    return ""
