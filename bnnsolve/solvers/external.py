"""Any program that follows the MaxSAT Evaluation's conventions: a WCNF file in, a `v` line out."""

import re
import tempfile
import time
from pathlib import Path

from bnnsolve.errors import InputError
from bnnsolve.solvers import Dialect, command_of, program
from bnnsolve.solvers.answers import BadAnswer, checked, read_answer
from bnnsolve.solvers.circuit import Circuit, Request, Solution, Status
from bnnsolve.solvers.formats import Wcnf

ANSWER_SECONDS = 0.4  # from SIGTERM, on which a solver prints its best model, to SIGKILL
SECONDS_PER_VARIABLE = 1e-6  # more, to print a large model, and as much again to check it
USUAL_EXITS = (0, 10, 20, 30)
BYTES_PER_VARIABLE = 24  # enough for the last two models in the wordier style


# The 2022 format, then the older one. The first in which the program answers is the one it gets.
dialects = [Dialect(), Dialect(old_header=True)]


def solve(circuit: Circuit, request: Request) -> Solution:
    """Run the program on the circuit. This takes over the signals, and ends every child process."""
    deadline, faults = time.perf_counter() + request.seconds, []
    if not circuit.goals and not circuit.required:
        return Solution(Status.OPTIMAL, (False,) * circuit.choices)
    for dialect in dialects:
        try:
            solution = _ask(request.solver, Wcnf(circuit, dialect), deadline)
        except ChildProcessError as fault:
            faults.append(fault)
        except (OSError, InputError) as error:
            raise ChildProcessError(f"cannot run the solver {request.solver!r}: {error}") from None
        else:
            if solution:
                dialects[:] = dialects if solution.status is Status.UNKNOWN else [dialect]
                return solution
    if len(faults) == len(dialects):
        raise faults[0]
    return Solution(Status.UNKNOWN)


def _ask(solver: str, formula: Wcnf, deadline: float) -> Solution | None:
    """Return None if the program gives up, as Sat4j does on a format that it cannot read."""
    program.guard()
    printing = SECONDS_PER_VARIABLE * formula.variables
    with tempfile.TemporaryDirectory(prefix="bnnsolve-") as folder:
        path = Path(folder, "model.wcnf")
        try:
            with path.open("w") as file:
                file.writelines(formula.content())
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}; set TMPDIR to another folder") from None
        words = [word.replace("{}", str(path)) for word in command_of(solver)]
        output, complaints, status = program.run(
            words if "{}" in solver else [*words, str(path)],
            deadline - 2 * printing,
            ANSWER_SECONDS + printing,
            BYTES_PER_VARIABLE * formula.variables,
        )

    circuit, nothing = formula.circuit, [False] * formula.circuit.choices
    try:
        solution = checked(read_answer(output), circuit, formula.variables)
        if solution.status is Status.UNKNOWN and status is not None:
            if status in USUAL_EXITS:
                return None
            raise BadAnswer("has no v line, so no solution")
        if circuit.allows(nothing) and solution.bound > circuit.cost(nothing):
            raise BadAnswer(f"calls the cost {solution.bound} optimal, but a lower one is known")
    except BadAnswer as error:
        if status is None:  # stopped for time, perhaps in the middle of its answer
            return Solution(Status.UNKNOWN)
        said = re.findall(r"(?m)^(?![cosv]\b)[ \t]*(\S.*)", f"{output}\n{complaints}")
        ending = (
            "gave an answer that" if status in USUAL_EXITS else f"ended with status {status}, and"
        )
        raise ChildProcessError(
            f"the solver {solver!r} {ending} {error}"
            + (f"; it printed {said[-1][:120]!r}" if said else "")
        ) from None
    return solution
