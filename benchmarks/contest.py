"""The annealer on MNIST: the contest's networks, their speed, and networks on plain pixels.

The contest's pixel groups only ever see MNIST's training images.
"""

import functools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

from benchmarks.store import Figures, Section, Store, find_file
from benchmarks.timing import AVX2
from bnnsolve.encoding.examples import Examples
from bnnsolve.encoding.fitting import Columns
from bnnsolve.network import Network
from bnnsolve.search.packed import Rows, unpack
from bnnsolve.search.problem import Problem
from bnnsolve.search.settings import Settings
from bnnsolve.search.solve import settle
from bnnsolve.tables.read import read_table
from bnnsolve.tables.sources import Source
from bnnsolve.tables.table import Table
from bnnsolve.training.dataset import Dataset
from bnnsolve.training.train import train

FOLDS, FOLD_SEED = 5, 2013  # nothing was tuned on these folds
TWO_IMAGES, TEN_IMAGES = "two classes, from images", "ten classes, from images"
TWO_ROWS, TEN_ROWS = "two classes, the embedded rows", "ten classes, the embedded rows"
TWO_FILE = "the contest's two-class file"
PIXELS, FEW_PIXELS = "all 60,000 images", "10 images a class"
NOW, RELEASE = "this version", "0.2.0"
PEER_ROWS = 1_000_000
PEERS: dict[str, dict[str, Any]] = {
    TWO_IMAGES: {"steps": 20_000, "penalty": 0.3},
    TEN_IMAGES: {"steps": 20_000},
}


@functools.cache
def table_of(data: str) -> Table:
    """Return all the rows that a task divides into folds."""
    if data in (TWO_ROWS, TEN_ROWS):
        return Source.open("embedded10").read(None)
    return read_table(
        find_file("mnist2_train.txt" if data == TWO_FILE else "train-images-idx3-ubyte")
    )


def split(count: int, fold: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the numbers of the training rows and of the held-out ones."""
    is_held = np.random.default_rng(FOLD_SEED).permutation(count) % FOLDS == fold
    return np.flatnonzero(~is_held), np.flatnonzero(is_held)


def dataset_of(data: str, fold: int) -> Dataset:
    """Return one fold of a task. Plain pixels are scored on MNIST's own test images."""
    table = table_of(data)
    if data in (PIXELS, FEW_PIXELS):
        if data == FEW_PIXELS:
            digits, first = table.columns[-1].codes, 10 * fold
            chosen = [np.flatnonzero(digits == d)[first : first + 10] for d in np.unique(digits)]
            table = table.take(np.concatenate(chosen))
        return Dataset(table, Columns(), read_table(find_file("t10k-images-idx3-ubyte")))
    columns = Columns(
        one_vs_rest="0" if data in (TWO_IMAGES, TWO_ROWS) else None,
        pixel_groups="contest" if data in (TWO_IMAGES, TEN_IMAGES) else None,
    )
    kept, held = split(len(table), fold)
    return Dataset(table.take(kept), columns, table.take(held))


def settings_of(data: str, fold: int, **options: Any) -> Settings:
    """Return a task's settings. Zero against the rest is balanced, as the judge scores it."""
    weight = "balanced" if data in (TWO_IMAGES, TWO_ROWS) else None
    return Settings(
        **{"network": "binary", "workers": 2, "seed": fold, "class_weight": weight} | options
    )


def score(network: Network, dataset: Dataset) -> float:
    """Return the held-out accuracy, or with two classes the mean of their recalls."""
    assert dataset.held_out
    held = Examples.encode(dataset.held_out, dataset.examples().encoder)
    matrix = network.confusion_matrix(held.inputs, held.labels)
    recalls = matrix.diagonal() / matrix.sum(axis=1)
    return 100 * float(recalls.mean() if len(matrix) == 2 else matrix.trace() / matrix.sum())


def folds(store: Store, count: int) -> range:
    """Return the folds to measure."""
    return range(1 if store.quick else count)


def measure(store: Store, part: str, data: str, count: int, seconds: float, **options: Any) -> None:
    """Train on `count` folds of a task, for `seconds` each."""
    seconds = min(seconds, 0.3) if store.quick else seconds

    def figures(fold: int) -> Figures:
        dataset, settings = dataset_of(data, fold), settings_of(data, fold, time=seconds, **options)
        result = train(dataset, settings)
        return {
            "held_out": score(result.model.network, dataset),
            "swept": result.search.report.rows_swept,
        }

    for fold in folds(store, count):
        case = {"part": part, "data": data, "seconds": seconds, "options": options, "fold": fold}
        store.measure(functools.partial(figures, fold), **case)


def accuracy(store: Store) -> None:
    """Measure the contest's networks, with the commands that made the shipped ones."""
    measure(store, "accuracy", TWO_IMAGES, FOLDS, 60, engine="cpsat")
    measure(store, "accuracy", TWO_ROWS, FOLDS, 5, engine="cpsat")
    measure(store, "accuracy", TWO_FILE, FOLDS, 5, engine="cpsat")
    measure(store, "accuracy", TEN_IMAGES, FOLDS, 60)


def longest(store: Store) -> None:
    """Measure ten minutes of annealing."""
    measure(store, "accuracy", TEN_IMAGES, FOLDS, 0.2 if store.quick else 600)


def avx2(store: Store) -> None:
    """Measure this version and the release as commands, both built for AVX2."""
    pythons = {NOW: sys.executable, RELEASE: os.environ.get("BNNSOLVE_RELEASE")}
    table = table_of(TEN_ROWS)
    examples = Examples.fit(table, Columns())
    rows = np.column_stack([examples.inputs, examples.labels])

    def figures(version: str, seconds: float, fold: int) -> Figures:
        # The release must not find this version's package.
        package = str(Path(__file__).parents[1]) if version == NOW else ""
        words = f"-m bnnsolve anneal --data train --test test --workers 2 --json --seed {fold}"
        command = [str(pythons[version]), *words.split(), "--time", str(seconds)]
        with tempfile.TemporaryDirectory() as folder:
            for name, chosen in zip(("train", "test"), split(len(rows), fold), strict=True):
                np.savetxt(Path(folder, name), rows[chosen], fmt="%d")
            environment = os.environ | AVX2 | {"PYTHONPATH": package}
            record = json.loads(subprocess.check_output(command, cwd=folder, env=environment))
        return {"held_out": record["held_out"]["accuracy"]}

    for seconds in [0.6] if store.quick else [2, 6]:
        for version, given in ((RELEASE, seconds), (NOW, round(seconds / 3, 2))):
            for fold in folds(store, FOLDS) if pythons[version] else []:
                run = functools.partial(figures, version, given, fold)
                store.measure(run, part="avx2", version=version, seconds=given, fold=fold)


def workers(store: Store) -> None:
    """Measure two workers, and one that has 1.6 times as long."""
    for data in (TWO_IMAGES, TEN_IMAGES):
        measure(store, "workers", data, 3, 5, workers=2)
        measure(store, "workers", data, 3, 8, workers=1)


def peer_figures(data: str, dataset: Dataset, fold: int, **options: Any) -> Figures:
    """Train the PyTorch baseline on the annealer's warped rows, which cost it no time."""
    import torch

    from benchmarks.peer import PeerSettings, train_peer

    examples, rng = dataset.examples(), np.random.default_rng(fold)
    rows = Rows.of(examples.inputs, examples.labels, len(examples.encoder.classes.names))
    settings, shape = settle(settings_of(data, fold), examples, rows, None)
    drawn = Problem.of(examples, rows, settings, rng).augmenter.draw(PEER_ROWS, rng)
    inputs, labels = unpack(drawn.words.T, rows.width), drawn.labels
    torch.set_num_threads(1)  # Matrices this small go no faster on two.
    train_peer(inputs[:1000], labels[:1000], PeerSettings(steps=3), 0)
    started = time.perf_counter()
    weights = train_peer(inputs, labels, PeerSettings(**options), fold)
    seconds = time.perf_counter() - started
    return {"held_out": score(Network(shape, weights), dataset), "taken": seconds}


def baseline(store: Store) -> None:
    """Measure the PyTorch baseline, and annealing for a tenth of its time."""
    for data, tuned in PEERS.items():
        options = tuned | {"steps": 300} if store.quick else tuned
        for fold in folds(store, 3):
            run = functools.partial(peer_figures, data, dataset_of(data, fold), fold, **options)
            store.measure(run, part="peer", data=data, fold=fold)
        taken = mean(entry["taken"] for entry in store.find(part="peer", data=data))
        measure(store, "baseline", data, 3, round(taken / 10, 2))


def pixels(store: Store) -> None:
    """Measure networks on MNIST's 784 pixels."""
    measure(store, "pixels", PIXELS, 3, 120)
    measure(store, "pixels", FEW_PIXELS, 3, 10)


def augmentation(store: Store) -> None:
    """Measure what blending, emphasis and warps each add."""
    for data, seconds in ((TWO_FILE, 1.5), (TEN_ROWS, 3)):
        for options in ({"blend": 0}, {"blend": 0.3, "emphasis": 0}, {"blend": 0.3}):
            measure(store, "augmentation", data, FOLDS, seconds, **options)
    for options in ({"warp": 0}, {}):
        measure(store, "augmentation", FEW_PIXELS, 2, 2, **options)


PARTS = {
    part.__name__: part
    for part in (accuracy, avx2, workers, baseline, pixels, augmentation, longest)
}


def grouped(entries: list[Figures], *keys: str) -> Iterator[tuple[Figures, list[Figures]]]:
    """Yield the first measurement of each case, with those of all its folds."""
    cases: dict[str, list[Figures]] = {}
    for entry in entries:
        cases.setdefault(repr([entry[key] for key in keys]), []).append(entry)
    yield from ((runs[0], runs) for runs in cases.values())


def held_out(runs: list[Figures]) -> list[str]:
    """Return the cells for the number of runs and their mean accuracy."""
    return [str(len(runs)), f"{mean(run['held_out'] for run in runs):.2f}"]


def run_rows(store: Store, part: str) -> Iterator[list[str]]:
    """Yield a table of the runs of one part."""
    yield ["Data", "Command", "Runs", "Held out, %", "Million rows swept a second"]
    for first, runs in grouped(store.find(part=part), "data", "seconds", "options"):
        options = first["options"] | {"time": first["seconds"]}
        words = [options.pop("engine", "anneal"), *(f"--{k} {v:g}" for k, v in options.items())]
        speed = mean(run["swept"] for run in runs) / first["seconds"] / 1e6
        yield [first["data"], f"`{' '.join(words)}`", *held_out(runs), f"{speed:.1f}"]


def sections(store: Store) -> Iterator[Section]:
    """Yield the tables of this topic."""
    yield Section(
        "How accurate are the contest's networks?",
        "Each run trains on four fifths of the rows and is scored on the rest. Two-class figures "
        "are the mean of the two recalls, as on the judge. One fold is good to about 0.2 with two "
        "classes, and 0.3 with ten. The longest runs from images estimate the shipped networks.",
        run_rows(store, "accuracy"),
    )
    versions = grouped(store.find(part="avx2"), "version", "seconds")
    yield Section(
        "How fast is annealing without AVX-512?",
        "`anneal` on 48,000 ten-class rows without images, with the kernels built for AVX2.",
        [
            ["Version", "Seconds", "Folds", "Held out, %"],
            *([run["version"], f"{run['seconds']:g}", *held_out(runs)] for run, runs in versions),
        ],
    )
    yield Section(
        "What does a second core add?",
        "One worker is given 1.6 times as long as two.",
        run_rows(store, "workers"),
    )
    rows = [["Data", "Method", "Seconds", "Folds", "Held out, %"]]
    for first, runs in grouped(store.find(part="peer"), "data"):
        taken, ours = (
            mean(run["taken"] for run in runs),
            store.find(part="baseline", data=first["data"]),
        )
        rows.append([first["data"], "PyTorch", f"{taken:.1f}", *held_out(runs)])
        rows += (
            [[first["data"], "`anneal`", f"{ours[0]['seconds']:g}", *held_out(ours)]]
            if ours
            else []
        )
    yield Section(
        "How does annealing compare with gradient descent?",
        "The same network in PyTorch, tuned on other folds, and annealing in a tenth of its time. "
        "PyTorch trains on a million of the same warped rows, and its time leaves out making them.",
        rows,
    )
    yield Section(
        "How well does a network on plain pixels read digits?",
        "15 perceptrons a class on the 784 pixels, with warps, scored on MNIST's test images.",
        run_rows(store, "pixels"),
    )
    yield Section(
        "What do blending, emphasis and warps add?",
        "Each group of rows ends with the default. Differences of 0.1 are within the noise.",
        run_rows(store, "augmentation"),
    )
