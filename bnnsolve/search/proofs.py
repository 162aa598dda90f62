"""What a search has proved about the weights that it ends with, and no more."""

from collections.abc import Iterator

from bnnsolve.search.result import Proof, SearchResult
from bnnsolve.solvers import BACK_ENDS

COUNTING = "counting"  # no solver is needed to see that no cost is below 0


def proofs_of(outcome: SearchResult, settled: int = 0) -> Iterator[Proof]:
    settings, batch = outcome.settings, outcome.report.batch
    solver = outcome.report.history[-1].stage
    trust = "" if solver in BACK_ENDS else " (the solver's claim, not checked)"
    better = "has a lower objective" if settings.margin else "gets more of them right"

    def optimal(rows: int, by: str, trusted: str) -> Proof:
        claim = f"no network of this shape {better}{trusted}"
        what = outcome.row_word
        if rows < outcome.report.objective_rows:
            return Proof("batch", by, f"optimal for this batch of {rows} {what} only: {claim}")
        return Proof("data", by, f"optimal on all the data ({rows} {what}): {claim}")

    if outcome.report.history[-1].objective == 0:
        yield optimal(outcome.report.objective_rows, COUNTING, "")
    elif batch and batch.gap == 0:
        flawless = batch.bound == (0 if settings.margin else batch.rows)
        yield optimal(batch.rows, *((COUNTING, "") if flawless else (solver, trust)))
    elif settled:
        yield Proof(
            "neighbourhood",
            solver,
            f"no better network in this neighbourhood{trust}, for {settled} "
            "neighbourhood(s) of these weights; better networks may lie outside them",
        )
    if batch and batch.kept and batch.max_margin and batch.max_margin.proved:
        rows, flips = batch.max_margin.rows, batch.max_margin.flips
        yield Proof(
            "batch" if rows < outcome.report.objective_rows else "data",
            solver,
            f"the widest margin for these {rows} {outcome.row_word}: no network of this shape wins "
            f"them all by votes that survive {flips + 1} flipped input(s){trust}",
        )
