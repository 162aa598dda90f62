"""Running another program from a solver's process, so that nothing that it starts outlives it."""

import contextlib
import ctypes
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from typing import IO, Any

import psutil

from bnnsolve.solvers import ENDED

BLOCK = 1 << 16
PR_SET_CHILD_SUBREAPER = 36


def guard() -> None:
    """From now on, a signal ends every descendant, and then unwinds this process."""
    if sys.platform == "linux":
        # Orphans then stay our descendants, even if they leave their group or session.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, _leave)


def run(command: list[str], deadline: float, grace: float, kept: int) -> tuple[str, int | None]:
    """At least the last `kept` bytes printed, and the exit status unless it had to be stopped.

    At the deadline, or on SIGINT, it gets SIGTERM, and `grace` seconds to finish printing.
    """
    tail: deque[bytes] = deque(maxlen=16 + kept // BLOCK)
    asked_to_stop = threading.Event()
    signal.signal(signal.SIGINT, lambda *_: asked_to_stop.set())
    program = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    reader = threading.Thread(target=_drain, args=(program.stdout, tail), daemon=True)
    reader.start()
    while program.poll() is None and time.perf_counter() < deadline and not asked_to_stop.is_set():
        if reader.is_alive():
            reader.join(0.02)  # the end of the output is the earliest sign that it has finished
        else:
            time.sleep(0.001)
    if (status := program.returncode) is None:
        _signal_descendants(signal.SIGTERM)
        reader.join(grace)
    _end_descendants()
    program.poll()
    reader.join(grace)
    return b"".join(tail.copy()).decode(errors="replace"), status


def _drain(stream: IO[bytes], tail: deque[bytes]) -> None:
    with stream:
        while block := stream.read(BLOCK):
            tail.append(block)


def _leave(*_: Any) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_IGN)
    _end_descendants()
    sys.exit(ENDED)


def _end_descendants() -> None:
    """Again and again, since one may have started another in the meantime."""
    while signalled := _signal_descendants(signal.SIGKILL):
        psutil.wait_procs(signalled, timeout=0.05)


def _signal_descendants(number: int) -> list[psutil.Process]:
    signalled = []
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            process.send_signal(number)
            signalled.append(process)
    return signalled
