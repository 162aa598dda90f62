"""Accuracy and size on 26 public tables, beside forests, boosting and a Tsetlin machine."""

import functools
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np

from benchmarks.store import Figures, Section, Store, find_file
from bnnsolve.arrays import Floats
from bnnsolve.encoding.features import Number
from bnnsolve.encoding.fitting import Columns
from bnnsolve.export.size import size_in_bytes
from bnnsolve.search.settings import Settings
from bnnsolve.tables.read import read_table
from bnnsolve.tables.splits import class_strata, k_folds
from bnnsolve.tables.table import Table
from bnnsolve.training.dataset import Dataset
from bnnsolve.training.train import train

SUITE = (
    *("anneal", "balance.scale", "breast.w", "car", "cmc", "colic", "credit.a", "credit.g"),
    *("diabetes", "glass", "heart.statlog", "hypothyroid", "ionosphere", "kr.vs.kp", "letter"),
    *("nursery", "page.blocks", "segment", "sick", "sonar", "soybean", "spambase", "tic-tac-toe"),
    *("vehicle", "vowel", "waveform5000"),
)
TUNED_ON = SUITE[::2]
# Each has a training file, a test file or None, and options.
KNOWN = {
    "pendigits": ("pendigits.tra", "pendigits.tes", "16", ()),
    "optdigits": ("optdigits.tra", "optdigits.tes", "64", ()),
    "splice": ("splice.data", None, "0", ("1",)),
    "adult": ("adult.data", "adult.test", "14", ()),
}
FOLDS, LARGE = 4, 3000  # a table of more rows is scored on one fold
SPLIT_BYTES = 6
LIMITS, TIGHT = (128, 384, 1024), 256
SMALL_TREES = ("1 tree", "3 trees", "6 trees", "12 trees", "4 leaves", "8 leaves")
PEERS = {"forest": "Random forest", "lightgbm": "LightGBM", "tsetlin": "Tsetlin machine"}
DEFAULT = {"method": "cpsat", "seconds": 10, "limit": None}


@functools.cache
def folds_of(name: str) -> list[Dataset]:
    """Split a table of the suite, without its classes of fewer than four rows."""
    table = read_table(find_file(f"{name}.arff"))
    columns = Columns(table.names[-1], drop=table.names[:3] if name == "vowel" else ())
    strata = class_strata(table, table.columns[-1])
    kept = np.flatnonzero(np.bincount(strata)[strata] >= FOLDS)
    folds = k_folds(strata[kept], kept, FOLDS, seed=0)[: 1 if len(kept) > LARGE else FOLDS]
    return [Dataset(table.take(kept[a]), columns, table.take(kept[b])) for a, b in folds]


def fit_network(dataset: Dataset, settings: Settings) -> Figures:
    """Train as the command does."""
    result = train(dataset, settings)
    assert result.held_out
    shape = result.model.network.architecture
    size = size_in_bytes(result.model)
    return {"accuracy": result.held_out.accuracy, "bytes": size, "network": shape.kind}


def raw_rows(dataset: Dataset) -> dict[str, Any]:
    """Return the rows for a peer: numbers as they are, and a bit for each value of a category."""
    encoder = dataset.examples().encoder

    def matrix(table: Table) -> Floats:
        found, blocks = encoder.match(table), []
        for feature in encoder.features:
            column = found[feature.name]
            if isinstance(feature, Number):
                blocks.append(feature.values(table, column)[column.codes, None])
            else:
                blocks.append(feature.bits(table, column)[column.codes])
        return np.hstack(blocks).astype(np.float64)

    fitted, held = dataset.table, dataset.held_out
    assert held
    labels = {"y": encoder.targets(fitted), "held_y": encoder.targets(held)}
    return {"X": matrix(fitted), "held_X": matrix(held), **labels}


def fit_trees(rows: dict[str, Any], method: str, limit: int | None) -> Figures:
    """Fit a forest or LightGBM: by its defaults, or with as many splits as fit in `limit`."""
    import emlearn
    from emlearn.evaluate.trees import model_size_bytes
    from lightgbm import LGBMClassifier
    from sklearn.ensemble import RandomForestClassifier

    classes = len(np.unique(rows["y"]))
    count, splits = int(method.split()[0]) if limit else 0, (limit or 0) // SPLIT_BYTES
    if method == "lightgbm" or method.endswith("leaves"):
        options = {}
        if limit:
            rounds = max(1, splits // ((count - 1) * (classes if classes > 2 else 1)))
            leaves = max(2, min(count, splits // classes + 1))
            rate = min(0.5, max(0.1, 4 / rounds))
            options = {"num_leaves": leaves, "n_estimators": rounds, "learning_rate": rate}
        model = LGBMClassifier(n_jobs=1, verbose=-1, **options).fit(rows["X"], rows["y"])
        trees = model.booster_.dump_model()["tree_info"]
        size = SPLIT_BYTES * sum(tree["num_leaves"] - 1 for tree in trees)
    elif limit:
        shape = {"max_leaf_nodes": max(2, splits // count + 1), "criterion": "entropy"}
        variety = {"max_features": 0.5 if count > 1 else None, "bootstrap": count > 1}
        model = RandomForestClassifier(count, random_state=0, **shape, **variety)
        converted = emlearn.convert(model.fit(rows["X"], rows["y"]), method="inline")
        size = int(model_size_bytes(converted, node_size=SPLIT_BYTES))
    else:
        model = RandomForestClassifier(200, random_state=0).fit(rows["X"], rows["y"])
        size = SPLIT_BYTES * sum(int(tree.get_n_leaves()) - 1 for tree in model.estimators_)
    return {"accuracy": 100 * model.score(rows["held_X"], rows["held_y"]), "bytes": size}


def fit_tsetlin(rows: dict[str, Any]) -> Figures:
    """Run tsetlin.py in the Python that `BNNSOLVE_TMU` names."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder) / "rows.npz", **rows)
        script = Path(__file__).with_name("tsetlin.py")
        command = [os.environ["BNNSOLVE_TMU"], "-I", str(script), "rows.npz"]
        printed = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
    return dict(json.loads(printed.splitlines()[-1]))


def fit_known(name: str, method: str, seconds: float) -> Figures:
    """Train on a known data set through the command line, of this version or of the release."""
    training, test, label, dropped = KNOWN[name]
    python = os.environ["BNNSOLVE_RELEASE"] if method == "release" else sys.executable
    words = ["--data", find_file(training), "--label", label, "--time", seconds, "--workers", 1]
    words += ["--test", find_file(test)] if test else ["--holdout", 0.25]
    words += [word for column in dropped for word in ("--drop", column)]
    with tempfile.TemporaryDirectory() as folder:
        isolated = ["-I"] if method == "release" else []
        command = [python, *isolated, "-m", "bnnsolve", "cpsat", *words, "--out", folder]
        subprocess.run([*map(str, command)], capture_output=True, check=True)
        record = json.loads((Path(folder) / "best.json").read_text())
    return {"accuracy": record["held_out"]["accuracy"]}


def fit(table: str, fold: int, method: str, seconds: float | None, limit: int | None) -> Figures:
    """Measure one case, on one core."""
    if table in KNOWN:
        return fit_known(table, method, seconds or 0)
    dataset = folds_of(table)[fold]
    if seconds:
        return fit_network(dataset, Settings(method, seconds, workers=1, max_bytes=limit))
    rows = raw_rows(dataset)
    return fit_tsetlin(rows) if method == "tsetlin" else fit_trees(rows, method, limit)


def measure(
    store: Store, methods: list[Figures], tables: Iterable[str] = SUITE, folds: int = FOLDS
) -> None:
    """Measure each method on each fold of each table, two at a time."""
    cases = [
        {"table": table, "fold": fold, "seconds": None, "limit": None} | method
        for table in ([*tables][2:3] if store.quick else tables)
        for fold in range(1 if store.quick or table in KNOWN else min(folds, len(folds_of(table))))
        for method in methods
    ]
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(2, context) as processes, ThreadPoolExecutor(2) as threads:

        def run(case: Figures) -> None:
            brief = case | {"seconds": case["seconds"] and 1} if store.quick else case
            store.measure(lambda: processes.submit(fit, **brief).result(), **case)

        list(threads.map(run, cases))


def peers(store: Store) -> None:
    """Measure the forest, LightGBM, and every setting of small trees."""
    small = [{"method": method, "limit": limit} for limit in LIMITS for method in SMALL_TREES]
    measure(store, [{"method": "forest"}, {"method": "lightgbm"}, *small])


def tsetlin(store: Store) -> None:
    """Measure the Tsetlin machine, if there is a Python for it."""
    if "BNNSOLVE_TMU" in os.environ:
        measure(store, [{"method": "tsetlin"}])


def known(store: Store) -> None:
    """Measure the data sets that 0.2.0 was tuned on, beside that release."""
    methods = ["cpsat", "release"] if "BNNSOLVE_RELEASE" in os.environ else ["cpsat"]
    measure(store, [DEFAULT | {"method": method} for method in methods], KNOWN)


def limited(method: str, limit: int, seconds: float) -> Figures:
    """Describe bnnsolve under a limit on its size."""
    return {"method": method, "seconds": seconds, "limit": limit}


CURVE = [limited("anneal", 128, 1), limited("anneal", 384, 1), limited("cpsat", 1024, 4)]
ENGINES = [limited("anneal", TIGHT, 2), limited("cpsat", TIGHT, 2)]
PARTS: dict[str, Callable[[Store], None]] = {
    "default": lambda store: measure(store, [DEFAULT]),
    "peers": peers,
    "kilobyte": lambda store: measure(store, CURVE[-1:]),
    "known": known,
    "engines": lambda store: measure(store, ENGINES, folds=2),
    "curve": lambda store: measure(store, CURVE[:-1]),
    "tsetlin": tsetlin,
}


def by_table(store: Store, case: Figures, key: str = "accuracy") -> dict[str, float]:
    """Return each suite table's mean over its folds."""
    found = {table: store.find(table=table, **case) for table in SUITE}
    return {table: mean(fold[key] for fold in folds) for table, folds in found.items() if folds}


def best_trees(store: Store, limit: int) -> Figures:
    """Return the single setting of small trees that has the best mean."""
    cases = [{"method": method, "limit": limit} for method in SMALL_TREES]
    return max(cases, key=lambda case: sum(by_table(store, case).values()))


def summary(store: Store) -> Iterator[list[str]]:
    """Yield a line for each method, with both halves of the suite."""
    yield [
        "Method",
        "Mean %",
        "Tuned half",
        "Other half",
        "Worst against the forest",
        "Median bytes",
    ]
    methods = {"bnnsolve": DEFAULT} | {name: {"method": key} for key, name in PEERS.items()}
    for case in reversed(CURVE):
        trees = best_trees(store, case["limit"])
        methods[f"bnnsolve in {case['limit']:,} bytes, {case['seconds']} s"] = case
        methods[f"Trees in {case['limit']:,} bytes: {trees['method']}"] = trees
    forest = by_table(store, {"method": "forest"})
    for name, case in methods.items():
        if scores := by_table(store, case):
            halves = [[scores[t] for t in half if t in scores] for half in (TUNED_ON, SUITE[1::2])]
            gaps = [(score - forest[t], t) for t, score in scores.items() if t in forest]
            yield [
                name,
                *(f"{mean(part):.2f}" if part else "" for part in ([*scores.values()], *halves)),
                "{:+.1f} ({})".format(*min(gaps)) if gaps and name != PEERS["forest"] else "",
                f"{median(by_table(store, case, 'bytes').values()):,.0f}",
            ]


def each_table(store: Store) -> Iterator[list[str]]:
    """Yield a line for each table."""
    yield ["Table", "bnnsolve", "Bytes", "Kind", "In 1,024 bytes", *PEERS.values()]
    others = [by_table(store, case) for case in (CURVE[-1], *({"method": key} for key in PEERS))]
    sizes = by_table(store, DEFAULT, "bytes")
    for table, score in by_table(store, DEFAULT).items():
        kinds = " and ".join(sorted({run["network"] for run in store.find(table=table, **DEFAULT)}))
        figures = (f"{scores[table]:.1f}" if table in scores else "" for scores in others)
        yield [table, f"{score:.1f}", f"{sizes[table]:,.0f}", kinds, *figures]


def engines(store: Store) -> Iterator[list[str]]:
    """Yield the mean of each engine, and the difference with its standard error."""
    yield ["Tables", "`anneal` %", "`cpsat` %", "Difference", "Tables that `cpsat` wins, loses"]
    annealed, solved = (by_table(store, case) for case in ENGINES)
    gaps = np.array([solved[table] - annealed[table] for table in solved if table in annealed])
    if len(gaps):
        means = (f"{mean(scores.values()):.2f}" for scores in (annealed, solved))
        difference = f"{gaps.mean():+.2f} ± {gaps.std() / len(gaps) ** 0.5:.2f}"
        yield [str(len(gaps)), *means, difference, f"{(gaps > 0).sum()}, {(gaps < 0).sum()}"]


def known_rows(store: Store) -> Iterator[list[str]]:
    """Yield a line for each known data set."""
    yield ["Data", "Held-out %", "Release 0.2.0"]
    for table in KNOWN:
        runs = [store.find(table=table, method=method) for method in ("cpsat", "release")]
        if runs[0]:
            yield [table, *(f"{run[0]['accuracy']:.2f}" if run else "" for run in runs)]


def draw(store: Store) -> None:
    """Plot mean accuracy against median size, for the README."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    lines = {"bnnsolve": [*CURVE, DEFAULT], "Small trees": [best_trees(store, n) for n in LIMITS]}
    for name, cases in (lines | {name: [{"method": key}] for key, name in PEERS.items()}).items():
        points = sorted(
            (median(by_table(store, case, "bytes").values()), mean(scores.values()))
            for case in cases
            if (scores := by_table(store, case))
        )
        if points:
            axes.plot(*zip(*points, strict=True), "o-", label=name)
    axes.set(xscale="log", xlabel="Median size in bytes", ylabel="Mean held-out accuracy, %")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.grid(alpha=0.3)
    axes.legend(loc="best")
    figure.savefig(store.path.with_name("quick-size.png" if store.quick else "size.png"), dpi=130)


def sections(store: Store) -> Iterator[Section]:
    """Draw the plot, and return the tables."""
    draw(store)
    yield Section(
        "How does it compare with a forest, and how small is it?",
        f"Held-out accuracy on 26 public tables, on the same {FOLDS} stratified folds, or on one "
        f"of them above {LARGE:,} rows. bnnsolve runs `cpsat --time 10 --workers 1`, two fits side "
        "by side; under a limit it has the stated time, with `anneal` for 1 s. "
        "Its defaults were tuned on every other table, "
        "with other folds. The forest has 200 trees, LightGBM its defaults, and the Tsetlin "
        "machine (tmu) 200 weighted clauses a class on ten quantiles of each column. Small trees "
        "are the best single setting, with hindsight, of four forests converted by emlearn and "
        f"two of LightGBM. A split counts as {SPLIT_BYTES} bytes, and leaves are free.",
        summary(store),
    )
    yield Section("On which tables does it win?", "The same runs, in percent.", each_table(store))
    yield Section(
        "Does the exact solver help when bytes are scarce?",
        f"Both commands with `--max-bytes {TIGHT} --time 2 --workers 1`, on two folds at most.",
        engines(store),
    )
    yield Section(
        "How does it do on the known data sets?",
        "One run of `cpsat --time 10 --workers 1`, scored on the official test file, or for splice "
        "on a quarter of the rows.",
        known_rows(store),
    )
