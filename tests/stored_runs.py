"""Runs that are made without a search, and the processes that write them."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import structs

from bnnsolve.network import Network
from bnnsolve.runs.best import Entry, update_best
from bnnsolve.runs.record import FORMAT, StoredNetwork, record_bytes
from bnnsolve.runs.store import WEIGHTS, StoredModel, open_model
from bnnsolve.runs.weights import digest, format_weights
from bnnsolve.search.settings import Settings

STORED = Path(__file__).parent / "stored"


def copy_stored(name, folder="results/old", version=1):
    """A stored run, with its data in the working folder. Returns the path of its weights."""
    shutil.copytree(STORED / str(version) / name, folder)
    for data in Path(folder).glob("data.*"):
        shutil.move(data, data.name)
    return Path(folder, WEIGHTS)


def made_up(path, number, robust=50.0, status="finished", run=None):
    """Weights that differ with `number`, and a record. Saves of one `run` share its start."""
    old = open_model(STORED / "1/table")
    shape = old.model.network.architecture
    network = Network(shape, np.random.default_rng(number).choice(np.int8([-1, 1]), shape.shape))
    record = structs.replace(
        old.record,
        format=FORMAT,
        status=status,
        started=f"{number if run is None else run:06d}",
        weights=structs.replace(old.record.weights, sha256=digest(format_weights(network))),
        training=structs.replace(old.record.training, robust_accuracy=robust),
        network=StoredNetwork.of(network),
    )
    return StoredModel(
        Path(path), replace(old.model, network=network), record, record_bytes(record)
    )


def rewrite(stored):
    return stored.write(stored.path)


def enter(stored, stop=None):
    """Every made-up run has a score of the same kind, so none is scored anew."""
    return update_best(Path("results"), Entry(stored, Settings(), None), stop)


def saved(number, robust, status="finished", run=None):
    """In a folder of its own under results/."""
    folder = f"results/{number if run is None else run}"
    stored = made_up(f"{folder}/{WEIGHTS}", number, robust, status, run)
    return rewrite(stored)


def robust_of(number):
    return float(np.random.default_rng(number).uniform(0, 90))


def rewrite_for_ever():
    pairs = [made_up("results/best.txt", number) for number in range(3)]
    rewrite(pairs[0])
    print("ready", flush=True)
    while True:
        for stored in pairs:
            rewrite(stored)


def compete(first, count):
    """Each run has a checkpoint that is better than its end."""
    print("ready", flush=True)
    sys.stdin.read()
    for number in range(first, first + count):
        saved(1000 + number, 99, "running", run=number)
        enter(saved(number, robust_of(number)))


if __name__ == "__main__":
    globals()[sys.argv[1]](*map(int, sys.argv[2:]))
