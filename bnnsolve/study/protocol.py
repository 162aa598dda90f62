"""Train the four networks. Nothing here sees a test row."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from bnnsolve.arrays import Ints
from bnnsolve.errors import InputError
from bnnsolve.parallel import Link, Task
from bnnsolve.parallel.pool import Pool
from bnnsolve.progress import Listener, Progress
from bnnsolve.study.backprop import WEIGHT_DECAY, WEIGHT_ELIMINATION, Rule, Split
from bnnsolve.study.convergence import Run, converge
from bnnsolve.study.dataset import TrainingRows
from bnnsolve.study.layers import Layers
from bnnsolve.study.results import Point
from bnnsolve.study.settings import ACTIVATIONS, StudySettings

PENALTIES = {"weight_decay": WEIGHT_DECAY, "weight_elimination": WEIGHT_ELIMINATION}
COARSE_POWERS = range(-6, -1)  # of ten; extended while the best is clearly at an end
POWER_LIMITS = -9, 1
CLEARLY = 0.995  # The best error is clearly so if it is below this share of every other.
FINE_STEPS = -0.5, -0.25, 0.25, 0.5
FASTEST_RATE = 0.01
RATE_TIMES_NORM = 0.6
STAGES = 7  # the restarts; then a coarse search, a fine search and retraining for each penalty

Folds = list[tuple[Ints, Ints]] | None


@dataclass(frozen=True)
class Candidate:
    """A candidate is the best restart of one way to regularise."""

    layers: Layers
    run: Run
    validation_error: float
    mean_validation_error: float  # over all the restarts, which one lucky restart hardly moves
    strength: float | None = None  # λ
    search: Sequence[Point] = ()

    @property
    def best_point(self) -> Point:
        """Return the point of the search at which the candidate was trained."""
        return next(point for point in self.search if point.strength == self.strength)

    @staticmethod
    def best_of(runs: list[Run], stopped_early: bool = False) -> "Candidate":
        """Return the run with the least validation error."""
        errors = [r.least_validation_error if stopped_early else r.validation_error for r in runs]
        best = runs[int(np.argmin(errors))]
        layers = best.frozen if stopped_early else best.layers
        return Candidate(layers, best, min(errors), float(np.mean(errors)))


def with_defaults(settings: StudySettings, rows: TrainingRows) -> StudySettings:
    """Return the settings with what they leave open filled in."""
    output = settings.output or ("softmax" if rows.classifies else "linear")
    # Long input vectors, large batches and squared errors make steep slopes.
    norm = float(np.square(rows.patterns.inputs).sum(axis=1).mean())
    rate = min(FASTEST_RATE, RATE_TIMES_NORM / norm) * min(1, 16 / settings.batch)
    rate = float(f"{rate if output == 'softmax' else rate / 10:.2g}")
    return replace(
        settings,
        task="classification" if rows.classifies else "regression",
        output=output,
        rate=settings.rate or rate,
        binary_rounds=settings.binary_rounds or min(30, max(12, len(rows.learning) // 125)),
    )


@dataclass
class Protocol:
    """The protocol trains restarts and searches for λ, one stage after another."""

    rows: TrainingRows
    settings: StudySettings  # with the defaults filled in
    pool: Pool
    listener: Listener
    stages_done: int = 0

    @cached_property
    def rule(self) -> Rule:
        """Return the rule that learns with no penalty."""
        chosen, activation = self.settings, ACTIVATIONS.index(self.settings.activation)
        return Rule(
            activation,
            chosen.output == "softmax",
            chosen.batch,
            chosen.rate or 0.0,
            float(chosen.momentum),
        )

    def train_all(self) -> dict[str, Candidate]:
        """Return the four candidates. Early stopping goes back along the unregularised runs."""
        settings = self.settings
        folds = self.rows.folds(settings.folds, settings.seed) if settings.folds else None
        runs = self._restarts("no regularisation, early stopping", self.rule)
        candidates = {
            "unregularised": Candidate.best_of(runs),
            "early_stopping": Candidate.best_of(runs, stopped_early=True),
        }
        for name, penalty in PENALTIES.items():
            title, rule = name.replace("_", " "), self.rule._replace(penalty=penalty)
            points = self._search(title, rule, folds)
            strength = min(points, key=lambda point: point.validation_error).strength
            runs = self._restarts(f"{title}, retraining", rule._replace(strength=strength))
            candidates[name] = replace(Candidate.best_of(runs), strength=strength, search=points)
        return candidates

    def _restarts(self, title: str, rule: Rule) -> list[Run]:
        count, halves = self.settings.restarts, self.rows.halves
        tasks = (partial(_run, self.settings, halves, rule, n, True) for n in range(count))
        runs = self._each(title, tasks, count)
        self.stages_done += 1
        if None in runs:
            raise self._divergence()
        return [run for run in runs if run]

    def _search(self, title: str, rule: Rule, folds: Folds) -> list[Point]:
        points: dict[float, Point | None] = {}

        def best() -> float:
            errors = {power: point.validation_error for power, point in points.items() if point}
            if not errors:
                raise self._divergence()
            return min(errors, key=errors.__getitem__)

        powers: list[float] = [*COARSE_POWERS]
        while powers:
            points |= self._measure(f"{title}, coarse search", rule, folds, powers)
            beside = {best() - 1, best() + 1} - points.keys()
            least, *others = sorted(point.validation_error for point in points.values() if point)
            clear = all(least < CLEARLY * other for other in others)
            powers = [p for p in beside if clear and POWER_LIMITS[0] <= p <= POWER_LIMITS[1]]
        self.stages_done += 1
        points |= self._measure(
            f"{title}, fine search", rule, folds, [best() + step for step in FINE_STEPS]
        )
        self.stages_done += 1
        return [point for _, point in sorted(points.items()) if point]

    def _measure(
        self, title: str, rule: Rule, folds: Folds, powers: list[float]
    ) -> dict[float, Point | None]:
        """Try some powers of ten as λ. Each starts from the same random weights."""
        rows, settings = self.rows, self.settings
        repeats = len(folds) if folds else settings.runs

        def trial(power: float, repeat: int) -> Task[Run | None]:
            split = rows.split(*folds[repeat]) if folds else rows.halves
            penalised = rule._replace(strength=10.0**power)
            return partial(_run, settings, split, penalised, -1 - repeat, False)

        trials = (trial(power, repeat) for power in powers for repeat in range(repeats))
        runs = self._each(title, trials, len(powers) * repeats)
        points: dict[float, Point | None] = {}
        for index, power in enumerate(powers):
            errors = [
                run.curves[-1] for run in runs[index * repeats : (index + 1) * repeats] if run
            ]
            # A penalty so steep that a run diverges rules that λ out.
            points[power] = (
                Point(10.0**power, *np.mean(errors, 0).tolist()) if len(errors) == repeats else None
            )
        return points

    def _each(self, title: str, tasks: Iterable[Task[Run | None]], count: int) -> list[Run | None]:
        runs = {}
        for number, run in self.pool.run(tasks):
            runs[number] = run
            fraction = (self.stages_done + len(runs) / count) / STAGES
            self.listener(Progress(fraction, f"{title}: run {len(runs)} of {count}"))
        return [runs[number] for number in range(count)]

    def _divergence(self) -> InputError:
        rule = self.rule
        return InputError(
            f"training diverged at rate {rule.rate:g} with momentum {rule.momentum:g}; "
            f"try `rate={rule.rate / 10:g}`"
        )


def _run(
    settings: StudySettings, split: Split, rule: Rule, number: int, traced: bool, link: Link
) -> Run | None:
    seed = [settings.seed, number % 2**32]
    return converge(split, settings.hidden, rule, settings.patience, seed, traced, link.stop)
