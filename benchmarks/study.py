"""The study beside the release, the study's choice on housing, and the worth of probabilities."""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import mean, stdev

import msgspec
import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import log_loss

from benchmarks.store import Figures, Section, Store, find_file
from benchmarks.timing import run_process
from bnnsolve.encoding.fitting import Columns
from bnnsolve.estimator.parameters import settings_of
from bnnsolve.study.conduct import conduct
from bnnsolve.study.dataset import StudyData
from bnnsolve.study.results import Results
from bnnsolve.study.settings import StudySettings
from bnnsolve.tables.sources import Source
from bnnsolve.training.dataset import Dataset
from bnnsolve.training.train import train

FRESH_SEEDS = range(1000, 1016)  # Nothing was tuned on these splits.
FIRST = "diabetes, first run"
# The first run fills an empty cache of compiled kernels, which the others then use.
STUDIES = {FIRST: "diabetes.arff", "diabetes": "diabetes.arff", "pendigits": "pendigits.tra"}
NETWORKS = ("unregularised", "early_stopping", "weight_decay", "weight_elimination")
SMALL_STUDY = {"restarts": 2, "runs": 1, "binary_rounds": 2}


def run_study(python: str, name: str, cache: str, quick: bool) -> Figures:
    """Run one study as a whole process, and return its time and its test errors."""
    data = find_file(STUDIES[name])
    options = ["--data", data, "--seed", FRESH_SEEDS[list(STUDIES).index(name)]]
    options += ["--test", find_file("pendigits.tes")] if name == "pendigits" else []
    options += [f"--{key.replace('_', '-')}={n}" for key, n in SMALL_STUDY.items() if quick]
    variables = {} if quick else {"NUMBA_CACHE_DIR": cache}
    variables |= {} if python == sys.executable else {"PYTHONPATH": ""}
    with tempfile.TemporaryDirectory() as out:
        command = python, "-m", "bnnsolve", "study", *options, "--out", out
        figures = run_process(*command, cwd=Path(out), **variables)
        results = msgspec.json.decode(Path(out, "results.json").read_bytes(), type=Results)
    yardstick = results.baselines["binary"]
    return figures | {
        "chosen": results.networks[results.chosen].test_error,
        "networks": mean(network.test_error for network in results.networks.values()),
        "yardstick": yardstick.test_error,
        "bytes": yardstick.bytes,
    }


def beside_the_release(store: Store) -> None:
    """Time the same studies in this version and in the release."""
    pythons = {"now": sys.executable, "0.2.0": os.environ.get("BNNSOLVE_RELEASE")}
    for version, python in pythons.items():
        with tempfile.TemporaryDirectory() as cache:
            for name in (["diabetes"] if store.quick else STUDIES) if python else ():
                run = partial(run_study, python, name, cache, store.quick)
                store.measure(run, part="speed", study=name, version=version)


def study_housing(seed: int, quick: bool) -> Figures:
    """Return each network's normalised loss on one split of housing, and which was chosen."""
    settings = StudySettings(seed=seed, **SMALL_STUDY if quick else {})
    source = Source.open(str(find_file("housing.data")))
    study = conduct(StudyData.prepare(source, Columns(), None, None, settings), settings)
    luckiest = min(NETWORKS, key=lambda name: study.candidates[name].validation_error)
    losses = {name: score.normalised_loss for name, score in study.scores.items()}
    return losses | {"chosen": losses[study.chosen], "luckiest": losses[luckiest]}


def housing(store: Store) -> None:
    """Run the study on fresh splits of housing."""
    for seed in FRESH_SEEDS[:2] if store.quick else FRESH_SEEDS:
        store.measure(partial(study_housing, seed, store.quick), part="housing", seed=seed)


def log_losses(path: Path, quick: bool) -> Figures:
    """Fit what `BNNClassifier()` fits, and a forest, and score them on a quarter of the rows."""
    source, seed = Source.open(str(path)), FRESH_SEEDS[0]
    dataset = Dataset.read(source, Columns(label="-1"), holdout=0.25, seed=seed)
    examples, unseen = dataset.examples(), dataset.held_out
    encoder, classes = examples.encoder, len(examples.encoder.classes.names)
    given = {"random_state": seed} | ({"rounds": 2} if quick else {})
    began = time.perf_counter()
    model = train(dataset, settings_of(given, len(examples))).model
    seconds = time.perf_counter() - began
    forest = RandomForestClassifier(200, n_jobs=-1, random_state=seed)
    forest.fit(encoder.reals(dataset.table), examples.labels)
    probabilities = {
        "bnnsolve": model.probabilities(model.encoder.signs(unseen)),
        "forest": forest.predict_proba(encoder.reals(unseen)),
        "frequencies": np.tile(np.bincount(examples.labels) / len(examples), (len(unseen), 1)),
    }
    score = partial(log_loss, encoder.targets(unseen), labels=range(classes))
    losses = {name: score(values) for name, values in probabilities.items()}
    return losses | {"rows": len(examples), "classes": classes, "seconds": seconds}


def probabilities(store: Store) -> None:
    """Measure the log loss on every table of the suite."""
    paths = sorted(find_file("diabetes.arff").parent.glob("*.arff"))
    log_losses(find_file("diabetes.arff"), quick=True)  # The kernels load before any clock runs.
    for path in paths[:2] if store.quick else paths:
        store.measure(partial(log_losses, path, store.quick), part="log loss", table=path.stem)


PARTS = {"probabilities": probabilities, "housing": housing, "speed": beside_the_release}


def speed_rows(store: Store) -> Iterator[list[str]]:
    """Yield a row for each study and version."""
    errors = ["Chosen network", "Mean of the four", "Default network"]
    yield ["Study", "Version", "Seconds", "Peak MB", *errors, "Its bytes"]
    for name in STUDIES:
        for run in store.find(part="speed", study=name):
            percents = [f"{100 - 100 * run[k]:.2f}%" for k in ("chosen", "networks", "yardstick")]
            cost = f"{run['seconds']:.1f}", f"{run['megabytes']:.0f}"
            yield [name, run["version"], *cost, *percents, f"{run['bytes'] or ''}"]


def housing_rows(store: Store) -> Iterator[list[str]]:
    """Yield a row for each way to choose, and for each model."""
    yield ["Model", "Normalised loss", "Standard error"]
    runs = store.find(part="housing")
    titles = {"chosen": "chosen by the mean over restarts", "luckiest": "by the best restart"}
    for name in (*titles, *NETWORKS, "linear", "knn") if len(runs) > 1 else ():
        losses, title = [run[name] for run in runs], titles.get(name, name.replace("_", " "))
        yield [title, f"{mean(losses):.3f}", f"{stdev(losses) / len(losses) ** 0.5:.3f}"]


def log_loss_rows(store: Store) -> Iterator[list[str]]:
    """Yield a row for each model."""
    yield ["Model", "Mean log loss", "Tables on which bnnsolve's is lower"]
    runs = store.find(part="log loss")
    titles = {"bnnsolve": "bnnsolve", "forest": "Random forest", "frequencies": "Class frequencies"}
    for name, title in titles.items() if runs else ():
        wins = f"{sum(run['bnnsolve'] < run[name] for run in runs)} of {len(runs)}"
        yield [title, f"{mean(run[name] for run in runs):.3f}", wins * (name != "bnnsolve")]


def longest_fits(store: Store) -> str:
    """Say how long the default fits took."""
    runs = store.find(part="log loss")
    small = max((run["seconds"] for run in runs if run["rows"] < 1000), default=0)
    longest = max((run["seconds"] for run in runs), default=0)
    return f"A fit took at most {longest:.1f} s, and {small:.1f} s under 1,000 rows."


def sections(store: Store) -> list[Section]:
    """Return the tables of this topic."""
    return [
        Section(
            "How good are the probabilities?",
            "The log loss (lower is better) on a quarter of each table, after a default fit in "
            "Python on the other rows. The forest has 200 trees and no calibration. "
            + longest_fits(store),
            log_loss_rows(store),
        ),
        Section(
            "How long does a study take?",
            "Whole processes with default options, and their accuracy on the test rows. A first "
            "run also compiles. Each study is one split; diabetes has 154 test rows. The default "
            "network of 0.2.0 is binary and gets 100 rounds; today's gets 12 to 30.",
            speed_rows(store),
        ),
        Section(
            "Does the study choose well?",
            f"The normalised test loss on housing, as a mean over {len(store.find(part='housing'))}"
            " splits that nothing was tuned on.",
            housing_rows(store),
        ),
    ]
