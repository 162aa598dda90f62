"""A whole process: its wall time, and the most memory that it and its children hold together."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

import psutil

Figures = dict[str, Any]

BNNSOLVE = sys.executable, "-m", "bnnsolve"
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
SECONDS_BETWEEN_SAMPLES = 0.04


def run_process(*arguments: Any, cwd: Path | None = None, **environment: str) -> Figures:
    started, peaks, ended = time.perf_counter(), [0], threading.Event()
    process = subprocess.Popen(
        [str(each) for each in arguments],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        cwd=cwd,
        env=os.environ | environment,
    )

    def sample() -> None:
        parent = psutil.Process(process.pid)
        while not ended.wait(SECONDS_BETWEEN_SAMPLES):
            with contextlib.suppress(psutil.NoSuchProcess):
                peaks.append(sum(each.memory_info().rss for each in [parent, *parent.children()]))

    threading.Thread(target=sample).start()
    _, errors = process.communicate()
    seconds = time.perf_counter() - started
    ended.set()
    if process.returncode:
        raise RuntimeError(f"{arguments} ended with status {process.returncode}: {errors!r}")
    return {"seconds": seconds, "megabytes": max(peaks) / 2**20}
