"""The options that certificates and explanations share. This module is quick to import."""

from dataclasses import dataclass

from bnnsolve.errors import InputError

SOLVERS = ("auto", "cpsat", "maxsat")


@dataclass(frozen=True)
class Effort:
    """An effort says who makes the proofs, and for how long."""

    solver: str = "auto"  # a compiled search and then CP-SAT, or else only the named solver
    time: float = 10.0  # seconds for each row
    workers: int | None = None  # all the cores

    def __post_init__(self) -> None:
        if self.solver not in SOLVERS:
            raise InputError(f"unknown `solver` {self.solver!r}; choose from {', '.join(SOLVERS)}")
        if not self.time > 0:
            raise InputError(f"`time` must be above 0, not {self.time}")
        if self.workers is not None and self.workers < 1:
            raise InputError(f"`workers` must be at least 1, not {self.workers}")
