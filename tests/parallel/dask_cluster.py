"""A Dask cluster on the loopback interface, whose members are processes of their own."""

import contextlib
import json
import os
import sys
import traceback
from pathlib import Path

import psutil
from processes import alive, wait_for

REPOSITORY = Path(__file__).parents[2]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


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
        paths = [REPOSITORY, Path(__file__).parent] if has_bnnsolve else [self.folder]
        with (home / "log").open("w") as log:
            process = psutil.Popen(
                [sys.executable, "-m", "dask", *arguments, *LOOPBACK],
                cwd=home,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))},
                stdout=log,
                stderr=log,
            )
        self.processes.append(process)
        return process
