"""Any program that follows the MaxSAT Evaluation's conventions: a WCNF file in, a `v` line out."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from pathlib import Path
from typing import IO, Any

from bnnsolve.errors import InputError
from bnnsolve.solvers import ENDED, Dialect, command_of
from bnnsolve.solvers.answers import BadAnswer, checked, read_answer
from bnnsolve.solvers.formats import Wcnf
from bnnsolve.solvers.subproblem import Request, Solution, Status, Subproblem

ANSWER_SECONDS = 0.4  # from SIGTERM, on which a solver prints its best model, to SIGKILL
SECONDS_PER_VARIABLE = 1e-6  # more, to print a large model, and as much again to check it
USUAL_EXITS = (0, 10, 20, 30)
BLOCK = 1 << 16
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
    # Being ended or interrupted must not skip the cleaning up.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, _leave)
    with tempfile.TemporaryDirectory(prefix="bnnsolve-") as folder:
        path = Path(folder, "model.wcnf")
        with path.open("w") as file:
            file.writelines(formula.content())
        words = [word.replace("{}", str(path)) for word in command_of(solver)]
        command = words if "{}" in solver else [*words, str(path)]
        output, status = _run(command, deadline, formula.variables)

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
        said = [line for line in output.splitlines() if line.strip() and line[:2] not in "c v o s "]
        ending = (
            "gave an answer that" if status in USUAL_EXITS else f"ended with status {status}, and"
        )
        raise ChildProcessError(
            f"the solver {solver!r} {ending} {error}"
            + (f"; it printed {said[-1][:120]!r}" if said else "")
        ) from None
    return solution


def _leave(*_: Any) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
    sys.exit(ENDED)


def _run(command: list[str], deadline: float, variables: int) -> tuple[str, int | None]:
    """The end of what the program printed, and its exit status unless it had to be stopped."""
    tail: deque[bytes] = deque(maxlen=16 + BYTES_PER_VARIABLE * variables // BLOCK)
    printing = SECONDS_PER_VARIABLE * variables
    # In a group of its own, so that whatever it starts is stopped with it.
    program = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        process_group=0,
    )
    try:
        reader = threading.Thread(target=_drain, args=(program.stdout, tail), daemon=True)
        reader.start()
        status = _wait(program, reader, deadline - 2 * printing)
        if status is None:
            _signal_group(program, signal.SIGTERM)
            reader.join(ANSWER_SECONDS + printing)
    finally:
        _signal_group(program, signal.SIGKILL)
        program.wait()
    reader.join(ANSWER_SECONDS)
    return b"".join(tail.copy()).decode(errors="replace"), status


def _wait(
    program: subprocess.Popen[bytes], reader: threading.Thread, deadline: float
) -> int | None:
    asked_to_stop = threading.Event()
    signal.signal(signal.SIGINT, lambda *_: asked_to_stop.set())
    while program.poll() is None and time.perf_counter() < deadline and not asked_to_stop.is_set():
        # The end of the output is the earliest sign that the program has finished.
        reader.join(0.02) if reader.is_alive() else time.sleep(0.001)
    return program.returncode


def _drain(stream: IO[bytes], tail: deque[bytes]) -> None:
    with stream:
        while block := stream.read(BLOCK):
            tail.append(block)


def _signal_group(program: subprocess.Popen[bytes], number: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(program.pid, number)
