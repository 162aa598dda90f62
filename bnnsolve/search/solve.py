"""A whole search: annealing, then the exact solver."""

import functools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np

from bnnsolve.encoding.examples import Examples
from bnnsolve.network import Architecture, Kind, Network
from bnnsolve.progress import Listener, Stop, ignore
from bnnsolve.search.anneal import Annealer
from bnnsolve.search.augment import Augmenter
from bnnsolve.search.budget import Budget
from bnnsolve.search.compilation import compile_searches
from bnnsolve.search.crew import Crew
from bnnsolve.search.history import History
from bnnsolve.search.limits import check_search
from bnnsolve.search.lns import Loop
from bnnsolve.search.packed import Rows, pack_network
from bnnsolve.search.problem import Problem
from bnnsolve.search.proofs import with_proofs
from bnnsolve.search.result import SearchResult
from bnnsolve.search.schedule import annealing_share, with_defaults
from bnnsolve.search.settings import Settings
from bnnsolve.search.size_limit import SizeLimit
from bnnsolve.search.solver_stage import SolverStage
from bnnsolve.search.sparse_defaults import STYLES, with_style, within_size
from bnnsolve.search.whole_stage import solve_batch
from bnnsolve.solvers import CORE_GUIDED
from bnnsolve.solvers.processes import SolverProcesses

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
    settings, architecture = settle(settings, examples, rows, start)
    check_search(settings, rows)
    rng = np.random.default_rng(settings.seed)

    with ThreadPoolExecutor(settings.workers) as threads, _open_solvers(settings) as solvers:
        budget = Budget(settings.seconds, settings.rounds, stop or Stop())
        problem = Problem.of(examples, rows, settings, rng)
        first = pack_network(start) if start else problem.moves.first(architecture, rng)
        first = problem.moves.within_limit(first, problem.objective.rows)
        history = History.begin(
            architecture, settings, problem, budget, listener, first, bool(start)
        )

        if not solvers or settings.start == "anneal":
            _run_annealer(history, threads, rng, coolness=REHEAT if start else 0.0)
        if solvers and not budget.stop.is_set():
            augmenter = problem.augmenter if problem.plan.fresh else None
            return _run_solver(history, examples, augmenter, solvers, threads, rng)
        return with_proofs(history.result())


def settle(
    settings: Settings, examples: Examples, rows: Rows, start: Network | None
) -> tuple[Settings, Architecture]:
    """Fill in the defaults. Given weights decide the kind and the size of the network."""
    if start:
        given = start.architecture
        settings = replace(settings, network=given.kind, per_class=given.per_class)
    kind: Kind = "sparse" if settings.network == "sparse" else "binary"
    settings = within_size(replace(settings, network=kind), examples.encoder)
    if kind == "sparse":
        settings = with_style(settings, STYLES[0], examples.encoder, rows)
    settings = with_defaults(settings, rows, examples.images is not None)
    return settings, Architecture(rows.classes, settings.per_class or 0, rows.width, kind)


@contextmanager
def _open_solvers(settings: Settings) -> Iterator[SolverProcesses | None]:
    """Start the solvers' processes, if there are any, and compile the kernels meanwhile."""
    if not settings.back_end:
        compile_searches([settings])
        yield None
        return
    one_model = settings.free == "all" and settings.back_end not in CORE_GUIDED
    count = 1 if one_model else settings.workers
    with closing(SolverProcesses(settings.back_end, count)) as solvers:
        compile_searches([settings])
        solvers.wait_until_ready()
        yield solvers


def _run_annealer(
    history: History, threads: ThreadPoolExecutor, rng: np.random.Generator, coolness: float
) -> None:
    """Anneal for the annealer's share of the budget."""
    share, budget = annealing_share(history.settings), history.budget
    part = budget.part(max(1e-6, share * budget.seconds - budget.elapsed))
    report = functools.partial(history.note, "anneal", (0, share))
    annealer = Annealer(history.problem, Crew(threads), part, rng, report, history.best)
    annealer.run(coolness)
    history.details["rows_swept"] = annealer.rows_swept
    history.close_stage()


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
    # The solver gets a moment even if the annealer's last sweep has run over.
    part = history.budget.part(max(min(0.3, settings.seconds / 5), history.budget.seconds_left))
    report = functools.partial(history.note, str(settings.back_end), (history.fraction, 1))
    shape, objective, best = history.architecture, history.problem.objective, history.best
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
