"""Any program that follows the MaxSAT Evaluation's conventions: a WCNF file in, a `v` line out."""

import re
import tempfile
import time
from pathlib import Path

from bnnsolve.errors import InputError
from bnnsolve.solvers import Dialect, command_of, program
from bnnsolve.solvers.answers import BadAnswer, checked, read_answer
from bnnsolve.solvers.circuit import Request, Solution, Status, Subproblem
from bnnsolve.solvers.formats import Wcnf

ANSWER_SECONDS = 0.4  # from SIGTERM, on which a solver prints its best model, to SIGKILL
SECONDS_PER_VARIABLE = 1e-6  # more, to print a large model, and as much again to check it
USUAL_EXITS = (0, 10, 20, 30)
BYTES_PER_VARIABLE = 24  # enough for the last two models in the wordier style


# The 2022 format, then the older one. The first in which the program answers is the one it gets.
dialects = [Dialect(), Dialect(old_header=True)]


def solve(problem: Subproblem, request: Request) -> Solution:
    deadline, faults = time.perf_counter() + request.seconds, []
    if not problem.goals:
        return Solution(Status.OPTIMAL, (False,) * problem.choices)
    for dialect in dialects:
        try:
            solution = _ask(request.solver, Wcnf(problem, dialect), deadline)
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
    """None if the program gives up by itself, as Sat4j does on a format that it cannot read."""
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
        output, status = program.run(
            words if "{}" in solver else [*words, str(path)],
            deadline - 2 * printing,
            ANSWER_SECONDS + printing,
            BYTES_PER_VARIABLE * formula.variables,
        )

    try:
        answer = read_answer(output)
        if answer.true is None and answer.verdict == "UNKNOWN" and status in USUAL_EXITS:
            return None
        solution = checked(answer, formula.problem, formula.variables)
        if solution.bound > formula.problem.cost([False] * formula.problem.choices):
            raise BadAnswer(f"calls the cost {solution.bound} optimal, but a lower one is known")
    except BadAnswer as error:
        if status is None:  # stopped for time, perhaps in the middle of its answer
            return Solution(Status.UNKNOWN)
        said = re.findall(r"(?m)^(?![cosv]\b)[ \t]*(\S.*)", output)  # outside the conventions
        ending = (
            "gave an answer that" if status in USUAL_EXITS else f"ended with status {status}, and"
        )
        raise ChildProcessError(
            f"the solver {solver!r} {ending} {error}"
            + (f"; it printed {said[-1][:120]!r}" if said else "")
        ) from None
    return solution
