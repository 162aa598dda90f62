"""Commands in processes of their own."""

import contextlib
import json
import subprocess
import sys
import time
from pathlib import Path

import psutil

HANG = 120  # seconds


def wait_for(condition):
    deadline = time.monotonic() + HANG
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def alive(processes):
    found = []
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


@contextlib.contextmanager
def command(line, *more, **options):
    arguments = [sys.executable, "-m", "bnnsolve", *line.split(), *map(str, more)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with psutil.Popen(arguments, **pipes | options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


def checkpoint_of(process, wanted=lambda record: True):
    """Wait for a running command to save a record that is wanted."""

    def saved():
        assert process.poll() is None, process.stdout.read()
        with contextlib.suppress(FileNotFoundError):
            paths = Path("results").glob("*/weights.json")
            return [path for path in paths if wanted(json.loads(path.read_text()))]

    return wait_for(saved)[0].with_suffix(".txt")
