"""Choosing the kind of network, its size and its regularisation, within the training rows.

Each candidate is annealed briefly on some of the rows, and judged on the others.
"""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec import structs

from bnnsolve.arrays import Floats, Ints
from bnnsolve.encoding.cuts import choose_cuts
from bnnsolve.encoding.examples import Examples
from bnnsolve.encoding.features import Number
from bnnsolve.export.size import size_in_bytes
from bnnsolve.model import Model
from bnnsolve.network import Kind
from bnnsolve.progress import Listener, Progress, Stop
from bnnsolve.search.budget import SECONDS_PER_ROUND
from bnnsolve.search.compilation import compile_searches
from bnnsolve.search.packed import Rows, count_votes, pack_network
from bnnsolve.search.result import SearchResult
from bnnsolve.search.schedule import Plan
from bnnsolve.search.settings import DEFAULT_PER_CLASS, Settings
from bnnsolve.search.solve import solve
from bnnsolve.search.sparse_defaults import STYLES, Style, binary_size, with_style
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
SECONDS_PER_COLUMN = 3e-4  # in a shorter trial, setting up would leave little time to search
COMPARED = ("network", "per_class", "margin", "noise", "blend", "jitter", "price")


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

    model: Model
    result: SearchResult
    validation: Validation


Option = Style | None  # None stands for a binary network
Fold = tuple[Ints, Ints]  # the rows to fit, and the rows to judge by


def select(dataset: Dataset, settings: Settings, listener: Listener, stop: Stop) -> Selection:
    """Settle whatever the user left open. The contest's rows have nothing to settle."""
    if settings.network != "sparse" and dataset.examples().encoder.is_contest:
        return Selection(replace(settings, network="binary"))
    sample = _sample(dataset, settings.seed)
    options = _distinct_options(dataset, settings, sample)
    folds = _folds(dataset, sample, settings.seed)
    count, turns, brief = _afford(dataset, settings, [*options.values()], len(folds))
    tried, tasks = [*options][:count], []
    if turns:
        compile_searches([options[option] for option in tried])

    began = time.perf_counter()
    for fold in folds[:turns]:
        sides = {kind: _encode_fold(dataset, kind, fold) for kind in set(map(_kind_of, tried))}
        tasks += [partial(_try, brief, option, *sides[_kind_of(option)], stop) for option in tried]
    trials = _run(tasks, settings.workers, listener)
    # After a stop, candidates are compared on the folds that all of them finished.
    if len(trials) > count:
        del trials[len(trials) // count * count :]
    by_option = [trials[number::count] for number in range(min(count, len(trials)))]
    candidates = [_judge(own) for own in by_option]
    winner = min(range(len(candidates)), key=lambda number: candidates[number].loss, default=0)

    option = [*options][winner]
    chosen = _settings_for(settings, option, dataset.examples(_kind_of(option)))
    if math.isfinite(settings.seconds):
        left = settings.seconds - (time.perf_counter() - began)
        chosen = replace(chosen, time=max(left, settings.seconds / 10))
    statement = _statement(settings, chosen, len(candidates))
    if not trials:
        return Selection(chosen, statement)
    candidates[winner] = structs.replace(candidates[winner], chosen=True)
    first = by_option[winner][0]
    model = first.model if first.result.improved else None
    return Selection(chosen, statement, candidates, _pool(by_option[winner]), model)


def _sample(dataset: Dataset, seed: int) -> Ints:
    """Return the numbers of the rows that take part."""
    counted = np.flatnonzero(row_weights_of(dataset.examples(), None))
    return np.sort(np.random.default_rng(seed).permutation(counted)[:MOST_ROWS])


def _kind_of(option: Option) -> Kind:
    return "sparse" if option else "binary"


def _part(whole: Examples, rows: Ints) -> Examples:
    weights = None if whole.row_weights is None else whole.row_weights[rows]
    images = None if whole.images is None else whole.images[rows]
    return Examples(whole.inputs[rows], whole.labels[rows], whole.encoder, weights, images)


def _packed(examples: Examples) -> Rows:
    return Rows.of(examples.inputs, examples.labels, len(examples.encoder.classes.names))


def _settings_for(settings: Settings, option: Option, examples: Examples) -> Settings:
    if option:
        return with_style(settings, option, examples.encoder, _packed(examples))
    return replace(settings, network="binary")


def _distinct_options(dataset: Dataset, settings: Settings, sample: Ints) -> dict[Option, Settings]:
    """Return the options that the user's choices leave different, with the likeliest first."""
    binary, kind = dataset.examples(), settings.network
    if kind == "auto" and (settings.price is not None or settings.jitter is not None):
        kind = "sparse"
    elif kind == "auto" and dataset.columns.bias is not None:
        kind = "binary"
    elif kind == "auto" and binary.images is not None:
        kind = "sparse" if settings.max_bytes else "binary"
    elif kind == "auto" and settings.max_bytes:
        size = binary_size(binary.encoder, settings.per_class or DEFAULT_PER_CLASS)
        kind = "sparse" if size > settings.max_bytes else kind
    options: dict[Option, Settings] = {}
    allowed: dict[str, list[Option]] = {
        "auto": [*STYLES, None],
        "sparse": [*STYLES],
        "binary": [None],
    }
    parts = {own: _part(dataset.examples(own), sample) for own in set(map(_kind_of, allowed[kind]))}
    for option in allowed[kind]:
        filled = _settings_for(settings, option, parts[_kind_of(option)])
        if filled not in options.values():
            options[option] = filled
    return options


def _folds(dataset: Dataset, sample: Ints, seed: int) -> list[Fold]:
    """Split the sample into as many folds as are of use. Equal sequences stay together."""
    groups = sequence_groups(dataset.table)[sample]
    if len(np.unique(groups)) < LEAST_ROWS:
        return []
    folds = k_folds(dataset.examples().labels[sample], groups, FOLDS, seed)
    wanted = math.ceil(ENOUGH_ROWS * FOLDS / len(sample))
    return [(sample[fitted], sample[held]) for fitted, held in folds[:wanted]]


def _afford(
    dataset: Dataset, settings: Settings, options: list[Settings], folds: int
) -> tuple[int, int, Settings]:
    """Return how many options to try, on how many folds, and the settings of each trial."""
    counted = (settings.rounds or math.inf) * SECONDS_PER_ROUND / (1 - SHARE)
    share = SHARE if len(options) > 1 else LONE_SHARE
    seconds = min(MOST_SECONDS, share * min(counted, settings.seconds))
    shape = _packed(_part(dataset.examples(), np.arange(1)))
    plan = Plan.of(
        replace(options[0], per_class=options[0].per_class or DEFAULT_PER_CLASS), shape, 1
    )
    sweeping = LEAST_SWEEPS * plan.sweep_seconds(ROWS_PER_CLASS * shape.classes)
    least = max(SECONDS_PER_ROUND, sweeping, SECONDS_PER_COLUMN * len(dataset.table.columns))
    trials = int(seconds / least) * settings.workers
    count = min(len(options), trials)
    folds = min(folds, trials // max(1, count))
    each = seconds / max(1, math.ceil(count * folds / settings.workers))
    brief = replace(settings, engine="anneal", workers=1)
    if settings.rounds:
        return count, folds, replace(brief, rounds=max(1, round(each / SECONDS_PER_ROUND)))
    return count, folds, replace(brief, time=each)


def _run(tasks: Sequence[Callable[[], Trial]], workers: int, listener: Listener) -> list[Trial]:
    """Run the trials side by side. After a stop, return those that finished, or else the first."""
    trials: list[Trial] = []
    with ThreadPoolExecutor(workers) as threads:
        for trial in threads.map(lambda task: task(), tasks):
            if trial.result.interrupted and trials:
                break
            trials.append(trial)
            listener(Progress(len(trials) / len(tasks), "validate"))
    return trials


def _encode_fold(dataset: Dataset, kind: Kind, fold: Fold) -> tuple[Examples, Examples]:
    """Encode both sides of a fold, with cut points that owe nothing to the labels that judge."""
    encoder = dataset.examples(kind).encoder
    numbers = [feature for feature in encoder.features if isinstance(feature, Number)]
    if not numbers or len(dataset.table) > MOST_ROWS:
        return _part(dataset.examples(kind), fold[0]), _part(dataset.examples(kind), fold[1])
    fitted, held = map(dataset.table.take, fold)
    found = encoder.match(fitted)
    values = [each.values(fitted, found[each.name])[found[each.name].codes] for each in numbers]
    cuts = choose_cuts(values, encoder.targets(fitted), kind)
    recut = {
        each.name: structs.replace(each, thresholds=own or each.thresholds)
        for each, own in zip(numbers, cuts, strict=True)
    }
    features = [recut.get(feature.name, feature) for feature in encoder.features]
    encoder = structs.replace(encoder, features=features)
    return Examples.encode(fitted, encoder), Examples.encode(held, encoder)


def _try(settings: Settings, option: Option, fitted: Examples, held: Examples, stop: Stop) -> Trial:
    """Search on one side of a fold, and count the votes on the other."""
    result = solve(fitted, _settings_for(settings, option, fitted), stop=stop)
    votes = count_votes(_packed(held), pack_network(result.network)).T.astype(np.int64)
    validation = Validation(votes, held.labels, row_weights_of(held, settings.class_weight))
    return Trial(Model(result.network, fitted.encoder), result, validation)


def row_weights_of(examples: Examples, class_weight: str | None) -> Floats:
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


def _judge(trials: list[Trial]) -> Candidate:
    """Sum up one option's trials.

    The loss is the Brier score of the calibrated votes, which varies less than the error rate.
    A little is added for each doubling of the size, so that the smaller of two equals wins.
    """
    votes, labels, weights = _pool(trials)
    error = float(np.average(votes.argmax(axis=1) != labels, weights=weights))
    misses = calibrate(votes, labels, weights).probabilities(votes)
    misses[np.arange(len(labels)), labels] -= 1
    brier = float(np.average((misses**2).sum(axis=1), weights=weights))
    size, tried = size_in_bytes(trials[0].model), trials[0].result.settings
    loss = brier + (0.001 + 0.01 * brier) * math.log2(size)
    options = {name: getattr(tried, name) for name in COMPARED}
    return Candidate(
        **options, bytes=size, accuracy=round(100 - 100 * error, 2), loss=round(loss, 5)
    )


def _statement(asked: Settings, chosen: Settings, compared: int) -> str:
    """Say in one sentence what was chosen, and on what grounds."""
    if compared > 1:
        return f"validation chose a {chosen.network} network among {compared} candidates"
    if asked.network == "auto" and chosen.network == "sparse":
        return "chose a sparse network, with too few rows or too little time to compare others"
    return ""
