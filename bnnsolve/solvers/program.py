"""Running another program from a solver's process, so that nothing that it starts outlives it."""

import contextlib
import ctypes
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import psutil

from bnnsolve.solvers import ENDED

BLOCK = 1 << 16
PR_SET_CHILD_SUBREAPER = 36


def guard() -> None:
    """Make a signal end every descendant from now on, and then unwind this process."""
    if sys.platform == "linux":
        # Orphans then stay our descendants, even if they leave their group or session.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, _leave)


def run(
    command: list[str], deadline: float, grace: float, kept: int
) -> tuple[str, str, int | None]:
    """Return a program's standard output and error, and its exit status unless it was stopped.

    At least the last `kept` bytes of the output are returned. At the deadline, or on SIGINT, the
    program gets SIGTERM, and `grace` seconds to finish printing.
    """
    output: deque[bytes] = deque(maxlen=16 + kept // BLOCK)
    errors: deque[bytes] = deque(maxlen=2)
    asked_to_stop = threading.Event()
    signal.signal(signal.SIGINT, lambda *_: asked_to_stop.set())
    program = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    reader, error_reader = _drain(program.stdout, output), _drain(program.stderr, errors)
    while program.poll() is None and time.perf_counter() < deadline and not asked_to_stop.is_set():
        if reader.is_alive():
            reader.join(0.02)  # the end of the output is the earliest sign that it has finished
        else:
            time.sleep(0.001)
    if (status := program.returncode) is None:
        _tell_descendants(psutil.Process.terminate)
        reader.join(grace)
    _end_descendants()
    program.poll()
    reader.join(grace)
    error_reader.join(grace)
    printed, complaints = (
        b"".join(tail.copy()).decode(errors="replace") for tail in (output, errors)
    )
    return printed, complaints, status


def _drain(stream: Any, tail: deque[bytes]) -> threading.Thread:
    def read() -> None:
        with stream:
            while block := stream.read(BLOCK):
                tail.append(block)

    thread = threading.Thread(target=read, daemon=True)
    thread.start()
    return thread


def _leave(*_: Any) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
    _end_descendants()
    sys.exit(ENDED)


def _end_descendants() -> None:
    """Kill them again and again, since one may have started another in the meantime."""
    while signalled := _tell_descendants(psutil.Process.kill):
        psutil.wait_procs(signalled, timeout=0.05)


def _tell_descendants(tell: Callable[[psutil.Process], None]) -> list[psutil.Process]:
    signalled = []
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            tell(process)
            signalled.append(process)
    return signalled
