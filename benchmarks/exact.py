"""Measurements of whole-network models: proofs, and files for other solvers."""

import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchmarks.datasets import find, table
from benchmarks.timing import BNNSOLVE, Figures, run_process
from bnnsolve.data.examples import Examples
from bnnsolve.data.fitting import Columns
from bnnsolve.search.settings import PLAIN, Settings
from bnnsolve.training import train


def proof(
    data: str, fold: int, seed: int, keep: str = "", annealing: float = 0, **options: Any
) -> Figures:
    """The plain model of a file's rows, perhaps of some columns only and from annealed weights."""
    columns = Columns("0" if data.endswith(".data") else None, keep=[keep] if keep else [])
    examples, start = Examples.fit(table(data), columns), None
    if annealing:
        warm = Settings(
            time=annealing, seed=seed, per_class=options["per_class"], margin=0, noise=0
        )
        start = train(examples, warm).network.weights
    outcome = train(examples, Settings(seed=seed, **PLAIN, **options), start).outcome
    assert outcome.batch
    return {
        "seconds": outcome.history[-1].seconds,
        "at_the_start": outcome.stages[0].correct,
        "batch": asdict(outcome.batch),
    }


def export(data: str, fold: int, seed: int, arguments: list[str]) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        run_process(*BNNSOLVE, "encode", "--batch", 1, "--output", path)  # compiles, if need be
        figures = run_process(
            *BNNSOLVE, "encode", "--data", find(data), "--output", path, *arguments
        )
        return figures | {"file_megabytes": path.stat().st_size / 1e6}
