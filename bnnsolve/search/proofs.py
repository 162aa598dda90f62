"""What a search has proved about the weights that it ends with, and no more."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from bnnsolve.solvers import BACK_ENDS

if TYPE_CHECKING:
    from bnnsolve.search.result import Outcome

COUNTING = "counting"  # no solver is needed to see that no cost is below 0


class Proof(NamedTuple):
    scope: Literal["neighbourhood", "batch", "data"]
    by: str
    statement: str


def proofs_of(outcome: "Outcome") -> Iterator[Proof]:
    settings, batch = outcome.settings, outcome.batch
    solver = outcome.history[-1].stage
    trust = "" if solver in BACK_ENDS else " (the solver's claim, not checked)"
    better = "has a lower objective" if settings.margin else "gets more of them right"

    def optimal(rows: int, by: str, trusted: str) -> Proof:
        claim = f"no network of this shape {better}{trusted}"
        what = outcome.row_word
        if rows < outcome.objective_rows:
            return Proof("batch", by, f"optimal for this batch of {rows} {what} only: {claim}")
        return Proof("data", by, f"optimal on all the data ({rows} {what}): {claim}")

    if outcome.history[-1].objective == 0:
        yield optimal(outcome.objective_rows, COUNTING, "")
    elif batch and batch.gap == 0:
        flawless = batch.bound == (0 if settings.margin else batch.rows)
        yield optimal(batch.rows, *((COUNTING, "") if flawless else (solver, trust)))
    elif outcome.settled:
        yield Proof(
            "neighbourhood",
            solver,
            f"no better network in this neighbourhood{trust}, for {outcome.settled} "
            "neighbourhood(s) of these weights; better networks may lie outside them",
        )
    if batch and batch.kept and batch.max_margin and batch.max_margin.proved:
        rows, flips = batch.max_margin.rows, batch.max_margin.flips
        yield Proof(
            "batch" if rows < outcome.objective_rows else "data",
            solver,
            f"the widest margin for these {rows} {outcome.row_word}: no network of this shape wins "
            f"them all by votes that survive {flips + 1} flipped input(s){trust}",
        )
