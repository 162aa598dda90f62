"""The solver stage of `--free all`: one model of every weight, with all the time and workers."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from bnnsolve.arrays import Signs
from bnnsolve.search.goals import Goals
from bnnsolve.search.objective import Objective
from bnnsolve.search.packed import Perceptrons, pack, reach, unpack
from bnnsolve.search.result import BatchReport, MarginReport
from bnnsolve.search.solver_stage import SUBPROBLEM_SECONDS, SolverStage
from bnnsolve.search.whole_model import WholeModel, draw_batch
from bnnsolve.solvers.circuit import Solution, Status

HANDING_OVER = 0.25  # seconds at most, so that a solver's own limit comes before the interrupt


def solve_batch(stage: SolverStage) -> BatchReport:
    settings, rows, now = stage.settings, stage.objective.rows, stage.standing
    batch = stage.objective.on(draw_batch(len(rows.labels), settings.batch, settings.seed))
    model = WholeModel.of(batch, unpack(now.perceptrons.signs, rows.width), bool(settings.symmetry))
    solution = _solve(stage, model.goals, share=0.5 if settings.max_margin else 1.0)
    report = BatchReport(batch.real_rows, solution.status, bound=batch.in_its_unit(solution.bound))
    if solution.status is not Status.UNKNOWN:
        first = model.apply(solution.chosen)
        for weights, margin in (
            _widen(stage, batch, first) if settings.max_margin else [(first, None)]
        ):
            stepped = stage.step(now, pack(weights))
            if stepped is not now or not report.kept:
                value = batch.in_its_unit(
                    batch.score(Perceptrons.binary(pack(weights), batch.rows.width)).cost
                )
                report = replace(
                    report, objective=value, kept=stepped is not now, max_margin=margin
                )
                stage.standing = stepped
    gap = batch.score(stage.standing.perceptrons).cost - solution.bound
    if gap < 0:
        raise ChildProcessError(f"{settings.back_end!r} claimed a bound that the weights beat")
    return replace(report, gap=gap)


def _widen(
    stage: SolverStage, batch: Objective, weights: Signs
) -> Iterator[tuple[Signs, MarginReport]]:
    """Networks that win the same rows by votes that survive ever more flipped inputs."""
    correct = batch.on(
        np.flatnonzero(batch.score(Perceptrons.binary(pack(weights), batch.rows.width)).leads >= 0)
    )
    report = MarginReport(correct.real_rows, flips=0, proved=False)
    yield weights, report
    while report.rows and report.flips < reach(batch.rows) and stage.budget.used(0) < 1:
        model = WholeModel.of(correct, weights, bool(stage.settings.symmetry))
        solution = _solve(stage, model.goals.hardened(report.flips + 1), share=1.0)
        if solution.bound:
            yield weights, replace(report, proved=True)
        if solution.bound or solution.status is not Status.OPTIMAL:
            return
        weights, report = model.apply(solution.chosen), replace(report, flips=report.flips + 1)
        yield weights, report


def _solve(stage: SolverStage, goals: Goals, share: float) -> Solution:
    budget = stage.budget
    seconds = SUBPROBLEM_SECONDS * budget.rounds if budget.rounds else budget.seconds_left
    if not budget.counted:
        seconds -= min(HANDING_OVER, seconds / 10)
    request = stage.request(share * seconds, stage.rng)
    return stage.wait_for(stage.threads.submit(stage.solvers.solve, goals, request))[0]
