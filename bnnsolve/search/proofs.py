"""What a search has proved about the weights that it ends with, and no more."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from bnnsolve.search.result import Proof, SearchResult
from bnnsolve.solvers import BACK_ENDS

COUNTING = "counting"  # no solver is needed to see that no cost is below 0


def with_proofs(result: SearchResult, settled: int = 0) -> SearchResult:
    """Add the proofs to a result. `settled` neighbourhoods of its network hold nothing better."""
    proofs = [*_proofs(result, settled)]
    return replace(result, report=structs.replace(result.report, proofs=proofs))


def _proofs(result: SearchResult, settled: int) -> Iterator[Proof]:
    settings, batch = result.settings, result.report.batch
    solver = result.report.history[-1].stage
    trust = "" if solver in BACK_ENDS else " (the solver's claim, not checked)"
    sparse = result.network.architecture.kind == "sparse"
    counts_rows = not (settings.margin or (sparse and settings.price))
    better = "gets more of them right" if counts_rows else "has a lower objective"
    within = (
        " whose parts are priced within the size limit" if sparse and settings.max_bytes else ""
    )

    def optimal(rows: int, by: str, trusted: str) -> Proof:
        claim = f"no network of this shape{within} {better}{trusted}"
        what = result.row_word
        if rows < result.report.objective_rows:
            return Proof("batch", by, f"optimal for this batch of {rows} {what} only: {claim}")
        return Proof("data", by, f"optimal on all the data ({rows} {what}): {claim}")

    if result.report.history[-1].objective == 0:
        yield optimal(result.report.objective_rows, COUNTING, "")
    elif batch and batch.gap == 0:
        flawless = batch.bound == (batch.rows if counts_rows else 0)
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
            "batch" if rows < result.report.objective_rows else "data",
            solver,
            f"the widest margin for these {rows} {result.row_word}: no network of this shape wins "
            f"them all by votes that survive {flips + 1} flipped input(s){trust}",
        )
