"""The solver stage of `--free all`: one model of every weight, with all the time and workers."""

from dataclasses import replace

import numpy as np

from bnnsolve.arrays import Signs
from bnnsolve.search.objective import Objective, Scored
from bnnsolve.search.outcome import BatchReport, MarginReport
from bnnsolve.search.packed import pack, reach, unpack
from bnnsolve.search.solving import SUBPROBLEM_SECONDS, SolverStage
from bnnsolve.search.whole import WholeModel, draw_batch
from bnnsolve.solvers.goals import Goals
from bnnsolve.solvers.subproblem import Solution, Status

HANDING_OVER = 0.25  # seconds at most, so that a solver's own limit comes before the interrupt


def solve_batch(stage: SolverStage, now: Scored) -> tuple[Scored, BatchReport]:
    settings, rows = stage.settings, stage.objective.rows
    batch = stage.objective.on(draw_batch(len(rows.labels), settings.batch, settings.seed))
    model = WholeModel.of(batch, unpack(now.weights, rows.width), bool(settings.symmetry))
    solution = _solve(stage, model.goals, now, share=0.5 if settings.max_margin else 1.0)
    bound, after = batch.in_its_unit(solution.bound), now
    report = BatchReport(batch.real_rows, solution.status, bound=bound)
    if solution.status is not Status.UNKNOWN:
        weights, widened = model.apply(solution.chosen), None
        if settings.max_margin:
            weights, widened = _widen(stage, batch, weights, now)
        after = stage.step(now, pack(weights))
        value = batch.in_its_unit(batch.score(pack(weights)).cost)
        report = replace(report, objective=value, kept=after is not now, max_margin=widened)
    gap = batch.score(after.weights).cost - solution.bound
    if gap < 0:
        raise ChildProcessError(f"{settings.back_end!r} claimed a bound that the weights beat")
    return after, replace(report, gap=gap)


def _widen(
    stage: SolverStage, batch: Objective, weights: Signs, now: Scored
) -> tuple[Signs, MarginReport]:
    """Keep the correct rows correct by votes that survive ever more flipped inputs."""
    correct = batch.on(np.flatnonzero(batch.score(pack(weights)).leads >= 0))
    report = MarginReport(correct.real_rows, flips=0, proved=False)
    while report.rows and report.flips < reach(batch.rows) and stage.budget.used(0) < 1:
        now = stage.step(now, pack(weights))  # so that a checkpoint holds the widest so far
        model = WholeModel.of(correct, weights, bool(stage.settings.symmetry))
        solution = _solve(stage, model.goals.hardened(report.flips + 1), now, share=1.0)
        if solution.bound or solution.status is not Status.OPTIMAL:
            return weights, replace(report, proved=solution.bound > 0)
        weights, report = model.apply(solution.chosen), replace(report, flips=report.flips + 1)
    return weights, report


def _solve(stage: SolverStage, goals: Goals, now: Scored, share: float) -> Solution:
    budget = stage.budget
    seconds = SUBPROBLEM_SECONDS * budget.rounds if budget.rounds else budget.seconds_left
    if not budget.counted:
        seconds -= min(HANDING_OVER, seconds / 10)
    request = stage.request(share * seconds, stage.rng)
    return stage.wait_for(stage.threads.submit(stage.solvers.solve, goals, request), now)[0]
