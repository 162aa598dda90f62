"""A whole search: the warm start, then the solver."""

import functools
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass

import numpy as np

from bnnsolve.arrays import Ints, Signs, Words, to_signs
from bnnsolve.parallel import Stop
from bnnsolve.search.anneal import Annealer
from bnnsolve.search.augment import Copier, balanced
from bnnsolve.search.budget import Budget
from bnnsolve.search.kernels import sweep
from bnnsolve.search.limits import check_search
from bnnsolve.search.lns import improve
from bnnsolve.search.neighbourhoods import Situation, scattered_flips
from bnnsolve.search.objective import Objective, Scored
from bnnsolve.search.packed import Rows, pack, unpack
from bnnsolve.search.reduction import reduce
from bnnsolve.search.result import Listener, Outcome, Snapshot
from bnnsolve.search.schedule import Plan, make_plan, with_defaults
from bnnsolve.search.settings import Settings
from bnnsolve.search.solver_stage import SolverStage
from bnnsolve.search.whole_stage import solve_batch
from bnnsolve.solvers.processes import SolverProcesses

WARM_SHARE = 0.48  # of the time; a little under half, since the last sweep may run over
REHEAT = 0.5  # given weights are annealed from half-way down, which keeps their structure
HISTORY_STEP = 1.1  # ratio between the times of neighbouring entries


@dataclass
class Chronicle:
    """Keeps the outcome up to date, and tells the listener."""

    outcome: Outcome
    budget: Budget
    width: int
    listener: Listener

    def note(self, stage: str, span: tuple[float, float], fraction: float, best: Scored) -> None:
        outcome, history = self.outcome, self.outcome.history
        # The last entry is provisional, until enough time lies between it and the one before.
        provisional = len(history) > 1 and history[-1] not in outcome.stages
        if provisional and history[-1].seconds < HISTORY_STEP * history[-2].seconds:
            history.pop()
        history.append(Snapshot(stage, round(self.budget.elapsed, 4), best.cost, best.correct))
        outcome.weights = unpack(best.weights, self.width)
        outcome.fraction = span[0] + fraction * (span[1] - span[0])
        self.listener(outcome)

    def close_stage(self) -> None:
        self.outcome.stages.append(self.outcome.history[-1])
        self.listener(self.outcome)


def search(
    rows: Rows,
    groups: Ints,
    settings: Settings,
    start: Signs | None,
    listener: Listener,
    stop: Stop,
) -> Outcome:
    settings = with_defaults(settings, rows)
    shape = rows.classes * settings.per_class, rows.width
    check_search(settings, rows)
    rng = np.random.default_rng(settings.seed)
    back_end, whole = settings.back_end, settings.free == "all"

    with ExitStack() as resources:
        threads = resources.enter_context(ThreadPoolExecutor(settings.workers))
        if back_end:
            solvers = SolverProcesses(back_end, 1 if whole else settings.workers)
            resources.enter_context(closing(solvers))
        compile_kernels(with_solvers=bool(back_end))
        if back_end:
            solvers.wait_until_ready()

        budget = Budget(settings.time, settings.rounds, stop)
        copier = Copier.of(
            rows, groups, settings.noise or 0.0, settings.blend or 0.0, rng, settings.emphasis
        )
        plan = make_plan(settings, rows, len(copier.originals))
        objective = make_objective(copier, plan, settings, rng)
        weights = to_signs(rng.random(shape) < 0.5) if start is None else start
        now = objective.score(pack(weights))
        outcome = Outcome(
            settings, weights, objective.real_rows, len(objective.rows.labels), [], []
        )
        chronicle = Chronicle(outcome, budget, rows.width, listener)
        chronicle.note("start", (0, 0), 0, now)
        chronicle.close_stage()

        pool: Words = np.empty((0, *now.weights.shape), dtype=np.uint64)
        if not back_end or settings.start == "anneal":
            share = WARM_SHARE if back_end else 1.0
            part = budget.part(max(1e-6, share * budget.seconds - budget.elapsed))
            report = functools.partial(chronicle.note, "anneal", (0, share))
            annealer = Annealer(
                objective, copier, plan, settings.workers, threads, part, rng, report
            )
            annealer.coolness = 0.0 if start is None else REHEAT
            now, pool = annealer.anneal(now)
            outcome.rows_swept = annealer.rows_swept
            chronicle.close_stage()

        if back_end and not stop.is_set():
            part = budget.part(max(1e-6, budget.seconds_left))
            report = functools.partial(chronicle.note, back_end, (outcome.fraction, 1))
            stage = SolverStage(objective, settings, solvers, threads, part, rng, report, now)
            if whole:
                outcome.batch = solve_batch(stage)
            else:
                outcome.neighbourhoods, outcome.settled = improve(stage, pool)
            report(1, stage.standing)
            chronicle.close_stage()
    outcome.interrupted = stop.is_set()
    return outcome


def make_objective(
    copier: Copier, plan: Plan, settings: Settings, rng: np.random.Generator
) -> Objective:
    rows = copier.rows
    if plan.noisy:
        extra = copier.copies(plan.final_rows, rng)
    else:
        # Margin 0 promises to count correct rows, so no row counts twice.
        repeats = balanced(rows.labels, rng)[len(rows.labels) : None if settings.margin else 0]
        extra = rows.take(repeats)
    joined = rows._replace(
        words=np.hstack([rows.words, extra.words]), labels=np.hstack([rows.labels, extra.labels])
    )
    return Objective(joined, settings.margin or 0, len(rows.labels))


@functools.cache
def compile_kernels(with_solvers: bool) -> None:
    """Run every kernel on a tiny problem, so that the clock never covers compilation."""
    rng = np.random.default_rng(0)
    rows = Rows.of(np.array([[1, -1, 1], [-1, 1, 1]], dtype=np.int8), np.arange(2), 2)
    objective = Objective(Copier.of(rows, np.arange(3), 0.5, 0.5, rng).copies(2, rng), 1, 2)
    weights = pack(np.ones((2, 3), dtype=np.int8))
    now = objective.score(weights)
    sweep(rows, weights.copy(), 1, 1.0, 1, 1, 0, bytearray(1))
    if with_solvers:
        area = scattered_flips(Situation(objective, now, weights[:0], rng, {}), 2)
        reduce(objective, now, area, 1, rng)
        objective.rescore(now, area.apply(weights, (True, True)))
