"""Every command as a whole process, on generated rows that nothing was tuned on."""

import functools
import http.server
import shutil
import sys
import tempfile
import threading
from pathlib import Path

import numpy as np

from benchmarks.datasets import find
from benchmarks.timing import BNNSOLVE, Figures, run_process

SIZES = {
    "100 × 9": (100, 9),
    "11,846 × 51": (11_846, 51),
    "118,460 × 51": (118_460, 51),
    "1,000,000 × 51": (1_000_000, 51),
    "11,846 × 2,000": (11_846, 2000),
}
LOAD = "import numpy as np; X, y = np.load('X.npy'), np.load('y.npy'); "
PYTHON = {
    "BNNClassifier(time=1).fit": LOAD
    + "import bnnsolve, pickle; "
    + "pickle.dump(bnnsolve.BNNClassifier(time=1).fit(X, y), open('fitted', 'wb'))",
    "BNNClassifier.predict": LOAD + "import pickle; pickle.load(open('fitted', 'rb')).predict(X)",
    "peer: loadtxt and a NumPy scorer": "import numpy as np; "
    "rows, W = np.loadtxt('rows.txt', np.int8), np.loadtxt('results/best.txt', np.float32); "
    "votes = (rows[:, :-1] @ W.T > 0).reshape(len(rows), 2, -1).sum(2); "
    "print((votes.argmax(1) == rows[:, -1]).mean())",
}
ARGUMENTS = {
    "verify": "verify results/best.txt",
    "predict": "predict results/best.txt --data rows.txt",
    "export": "export results/best.txt --format c-header",
    "plot": "plot results",
    "encode --batch 100": "encode --batch 100 --data rows.txt --output model.wcnf",
    "decode": "decode model.wcnf answer.txt --output decoded.txt",
    "--help": "--help",
}


@functools.cache
def workplace(size: str) -> tempfile.TemporaryDirectory:
    """Two noisy prototypes for each of two classes, and weights that were trained on them."""
    (count, width), rng = SIZES[size], np.random.default_rng(7)
    kinds = rng.integers(4, size=count)
    inputs = rng.choice(np.int8([-1, 1]), (4, width))[kinds]
    inputs[rng.random(inputs.shape, np.float32) < 0.5 - 1.1 / np.sqrt(width)] *= -1
    temporary = tempfile.TemporaryDirectory()
    folder = Path(temporary.name)
    np.savetxt(folder / "rows.txt", np.column_stack([inputs, kinds % 2]), "%d")
    np.save(folder / "X.npy", inputs)
    np.save(folder / "y.npy", kinds % 2)
    run_process(*BNNSOLVE, "cpsat", "--rounds", 2, "--data", "rows.txt", cwd=folder)
    return temporary


def speed(data: str, fold: int, seed: int, command: str, first: bool = False) -> Figures:
    """With `first`, no compiled kernel is to be found."""
    folder = Path(workplace(data).name)
    if command == "BNNClassifier.predict" and not (folder / "fitted").exists():
        speed(data, fold, seed, "BNNClassifier(time=1).fit")
    if command in PYTHON:
        return run_process(sys.executable, "-c", PYTHON[command], cwd=folder)
    if command == "download":
        return download(folder)
    if command == "decode" and not (folder / "answer.txt").exists():
        write_answer(folder)
    arguments = ARGUMENTS.get(command, f"{command} --data rows.txt").split()
    with tempfile.TemporaryDirectory() as empty:
        cache = {"NUMBA_CACHE_DIR": empty} if first else {}
        return run_process(*BNNSOLVE, *arguments, cwd=folder, **cache)


def write_answer(folder: Path) -> None:
    """Any model of the hard clauses takes as long to check as an optimal one."""
    from pysat.formula import WCNF
    from pysat.solvers import Solver

    run_process(*BNNSOLVE, *ARGUMENTS["encode --batch 100"].split(), cwd=folder)
    with Solver(bootstrap_with=WCNF(from_file=str(folder / "model.wcnf")).hard) as oracle:
        oracle.solve()
        (folder / "answer.txt").write_text(f"v {''.join('01'[n > 0] for n in oracle.get_model())}")


def download(folder: Path) -> Figures:
    """The contest file from a server on this machine, so without the network's share."""
    shutil.rmtree(folder / "data", ignore_errors=True)
    files = str(find("mnist2_train.txt").parent)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=files)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        mirror = f"http://127.0.0.1:{server.server_port}/"
        arguments = "download", "mnist2class", "--mirror", mirror
        return run_process(*BNNSOLVE, *arguments, cwd=folder, BNNSOLVE_DATA=str(folder / "data"))
