"""Runs that are made without a search, and the processes that write them."""

import shutil
import sys
from pathlib import Path

import numpy as np

from bnnsolve.model import weights_digest
from bnnsolve.runs.best import WEIGHTS, update_best
from bnnsolve.runs.store import Stored

STORED = Path(__file__).parent / "stored"


def copy_stored(name, folder="results/old", version=1):
    """A stored run, with its data in the working folder. Returns the path of its weights."""
    shutil.copytree(STORED / str(version) / name, folder)
    for data in Path(folder).glob("data.*"):
        shutil.move(data, data.name)
    return Path(folder, WEIGHTS)


def made_up(path, number, robust=50.0, status="finished", run=None):
    """Weights that differ with `number`, and a record. Saves of one `run` share its start."""
    model = Stored.open(STORED / "1/table" / WEIGHTS)
    weights = np.random.default_rng(number).choice(np.int8([-1, 1]), model.weights.shape)
    record = model.record | {
        "status": status,
        "started": f"{number if run is None else run:06d}",
        "weights": model.record["weights"] | {"sha256": weights_digest(weights)},
        "training": model.record["training"] | {"robust_accuracy": robust},
    }
    return Stored(Path(path), weights, record)


def saved(number, robust, status="finished", run=None):
    """In a folder of its own under results/."""
    folder = f"results/{number if run is None else run}"
    stored = made_up(f"{folder}/{WEIGHTS}", number, robust, status, run)
    stored.write()
    return stored


def robust_of(number):
    return float(np.random.default_rng(number).uniform(0, 90))


def rewrite_for_ever():
    pairs = [made_up("results/best.txt", number) for number in range(3)]
    pairs[0].write()
    print("ready", flush=True)
    while True:
        for stored in pairs:
            stored.write()


def compete(first, count):
    """Each run has a checkpoint that is better than its end."""
    print("ready", flush=True)
    sys.stdin.read()
    for number in range(first, first + count):
        saved(1000 + number, 99, "running", run=number)
        update_best(Path("results"), saved(number, robust_of(number)))


if __name__ == "__main__":
    globals()[sys.argv[1]](*map(int, sys.argv[2:]))
