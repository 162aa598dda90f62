"""Exact solvers for any `Circuit`. Each back end translates one, and has a function `solve`."""

import importlib
import shlex
import shutil
import sys
from dataclasses import dataclass

from bnnsolve.errors import InputError
from bnnsolve.solvers.circuit import Circuit, Request, Solution

# Each solver's module, which is imported only in the process that runs it.
BACK_ENDS = {
    "cpsat": "bnnsolve.solvers.cpsat",
    "rc2": "bnnsolve.solvers.maxsat",
    "rc2-stratified": "bnnsolve.solvers.maxsat",
    "anytime": "bnnsolve.solvers.anytime",
}
EXTERNAL = "bnnsolve.solvers.external"  # for any other name, which is a command
ENDED = 143  # the exit status of a solver's process that has tidied up after a signal
MAXSAT_SOLVERS = tuple(name for name in BACK_ENDS if name != "cpsat")
CORE_GUIDED = ("rc2", "rc2-stratified")  # they have no model until they have the best one
CARDINALITY_ENCODINGS = ("kmtotalizer", "totalizer", "seqcounter", "sortnetwrk", "cardnetwrk")


@dataclass(frozen=True)
class Dialect:
    """A dialect says how a WCNF or OPB file is written."""

    cardinality: str = CARDINALITY_ENCODINGS[0]
    old_header: bool | None = None  # None: the new one for WCNF, and the old one for OPB

    def __post_init__(self) -> None:
        if self.cardinality not in CARDINALITY_ENCODINGS:
            raise InputError(
                f"unknown cardinality encoding {self.cardinality!r}; "
                f"choose from {', '.join(CARDINALITY_ENCODINGS)}"
            )


def solve(circuit: Circuit, request: Request) -> Solution:
    """Solve a circuit in this process. An external program needs `SolverProcesses` instead."""
    solution: Solution = importlib.import_module(BACK_ENDS[request.solver]).solve(circuit, request)
    return solution


def command_of(solver: str) -> list[str]:
    """Return the words of an external solver's command. No shell ever sees them."""
    # On Windows a backslash is part of a path, and escapes nothing.
    line = solver.replace("\\", "\\\\") if sys.platform == "win32" else solver
    try:
        words = [solver] if shutil.which(solver) else shlex.split(line)
    except ValueError as error:
        raise InputError(f"solver {solver!r}: {str(error).lower()}") from None
    if not words or not shutil.which(words[0]):
        raise InputError(
            f"unknown solver {solver!r}; choose from {', '.join(MAXSAT_SOLVERS)}, "
            "or give the command of a program that can be run"
        )
    return words
