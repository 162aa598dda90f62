"""Commands in processes of their own, and a Dask cluster on the loopback interface."""

import contextlib
import json
import os
import subprocess
import sys
import time
import traceback
from pathlib import Path

import psutil

HANG = 120  # seconds
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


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


class DaskCluster:
    """Every process has a working folder of its own. The scheduler cannot import bnnsolve."""

    def __init__(self, folder):
        from distributed import Client

        self.folder, self.processes = folder, []
        (folder / "sitecustomize.py").write_text("import sys; sys.modules['bnnsolve'] = None")
        file = folder / "scheduler.json"
        arguments = ["scheduler", "--port", "0", "--scheduler-file", str(file)]
        self.scheduler = self._start(arguments, has_bnnsolve=False)
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.observer = Client(self.address, set_as_default=False)

    def add_worker(self, nanny=False, has_bnnsolve=True):
        """Its process and its address."""
        before = set(self.observer.nthreads())
        arguments = ["worker", self.address, "--nthreads", "1", "--local-directory", "."]
        process = self._start([*arguments, "--nanny" if nanny else "--no-nanny"], has_bnnsolve)
        return process, wait_for(lambda: set(self.observer.nthreads()) - before).pop()

    def running(self):
        """The tasks that each worker has unpacked and begun, wanted or not."""

        def begun(dask_worker):
            frames = sys._current_frames()
            return [
                key
                for thread, key in dask_worker.active_threads.copy().items()
                for frame, _ in traceback.walk_stack(frames[thread])
                if frame.f_code.co_name == "run_linked"
            ]

        return self.observer.run(begun)

    def close(self):
        with contextlib.suppress(OSError):
            self.observer.close(1)
        for process in alive(self.processes):
            for member in [process, *process.children(recursive=True)]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.kill()
        for process in self.processes:
            process.wait()

    def _start(self, arguments, has_bnnsolve):
        home = self.folder / str(len(self.processes))
        home.mkdir()
        hidden = {} if has_bnnsolve else {"PYTHONPATH": str(self.folder)}
        with (home / "log").open("w") as log:
            process = psutil.Popen(
                [sys.executable, "-m", "dask", *arguments, *LOOPBACK],
                cwd=home,
                env=os.environ | hidden,
                stdout=log,
                stderr=log,
            )
        self.processes.append(process)
        return process
