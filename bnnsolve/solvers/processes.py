"""Solvers run in processes of their own.

RC2 is mostly Python, so threads would share one core. A process can also be ended at once, while
a solver in the middle of loading a large model heeds neither its time limit nor an interrupt.
"""

import contextlib
import importlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace
from typing import Any

from bnnsolve.search.goals import Goals
from bnnsolve.solvers import BACK_ENDS, ENDED, EXTERNAL
from bnnsolve.solvers.circuit import Request, Solution, Status


class SolverProcesses:
    """`solve` may be called from as many threads as there are processes."""

    def __init__(self, solver: str, count: int) -> None:
        self._closed = False
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._processes = [
            subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, solver, str(os.getpid())],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ
                | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,  # Ctrl-C is for the search to handle
            )
            for _ in range(count)
        ]

    def wait_until_ready(self) -> None:
        for process in self._processes:
            self._receive(process)
            self._idle.put(process)

    def solve(self, goals: Goals, request: Request) -> tuple[Solution, float]:
        """The solution, and the seconds that the process worked on it."""
        process = self._idle.get()
        try:
            with contextlib.suppress(OSError):
                pickle.dump((goals, request), process.stdin)
                process.stdin.flush()
            return self._receive(process) or (Solution(Status.UNKNOWN), 0.0)
        finally:
            self._idle.put(process)

    def interrupt(self) -> None:
        """Ask for the best solutions so far. RC2 has none, and ends."""
        self._closed = True
        for process in self._processes:
            process.send_signal(signal.SIGINT if os.name == "posix" else signal.SIGTERM)

    def end(self) -> None:
        """Every solve that is under way returns with status unknown."""
        self._closed = True
        for process in self._processes:
            process.terminate()  # at once, unless there is an external program to end first

    def close(self) -> None:
        self.end()
        for process in self._processes:
            with contextlib.suppress(OSError), process:
                pass

    def _receive(self, process: Any) -> Any:
        try:
            answer = pickle.load(process.stdout)
        except (EOFError, pickle.UnpicklingError):
            # A service manager signals every process at once; that is a stop, not a crash.
            if self._closed or process.wait() in (-signal.SIGTERM, ENDED):
                return None
            raise ChildProcessError(f"the solver ended with status {process.returncode}") from None
        if isinstance(answer, ChildProcessError):
            raise answer
        return answer


def serve(solver: str, parent: int) -> None:
    """Answer requests on standard input until it closes."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    threading.Thread(target=_follow, args=(parent,), daemon=True).start()
    back_end = importlib.import_module(BACK_ENDS.get(solver, EXTERNAL))
    answer: Any = "ready"
    with contextlib.suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        while True:
            pickle.dump(answer, sys.stdout.buffer)
            sys.stdout.buffer.flush()
            goals, request = pickle.load(sys.stdin.buffer)
            started = time.perf_counter()
            problem = goals.subproblem()
            if not request.counted:
                request = replace(request, seconds=request.seconds + started - time.perf_counter())
            try:
                answer = back_end.solve(problem, request), time.perf_counter() - started
            except ChildProcessError as error:
                answer = error
    os._exit(0)  # nobody is left to read what is still in the buffer


def _follow(parent: int) -> None:
    """A search that is killed outright cannot end its solvers, so they end themselves."""
    while os.getppid() == parent or os.name != "posix":
        time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    serve(sys.argv[1], int(sys.argv[2]))
