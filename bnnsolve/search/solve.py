"""A whole search: annealing, then the exact solver."""

import functools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np

from bnnsolve.encoding.examples import Examples
from bnnsolve.network import Architecture, Network
from bnnsolve.progress import Listener, Stop, ignore
from bnnsolve.search.anneal import Annealer, BinaryMoves, Moves
from bnnsolve.search.augment import Augmenter, balanced
from bnnsolve.search.budget import Budget
from bnnsolve.search.history import History
from bnnsolve.search.limits import check_search
from bnnsolve.search.lns import Loop, compile_loop
from bnnsolve.search.objective import Objective
from bnnsolve.search.packed import Perceptrons, Rows, pack, pack_network
from bnnsolve.search.proofs import with_proofs
from bnnsolve.search.result import SearchResult
from bnnsolve.search.schedule import Plan, make_plan, with_defaults
from bnnsolve.search.settings import Settings
from bnnsolve.search.size_limit import SizeLimit
from bnnsolve.search.solver_stage import SolverStage
from bnnsolve.search.whole_stage import solve_batch
from bnnsolve.solvers import CORE_GUIDED
from bnnsolve.solvers.processes import SolverProcesses

ANNEALING_SHARE = 0.48  # of the time, where a solver follows
REHEAT = 0.5  # given weights are annealed from half-way down, which keeps their structure


def solve(
    examples: Examples,
    settings: Settings,
    start: Network | None = None,
    listener: Listener = ignore,
    stop: Stop | None = None,
) -> SearchResult:
    """Search for the network that fits the examples best. Set `stop` to finish early."""
    rows = Rows.of(examples.inputs, examples.labels, len(examples.encoder.classes.names))
    settings, architecture = _settle(settings, examples, rows, start)
    check_search(settings, rows)
    rng = np.random.default_rng(settings.seed)

    with ThreadPoolExecutor(settings.workers) as threads, _open_solvers(settings) as solvers:
        budget = Budget(settings.seconds, settings.rounds, stop or Stop())
        noise, blend = settings.noise or 0.0, settings.blend or 0.0
        augmenter = Augmenter.of(
            rows, examples.encoder.groups, noise, blend, rng, settings.emphasis
        )
        plan = make_plan(settings, rows, len(augmenter.originals))
        moves = _moves(examples, settings, plan)
        objective = _make_objective(augmenter, plan, settings, moves, rng)
        first = objective.score(pack_network(start) if start else moves.first(architecture, rng))
        history = History(architecture, settings, objective, budget, listener, first, bool(start))
        history.note("start", (0, 0), 0, first)
        history.close_stage()

        if not solvers or settings.start == "anneal":
            share = ANNEALING_SHARE if solvers else 1.0
            part = budget.part(max(1e-6, share * budget.seconds - budget.elapsed))
            report = functools.partial(history.note, "anneal", (0, share))
            annealer = Annealer(
                objective, augmenter, moves, plan, settings.workers, threads, part, rng, report
            )
            annealer.coolness = REHEAT if start else 0.0
            annealer.anneal(first)
            history.details["rows_swept"] = annealer.rows_swept
            history.close_stage()
        if solvers and not budget.stop.is_set():
            return _run_solver(
                history, examples, augmenter if plan.noisy else None, solvers, threads, rng
            )
        return with_proofs(history.result())


def _settle(
    settings: Settings, examples: Examples, rows: Rows, start: Network | None
) -> tuple[Settings, Architecture]:
    """Fill in the defaults. Given weights decide the kind and the size of the network."""
    if start:
        given = start.architecture
        settings = replace(settings, network=given.kind, per_class=given.per_class)
    settings = with_defaults(replace(settings, network="binary"), rows)
    return settings, Architecture(rows.classes, settings.per_class or 0, rows.width)


def _moves(examples: Examples, settings: Settings, plan: Plan) -> Moves:
    return BinaryMoves(settings.margin or 0, plan)


@contextmanager
def _open_solvers(settings: Settings) -> Iterator[SolverProcesses | None]:
    """Start the solvers' processes, if there are any, and compile the kernels meanwhile."""
    if not settings.back_end:
        compile_kernels(with_solvers=False)
        yield None
        return
    one_model = settings.free == "all" and settings.back_end not in CORE_GUIDED
    count = 1 if one_model else settings.workers
    with closing(SolverProcesses(settings.back_end, count)) as solvers:
        compile_kernels(with_solvers=True)
        solvers.wait_until_ready()
        yield solvers


def _run_solver(
    history: History,
    examples: Examples,
    augmenter: Augmenter | None,
    solvers: SolverProcesses,
    threads: ThreadPoolExecutor,
    rng: np.random.Generator,
) -> SearchResult:
    """Give the rest of the budget to the solver. If it fails, the best network so far stands."""
    settings, settled, error = history.settings, 0, None
    part = history.budget.part(max(1e-6, history.budget.seconds_left))
    report = functools.partial(history.note, str(settings.back_end), (history.fraction, 1))
    shape, objective, best = history.architecture, history.objective, history.best
    stage = SolverStage(shape, objective, settings, solvers, threads, part, rng, report, best)
    stage.draw = augmenter.draw if augmenter else None
    stage.limit = SizeLimit.of(settings.max_bytes, shape, examples.encoder)
    try:
        if settings.free == "all":
            history.details["batch"] = solve_batch(stage)
        else:
            loop = Loop(stage)
            loop.run()
            history.details["neighbourhoods"], settled = loop.reports, len(loop.settled)
    except ChildProcessError as fault:
        error = str(fault)
    report(1, stage.best)
    history.close_stage()
    return with_proofs(replace(history.result(), solver_error=error), settled)


def _make_objective(
    augmenter: Augmenter, plan: Plan, settings: Settings, moves: Moves, rng: np.random.Generator
) -> Objective:
    rows = augmenter.rows
    if plan.noisy:
        extra = augmenter.draw(plan.final_rows, rng)
    else:
        # Margin 0 promises to count correct rows, so no row counts twice.
        repeats = balanced(rows.labels, rng)[len(rows.labels) : None if settings.margin else 0]
        extra = rows.take(repeats)
    joined = rows._replace(
        words=np.hstack([rows.words, extra.words]), labels=np.hstack([rows.labels, extra.labels])
    )
    return Objective(
        joined, settings.margin or 0, len(rows.labels), moves.price * len(joined.labels)
    )


@functools.cache
def compile_kernels(with_solvers: bool) -> None:
    """Run every kernel on a tiny problem, so that the clock never covers compilation."""
    rng = np.random.default_rng(0)
    rows = Rows.of(np.array([[1, -1, 1], [-1, 1, 1]], dtype=np.int8), np.arange(2), 2)
    objective = Objective(Augmenter.of(rows, np.arange(3), 0.5, 0.5, rng).draw(2, rng), 1, 2)
    perceptrons = Perceptrons.binary(pack(np.ones((2, 3), dtype=np.int8)), 3)
    now = objective.score(perceptrons)
    moves = BinaryMoves(1, Plan(2, False, 3, 1.0))
    moves.sweep(rows, perceptrons.copy(), now.votes.copy(), np.arange(2), 0.0, 0, bytearray(1))
    if with_solvers:
        compile_loop(objective, now)
