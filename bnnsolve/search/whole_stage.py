"""The solver stage of `free="all"`: one model of every weight, with all the workers."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import attrgetter

import numpy as np
from msgspec import structs

from bnnsolve.search.goals import Goals
from bnnsolve.search.lns import Loop
from bnnsolve.search.objective import Objective, Scored
from bnnsolve.search.packed import Perceptrons
from bnnsolve.search.result import BatchReport, MarginReport
from bnnsolve.search.solver_stage import SUBPROBLEM_SECONDS, SolverStage
from bnnsolve.search.whole_model import WholeModel, draw_batch
from bnnsolve.solvers import CORE_GUIDED
from bnnsolve.solvers.circuit import Solution, Status

HANDING_OVER = 0.25  # seconds at most, so that a solver's own limit comes before the interrupt
LEADING_SHARE = 0.7  # of the time, at most, goes to leading a solver to the whole model
LEADING_ROUNDS = 20  # of the loop, for each round of a counted budget
PATIENCE = 30  # subproblems for each perceptron: after so many without a gain, the leading ends


def solve_batch(stage: SolverStage) -> BatchReport:
    """Solve the whole network on a batch, and keep it unless it is worse on all the rows."""
    settings, objective, now = stage.settings, stage.objective, stage.best
    batch = draw_batch(objective, settings)
    share, led = 0.5 if settings.max_margin else 1.0, settings.back_end in CORE_GUIDED
    start = _lead(stage, batch, share * LEADING_SHARE) if led else now.perceptrons
    model = _model(stage, batch, start)
    solution = _solve(stage, model.goals, share)
    if solution.status is Status.INFEASIBLE:
        raise ChildProcessError(f"{settings.back_end!r} found no solution, though there are some")
    bound = model.goals.unscaled(solution.bound)
    report = BatchReport(batch.real_rows, solution.status, bound=batch.in_its_unit(bound))
    if solution.found or led:
        first = model.apply(solution.chosen) if solution.found else start
        status = Status.OPTIMAL if batch.score(first).cost == bound else Status.FEASIBLE
        for perceptrons, margin in (
            _widen(stage, batch, first) if settings.max_margin else [(first, None)]
        ):
            stepped = stage.step(objective, now, perceptrons, _judge(stage, batch))
            if (kept := stepped is not now) or not report.kept:
                value = batch.in_its_unit(batch.score(perceptrons).cost)
                report = BatchReport(report.rows, status, value, report.bound, kept, None, margin)
                stage.best = stepped
    gap = batch.score(stage.best.perceptrons).cost - bound
    if gap < 0:
        raise ChildProcessError(f"{settings.back_end!r} claimed a bound that the weights beat")
    return structs.replace(report, gap=gap)


def _judge(stage: SolverStage, batch: Objective) -> Callable[[Scored], float]:
    """Return the cost on all the rows. If a plain batch was balanced, the classes count alike."""
    labels = stage.objective.rows.labels
    if not stage.settings.class_weight or stage.settings.margin or batch.real_rows == len(labels):
        return attrgetter("cost")
    weights = 1 / np.bincount(labels)[labels]
    return lambda scored: weights[scored.leads < 0].sum()


def _lead(stage: SolverStage, batch: Objective, share: float) -> Perceptrons:
    """Fit the batch by the solver's own neighbourhoods.

    A core-guided solver has no model until it has the best, and cannot find one from far away.
    """
    rounds = stage.budget.rounds and stage.budget.rounds * LEADING_ROUNDS
    leading = replace(
        stage,
        objective=batch,
        settings=replace(stage.settings, free=None, max_margin=False),
        budget=replace(stage.budget, rounds=rounds),
        report=lambda fraction, _: stage.report(fraction, stage.best),
        best=batch.score(stage.best.perceptrons),
        draw=None,
    )
    Loop(leading).run(share, PATIENCE * stage.architecture.perceptrons)
    return leading.best.perceptrons


def _widen(
    stage: SolverStage, batch: Objective, perceptrons: Perceptrons
) -> Iterator[tuple[Perceptrons, MarginReport]]:
    """Yield networks that win the same rows by votes that survive ever more flipped inputs."""
    correct = batch.on(np.flatnonzero(batch.score(perceptrons).leads >= 0))
    rows, flips = correct.real_rows, 0
    yield perceptrons, MarginReport(rows, flips, proved=False)
    while rows and flips < perceptrons.reaches[0] and stage.budget.used(0) < 1:
        model = _model(stage, correct, perceptrons)
        solution = _solve(stage, model.goals.hardened(flips + 1), share=1.0)
        if solution.bound:
            yield perceptrons, MarginReport(rows, flips, proved=True)
        if solution.bound or solution.status is not Status.OPTIMAL:
            return
        perceptrons, flips = model.apply(solution.chosen), flips + 1
        yield perceptrons, MarginReport(rows, flips, proved=False)


def _model(stage: SolverStage, batch: Objective, start: Perceptrons) -> WholeModel:
    symmetry = bool(stage.settings.symmetry)
    return WholeModel.of(batch, stage.architecture, start, symmetry, stage.limit)


def _solve(stage: SolverStage, goals: Goals, share: float) -> Solution:
    budget = stage.budget
    seconds = SUBPROBLEM_SECONDS * budget.rounds if budget.rounds else budget.seconds_left
    if not budget.counted:
        seconds -= min(HANDING_OVER, seconds / 10)
    request = stage.request(share * seconds, stage.rng)
    return stage.wait_for(stage.threads.submit(stage.solvers.solve, goals.circuit, request))[0]
