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
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import psutil

from bnnsolve.solvers import BACK_ENDS, ENDED, EXTERNAL
from bnnsolve.solvers.circuit import Circuit, Request, Solution, Status

NEW_PROCESS_GROUP = 0x200  # on Windows, which has no sessions


class SolverProcesses:
    """Each process runs one solver. `solve` may be called from a thread for each."""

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
                # Ctrl-C is for the caller to handle, so it must not reach these processes.
                start_new_session=True,
                creationflags=NEW_PROCESS_GROUP if sys.platform == "win32" else 0,
            )
            for _ in range(count)
        ]

    def wait_until_ready(self) -> None:
        """Wait for every process to load its solver."""
        for process in self._processes:
            self._receive(process)
            self._idle.put(process)

    def solve(self, build: Callable[[], Circuit], request: Request) -> tuple[Solution, float]:
        """Return the solution, and the seconds that it took. `build` runs in the process."""
        process = self._idle.get()
        try:
            with contextlib.suppress(OSError):
                pickle.dump((build, request), process.stdin)
                process.stdin.flush()
            return self._receive(process) or (Solution(Status.UNKNOWN), 0.0)
        finally:
            self._idle.put(process)

    def interrupt(self) -> None:
        """Ask for the best solutions so far. RC2 has none, and ends."""
        self._closed = True
        for process in self._processes:
            process.send_signal(signal.SIGTERM if sys.platform == "win32" else signal.SIGINT)

    def end(self) -> None:
        """Make every solve that is under way return with status unknown."""
        self._closed = True
        for process in self._processes:
            process.terminate()  # at once, unless there is an external program to end first

    def close(self) -> None:
        """End the processes, and wait for them."""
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
            build, request = pickle.load(sys.stdin.buffer)
            started = time.perf_counter()
            circuit, request = build(), replace(request, interruptible=True)
            if not request.counted:
                request = replace(request, seconds=request.seconds + started - time.perf_counter())
            try:
                answer = back_end.solve(circuit, request), time.perf_counter() - started
            except ChildProcessError as error:
                answer = error
    os._exit(0)  # nobody is left to read what is still in the buffer


def _follow(parent: int) -> None:
    """End this process after its parent, which cannot do so if it is killed outright."""
    # Windows gives an orphan no new parent.
    while psutil.pid_exists(parent) if sys.platform == "win32" else os.getppid() == parent:
        time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    serve(sys.argv[1], int(sys.argv[2]))
