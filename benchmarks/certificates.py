"""The speed of `certify` and `explain`, and how well the ranking chooses among runs."""

import os
import statistics
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from ortools.sat.python import cp_model

from benchmarks.store import Figures, Section, Store, find_file
from benchmarks.timing import BNNSOLVE, run_process
from bnnsolve.analysis.certify import certify
from bnnsolve.analysis.effort import SOLVERS, Effort
from bnnsolve.analysis.explain import explain
from bnnsolve.analysis.results import read_certificates
from bnnsolve.arrays import Signs
from bnnsolve.encoding.fitting import Columns
from bnnsolve.network import Network
from bnnsolve.runs.store import open_model
from bnnsolve.search.settings import Settings
from bnnsolve.tables.read import read_table
from bnnsolve.tables.splits import class_strata, k_folds
from bnnsolve.training.dataset import Dataset
from bnnsolve.training.train import train

MODELS = Path(__file__).parents[1] / "models"
SHIPPED = {"mnist2class": "mnist2_train.txt", "mnist10class": "mnist10_part.txt"}
PLAIN_SECONDS = 5.0
LAST = Columns(label="-1")
# These are the six varied runs, among which a ranking must choose.
RUNS: dict[str, dict[str, Any]] = {
    "binary": {"network": "binary", "rounds": 8},
    "binary, no noise": {"network": "binary", "rounds": 8, "noise": 0, "blend": 0},
    "binary, short": {"network": "binary", "rounds": 1},
    "sparse, heavy noise": {"network": "sparse", "rounds": 6, "noise": 0.25, "jitter": 0.15},
    "sparse, light noise": {"network": "sparse", "rounds": 6, "noise": 0.05, "jitter": 0.06},
    "sparse, no noise": {"network": "sparse", "rounds": 6, "noise": 0, "jitter": 0, "blend": 0},
}
LARGE = 2000  # rows, of which one fold of four is enough


def suite(store: Store) -> list[Path]:
    """List the public tables by name."""
    paths = sorted(find_file("diabetes.arff").parent.glob("*.arff"))
    return paths[2:4] if store.quick else paths


def plain_model(network: Network, row: Signs) -> int | None:
    """Minimise the flips in one CP-SAT model, on one core. Return None if time runs out."""
    model, shape = cp_model.CpModel(), network.architecture
    flips = [model.new_bool_var("") for _ in row]
    fired = [model.new_bool_var("") for _ in network.weights]
    for fires, terms in zip(fired, (network.weights * row).tolist(), strict=True):
        total = sum(terms) - 2 * cp_model.LinearExpr.weighted_sum(flips, terms)
        model.add(total >= 1).only_enforce_if(fires)
        model.add(total <= 0).only_enforce_if(~fires)
    votes = [sum(fired[n * shape.per_class :][: shape.per_class]) for n in range(shape.classes)]
    own = int(network.classify(row[None])[0])
    wins = {rival: model.new_bool_var("") for rival in range(shape.classes) if rival != own}
    for rival, won in wins.items():
        model.add(votes[rival] >= votes[own] + (rival > own)).only_enforce_if(won)
    model.add_bool_or(wins.values())
    model.minimize(sum(flips))
    solver = cp_model.CpSolver()
    solver.parameters.num_workers, solver.parameters.max_time_in_seconds = 1, PLAIN_SECONDS
    return round(solver.objective_value) if solver.solve(model) == cp_model.OPTIMAL else None


def run_certify(model: Path, data: Path, rows: int, *options: str) -> Figures:
    """Run the command on one core, start-up included."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "certificates.json")
        more = "--row", f"1-{rows}", "--workers", 1, "--output", output
        process = run_process(*BNNSOLVE, "certify", model, "--data", data, *more, *options)
        result = read_certificates(output)
    assert result
    return process | {
        "rows": rows,
        "unproved": result.unproved,
        "settled_by": result.settled_by,
        "certified_accuracy": result.certified_accuracy,
    }


def time_plain(name: str, rows: int) -> Figures:
    """Time the plain model on the first rows, and check that it agrees with `certify`."""
    model, table = open_model(MODELS / f"{name}.txt").model, read_table(find_file(SHIPPED[name]))
    inputs, began = model.encoder.signs(table)[:rows], time.perf_counter()
    plain = [plain_model(model.network, row) for row in inputs]
    seconds = time.perf_counter() - began
    ours = certify(model, table, rows=range(1, rows + 1)).rows
    assert all(flips in (None, each.flips) for flips, each in zip(plain, ours, strict=True))
    return {"seconds": seconds, "rows": rows, "unproved": plain.count(None), "settled_by": {}}


def speed(store: Store) -> None:
    """Certify rows of both shipped networks in each way."""
    for name, data in SHIPPED.items():
        plain = partial(time_plain, name, 1 if store.quick else 10)
        store.measure(plain, part="speed", network=name, solver="plain")
        for solver in SOLVERS:
            rows = (1000 if solver == "auto" else 100) // (20 if store.quick else 1)
            files = MODELS / f"{name}.txt", find_file(data)
            run = partial(run_certify, *files, rows, "--solver", solver)
            store.measure(run, part="speed", network=name, solver=solver)


def pixels(store: Store) -> None:
    """Ask whether two pixels suffice, for a network on MNIST's training images."""
    name = "train-images-idx3-ubyte"
    known = os.environ.get("BNNSOLVE_MNIST")
    images = Path(known, name) if known else find_file(f"{name}*")

    def run() -> Figures:
        with tempfile.TemporaryDirectory() as folder:
            options = "--network", "binary", "--time", 1 if store.quick else 8, "--out", folder
            run_process(*BNNSOLVE, "anneal", "--data", images, *options)
            return run_certify(Path(folder), images, 50 if store.quick else 1000, "--flips", "2")

    store.measure(run, part="pixels")


def explain_table(path: Path, count: int) -> Figures:
    """Explain evenly spread rows with the model that the defaults give in a short run."""
    table = read_table(path)
    model = train(Dataset(table, LAST), Settings(time=1.5)).model
    rows = np.linspace(1, len(table), count).astype(int).tolist()
    explain(model, table, rows=rows[:1], effort=Effort(time=0.05))  # This loads the kernels.
    found = explain(model, table, rows=rows, effort=Effort(workers=1))
    return {
        "kind": model.network.architecture.kind,
        "seconds": [each.seconds for each in found],
        "conditions": [len(each.conditions) for each in found],
        "unproved": sum(not (each.minimal and each.nearest.proved) for each in found),
    }


def explanations(store: Store) -> None:
    """Time explanations on every table."""
    for path in suite(store):
        store.measure(partial(explain_table, path, 5), part="explain", table=path.stem)


def folds_of(path: Path, most: int) -> Iterator[Dataset]:
    """Yield the `most` first of a table's four folds, or only the first of a large table."""
    table = read_table(path)
    folds = k_folds(class_strata(table, table.columns[-1]), np.arange(len(table)), 4, 1)
    for kept, held in folds[: 1 if len(table) > LARGE else most]:
        yield Dataset(table.take(kept), LAST, held_out=table.take(held))


def rank_runs(path: Path, most_folds: int) -> Figures:
    """Train the six runs on each fold, and give their scores and held-out accuracies."""
    folds = [
        [train(dataset, Settings(workers=1, **run)) for run in RUNS.values()]
        for dataset in folds_of(path, most_folds)
    ]
    return {
        "held_out": [[each.held_out and each.held_out.accuracy for each in runs] for runs in folds],
        "robust": [[each.robust_accuracy for each in runs] for runs in folds],
        "training": [[each.accuracy.percent for each in runs] for runs in folds],
    }


def ranking(store: Store) -> None:
    """Rank six runs on every table. The work is counted, so tables may share the cores."""

    def measure(number: int, path: Path) -> None:
        run = partial(rank_runs, path, 1 if store.quick else 3)
        store.measure(run, part="ranking", table=path.stem, designed_on=number % 2 == 0)

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda pair: measure(*pair), enumerate(suite(store))))


PARTS = {"speed": speed, "pixels": pixels, "explain": explanations, "ranking": ranking}


def speed_rows(store: Store) -> Iterator[list[str]]:
    """Yield a line for each network and way."""
    yield ["Network", "Way", "Rows", "Unproved", "Settled by", "ms a row", "Times the plain speed"]
    for entry in store.find(part="speed"):
        (plain,) = store.find(part="speed", network=entry["network"], solver="plain")
        each, slow = (1000 * one["seconds"] / one["rows"] for one in (entry, plain))
        way = "One plain CP-SAT model" if entry is plain else f"`--solver {entry['solver']}`"
        counts = [str(entry["rows"]), str(entry["unproved"]), stages(entry)]
        yield [entry["network"], way, *counts, f"{each:,.1f}", f"{slow / each:,.0f}"]


def stages(entry: Figures) -> str:
    """List how many rows each stage settled."""
    return ", ".join(f"{stage} {count}" for stage, count in sorted(entry["settled_by"].items()))


def pixel_rows(store: Store) -> Iterator[list[str]]:
    """Yield the one line on images."""
    yield ["Rows", "Unproved", "Settled by", "Certified accuracy", "Seconds", "MB"]
    for entry in store.find(part="pixels"):
        costs = [f"{entry['seconds']:.1f}", f"{entry['megabytes']:.0f}"]
        accuracy = f"{entry['certified_accuracy']:.1f}%"
        yield [str(entry["rows"]), str(entry["unproved"]), stages(entry), accuracy, *costs]


def explanation_rows(store: Store) -> Iterator[list[str]]:
    """Yield a line for all the tables, one for the quick ones, and one for each of the others."""
    yield ["Tables", "Mean seconds", "Most seconds", "Median conditions", "Unproved rows"]
    entries = store.find(part="explain")
    quick = [entry for entry in entries if statistics.mean(entry["seconds"]) < 1]
    groups = {f"All {len(entries)}": entries}
    if len(quick) < len(entries):
        groups[f"The {len(quick)} that take under 1 s a row"] = quick
    groups |= {entry["table"]: [entry] for entry in entries if entry not in quick}
    for title, group in groups.items():
        if seconds := [each for entry in group for each in entry["seconds"]]:
            times = [f"{summary(seconds):.2f}" for summary in (statistics.mean, max)]
            conditions = statistics.median(each for entry in group for each in entry["conditions"])
            yield [title, *times, f"{conditions:g}", str(sum(entry["unproved"] for entry in group))]


def loss(entry: Figures, way: str | None, hindsight: bool) -> float:
    """Return the held-out points that a way of choosing loses. None chooses at random."""
    held = np.array(entry["held_out"])
    chosen = held.mean() if way is None else held[range(len(held)), np.argmax(entry[way], 1)].mean()
    return float((held.max(axis=1).mean() if hindsight else held.mean(axis=0).max()) - chosen)


def ranking_rows(store: Store) -> Iterator[list[str]]:
    """Yield the mean losses on each set of tables."""
    ways = {"Robust accuracy": "robust", "Training accuracy": "training", "At random": None}
    yield ["Tables", "Against", *ways]
    groups = {
        "All": store.find(part="ranking"),
        "The half that it was designed on": store.find(part="ranking", designed_on=True),
        "The other half": store.find(part="ranking", designed_on=False),
        "nursery": store.find(part="ranking", table="nursery"),
    }
    for title, entries in groups.items():
        for hindsight in (True, False) if entries else ():
            means = (
                statistics.mean(loss(e, way, hindsight) for e in entries) for way in ways.values()
            )
            against = (
                "the best run of each fold" if hindsight else "the best setting over the folds"
            )
            yield [title, against, *(f"{mean:.2f}" for mean in means)]


def sections(store: Store) -> list[Section]:
    """Return the tables of figures."""
    return [
        Section(
            "How fast is `certify`?",
            "The fewest flips for the first rows of the contest's files, on one core. The times of "
            "`certify` are of the whole command, start-up included. The plain model minimises the "
            f"flips, for at most {PLAIN_SECONDS:g} s a row, and its proved answers are the same.",
            speed_rows(store),
        ),
        Section(
            "Can `certify` handle whole images?",
            "`certify --flips 2` on one core, for a binary network on MNIST's 784 pixels and its "
            "first training images.",
            pixel_rows(store),
        ),
        Section(
            "How long does `explain` take, and how long are its answers?",
            "Five rows of each table on one core, after start-up, for the model that the defaults "
            "choose and train in 1.5 s. A row is unproved if any of its proofs ran out of time.",
            explanation_rows(store),
        ),
        Section(
            "Is best.txt really the best run?",
            "Points of held-out accuracy lost by the choice among six short runs: "
            f"{'; '.join(RUNS)}. Three of a table's four folds are run, and one above "
            f"{LARGE:,} rows. The best run of a fold is partly the luckiest, which no ranking can "
            "foresee; the best setting over the folds has less of that luck. The ranking was "
            "designed on alternate tables, but the weight of its out-of-bag trees was corrected "
            "with all of them in view, on other folds than these.",
            ranking_rows(store),
        ),
    ]
