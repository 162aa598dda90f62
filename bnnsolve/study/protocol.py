"""Training the four networks. Nothing here sees a test row."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from bnnsolve.arrays import Ints
from bnnsolve.errors import InputError
from bnnsolve.parallel import Link, Task
from bnnsolve.parallel.pool import Pool
from bnnsolve.study.backprop import WEIGHT_DECAY, WEIGHT_ELIMINATION, Layers, Rule
from bnnsolve.study.convergence import Diverged, Run, Split, converge
from bnnsolve.study.dataset import TrainingRows
from bnnsolve.study.settings import ACTIVATIONS, StudySettings

PENALTIES = {"weight_decay": WEIGHT_DECAY, "weight_elimination": WEIGHT_ELIMINATION}
COARSE_POWERS = range(-6, -1)  # of ten; extended while the best lies at an end
POWER_LIMITS = -9, 1
FINE_STEPS = -0.5, -0.25, 0.25, 0.5
FASTEST_RATE = 0.01
RATE_TIMES_NORM = 0.6
STAGES = 7  # the restarts; then a coarse search, a fine search and retraining for each penalty

Report = Callable[[float, str], None]
Folds = list[tuple[Ints, Ints]] | None


class Point(NamedTuple):
    """One λ, with its errors at convergence as means over runs or folds."""

    strength: float
    learning_error: float
    validation_error: float


@dataclass(frozen=True)
class Candidate:
    layers: Layers
    run: Run
    validation_error: float
    strength: float | None = None
    search: Sequence[Point] = ()


def with_defaults(settings: StudySettings, rows: TrainingRows) -> StudySettings:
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
    )


@dataclass
class Protocol:
    rows: TrainingRows
    settings: StudySettings  # with the defaults filled in
    pool: Pool
    report: Report
    stages_done: int = 0

    @cached_property
    def rule(self) -> Rule:
        chosen, activation = self.settings, ACTIVATIONS.index(self.settings.activation)
        return Rule(
            activation,
            chosen.output == "softmax",
            chosen.batch,
            chosen.rate or 0.0,
            float(chosen.momentum),
        )

    def train_all(self) -> dict[str, Candidate]:
        """Early stopping goes back along the same runs that give the unregularised network."""
        settings = self.settings
        folds = self.rows.folds(settings.folds, settings.seed) if settings.folds else None
        runs = self._restarts("no regularisation, early stopping", self.rule)
        last = min(runs, key=lambda run: run.validation_error)
        early = min(runs, key=lambda run: run.least_validation_error)
        candidates = {
            "unregularised": Candidate(last.layers, last, last.validation_error),
            "early_stopping": Candidate(early.frozen, early, early.least_validation_error),
        }
        for name, penalty in PENALTIES.items():
            title, rule = name.replace("_", " "), self.rule._replace(penalty=penalty)
            points = self._search(title, rule, folds)
            strength = min(points, key=lambda point: point.validation_error).strength
            runs = self._restarts(f"{title}, retraining", rule._replace(strength=strength))
            best = min(runs, key=lambda run: run.validation_error)
            candidates[name] = Candidate(best.layers, best, best.validation_error, strength, points)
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
            beside = best() - 1, best() + 1
            powers = [
                p for p in beside if p not in points and POWER_LIMITS[0] <= p <= POWER_LIMITS[1]
            ]
        self.stages_done += 1
        points |= self._measure(
            f"{title}, fine search", rule, folds, [best() + step for step in FINE_STEPS]
        )
        self.stages_done += 1
        return sorted(point for point in points.values() if point)

    def _measure(
        self, title: str, rule: Rule, folds: Folds, powers: list[float]
    ) -> dict[float, Point | None]:
        """Every λ starts from the same random weights, so that they differ by λ alone."""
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
            self.report(fraction, f"{title}: run {len(runs)} of {count}")
        return [runs[number] for number in range(count)]

    def _divergence(self) -> InputError:
        rule = self.rule
        return InputError(
            f"training diverged at rate {rule.rate:g} with momentum {rule.momentum:g}; "
            f"try --rate {rule.rate / 10:g}"
        )


def _run(
    settings: StudySettings, split: Split, rule: Rule, number: int, traced: bool, link: Link
) -> Run | None:
    seed = [settings.seed, number % 2**32]
    try:
        return converge(split, settings.hidden, rule, settings.patience, seed, traced, link.stop)
    except Diverged:
        return None
