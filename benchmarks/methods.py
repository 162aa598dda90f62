"""One measurement each: a method on one fold with one seed."""

import functools
import json
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.datasets import split, table
from benchmarks.exact import export, proof
from benchmarks.speed import speed
from benchmarks.timing import BNNSOLVE, Figures, run_process
from bnnsolve.data.examples import Examples
from bnnsolve.network import Network, read_weights
from bnnsolve.search.settings import Settings, all_cores
from bnnsolve.training import train


def percent(network: Network, examples: Examples) -> float:
    return 100 * network.count_correct(examples) / len(examples)


def bnnsolve(data: str, fold: int, seed: int, **options: Any) -> Figures:
    """The warm start's weights are scored too, afterwards, to show what the solver added."""
    training, held = split(data, fold)
    warm = []

    def remember(so_far: Any) -> None:
        if so_far.outcome.history[-1].stage == "anneal":
            warm[:] = [so_far.outcome.weights]

    settings = Settings(seed=10 * seed + fold, **options)
    compile_once()
    started = time.perf_counter()
    result = train(training, settings, watcher=remember)
    network, outcome = result.network, result.outcome
    wall = time.perf_counter() - started
    return {
        # Starting a solver's processes is start-up, like importing PyTorch.
        "seconds": outcome.history[-1].seconds if settings.back_end else wall,
        "held_out": percent(network, held),
        "training": result.accuracy.percent,
        "robust": result.robust_accuracy().percent,
        "warm_held_out": percent(Network(warm[0], training.encoder), held) if warm else None,
        "objectives": [stage.objective for stage in outcome.stages],
        "rows_swept": outcome.rows_swept,
        "neighbourhoods": [*map(asdict, outcome.neighbourhoods)],
        "batch": outcome.batch and asdict(outcome.batch),
    }


@functools.cache
def compile_once() -> None:
    train(split("two-class", 0)[0], Settings(rounds=1))


def peer(data: str, fold: int, seed: int, **options: Any) -> Figures:
    import torch

    from benchmarks.peer import PeerSettings, train_peer

    training, held = split(data, fold)
    # Small matrices go faster on one thread, so the peer gets whichever suits it.
    small = training.encoder.width * len(training.encoder.classes.names) < 200
    torch.set_num_threads(1 if small else all_cores())
    train_peer(training.inputs, training.labels, PeerSettings(steps=3), 0)
    started = time.perf_counter()
    weights = train_peer(
        training.inputs, training.labels, PeerSettings(**options), 10 * seed + fold
    )
    seconds, network = time.perf_counter() - started, Network(weights, training.encoder)
    return {
        "seconds": seconds,
        "held_out": percent(network, held),
        "training": percent(network, training),
    }


def classic(data: str, fold: int, seed: int, model: str) -> Figures:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegressionCV

    training, held = split(data, fold)
    estimator = {
        "logistic": LogisticRegressionCV(
            Cs=[0.001, 0.01, 0.1, 1], cv=3, max_iter=200, scoring="accuracy"
        ),
        "forest": RandomForestClassifier(300, n_jobs=-1, random_state=seed),
    }[model]
    started = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        estimator.fit(training.inputs.astype(np.float32), training.labels)
    return {
        "seconds": time.perf_counter() - started,
        "held_out": 100 * estimator.score(held.inputs, held.labels),
    }


def command(data: str, fold: int, seed: int, arguments: list[str]) -> Figures:
    """A whole process, from the file of training rows to the file of weights."""
    training, held = split(data, fold)
    compile_once()
    with tempfile.TemporaryDirectory() as name:
        rows, weights = Path(name, "rows.txt"), Path(name, "best.txt")
        np.savetxt(rows, np.column_stack([training.inputs, training.labels]), "%d")
        if arguments[0] == "peer":
            figures = run_process(
                sys.executable, "-m", "benchmarks.peer", rows, weights, *arguments[1:]
            )
        else:
            options = "--data", rows, "--out", name, "--seed", 10 * seed + fold
            figures = run_process(*BNNSOLVE, *arguments, *options)
        return figures | {
            "held_out": percent(Network(read_weights(weights), training.encoder), held)
        }


def one_more_second(data: str, fold: int, seed: int, engine: str) -> Figures:
    """From the same annealed weights, on the same objective: both runs plan for one second."""
    training, held = split(data, fold)
    annealed = annealed_start(data, fold, seed)
    settings = Settings(engine, time=1, seed=1000 + 10 * seed + fold, start="given", blend=0.25)
    result = train(training, settings, annealed.weights)
    first, last = result.outcome.stages
    return {
        "seconds": last.seconds,
        "objective_change": 100 * (last.objective / first.objective - 1),
        "held_out": percent(result.network, held),
        "warm_held_out": percent(annealed, held),
    }


@functools.cache
def annealed_start(data: str, fold: int, seed: int) -> Network:
    return train(split(data, fold)[0], Settings(rounds=20, seed=10 * seed + fold)).network


def scaling(data: str, fold: int, seed: int, times: int) -> Figures:
    """A pass of the annealer over every row, and the memory of a run, on jittered repeats."""
    from bnnsolve.search.focus import sweep
    from bnnsolve.search.packed import Rows, pack

    base, rng = split(data, fold)[0], np.random.default_rng(seed)
    inputs = np.tile(base.inputs, (times, 1))
    inputs[rng.random(inputs.shape) < 0.02] *= -1
    examples = Examples(inputs, np.tile(base.labels, times), base.encoder)
    compile_once()
    tracemalloc.start()
    weights = train(examples, Settings(time=0.5, noise=0)).network.weights
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    rows, started = Rows.of(inputs, examples.labels, 2), time.perf_counter()
    sweep(rows, pack(weights), 2, 1e-4 * len(inputs), 100, 6, seed, bytearray(1))
    return {"seconds": (time.perf_counter() - started) / 100, "megabytes": peak / 2**20}


def study(data: str, fold: int, seed: int) -> Figures:
    with tempfile.TemporaryDirectory() as out:
        figures = run_process(*BNNSOLVE, "study", "--data", data, "--seed", fold, "--out", out)
        results = json.loads(Path(out, "results.json").read_text())
    models = results["networks"] | results["baselines"]
    kept = {
        name: {key: model[key] for key in ("test_error", "normalised_loss")}
        for name, model in models.items()
    }
    return figures | {
        "models": kept,
        "chosen": results["chosen"],
        "winner": results["comparison"]["winner"],
    }


def epoch(data: str, fold: int, seed: int, library: str) -> Figures:
    """Seconds for an epoch of 20 tanh units in batches of 16, in single precision, on one core."""
    from sklearn.neural_network import MLPClassifier
    from threadpoolctl import threadpool_limits

    from bnnsolve.study import backprop

    encoder, epochs = split(data, fold)[0].encoder, 10
    rows = table(
        {"splice": "splice.data", "two-class": "mnist2_train.txt"}.get(data, f"{data}.tra")
    )
    inputs, labels = encoder.reals(rows), encoder.targets(rows)
    patterns = backprop.Patterns(inputs, encoder.target.outputs(labels))
    layers = backprop.random_layers(
        inputs.shape[1], 20, labels.max() + 1, np.random.default_rng(seed)
    )
    steps, rule = backprop.zeros_like(layers), backprop.Rule(backprop.TANH, True, 16, 0.001, 0.8)
    mlp = MLPClassifier(
        (20,), "tanh", solver="sgd", batch_size=16, learning_rate_init=0.016, momentum=0.8,
        nesterovs_momentum=False, max_iter=epochs, n_iter_no_change=epochs,
    )  # fmt: skip
    runs = {
        "bnnsolve": lambda: [
            backprop.epoch(layers, steps, patterns, rule, n) for n in range(epochs)
        ],
        "scikit-learn": lambda: mlp.fit(inputs, labels),
    }
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        runs[library]()
        started = time.perf_counter()
        runs[library]()
    return {"seconds": (time.perf_counter() - started) / epochs}


METHODS: dict[str, Callable[..., Figures]] = {
    method.__name__: method
    for method in (
        *(bnnsolve, peer, classic, command, one_more_second, scaling, study, epoch),
        *(proof, export, speed),
    )
}
