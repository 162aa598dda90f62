"""The exact solvers: alone, after annealing, and on models of the whole network."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from benchmarks.store import Figures, Section, Store, find_file

NOW, RELEASE = "this version", "0.2.0"
FOLDS = 5
TWO_CLASS, TEN_CLASS, SPLICE = "mnist2_train.txt", "mnist10_part.txt", "splice.data"
ENGINES = "cpsat", "maxsat"
SMALL = "--keep 30,31,32,33,34,35,36 --no-bias --per-class 3 --batch 80"


def run(store: Store, part: str, line: str, data: str, fold: int, version: str = NOW) -> None:
    """Run a training command on all but every fifth row of a file, and keep its figures."""
    python = sys.executable if version == NOW else os.environ.get("BNNSOLVE_RELEASE")
    if not python:
        return

    def figures() -> Figures:
        rows = find_file(data).read_text().strip().splitlines()
        held = rows[fold::FOLDS]
        del rows[fold::FOLDS]
        words = [*line.split(), "--data", "train", "--test", "test", "--seed", str(fold), "--json"]
        words += ["--label", "0"] * (data == SPLICE) + ["--network", "binary"] * (version == NOW)
        # The release must not find this version's package.
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]) * (version == NOW)}
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "train").write_text("\n".join(rows) + "\n")
            Path(folder, "test").write_text("\n".join(held) + "\n")
            command = [python, "-m", "bnnsolve", *words]
            # A run that finds nothing in time ends with status 1, but has a record too.
            ended = subprocess.run(
                command, cwd=folder, env=environment, stdout=subprocess.PIPE, check=False
            )
        record = json.loads(ended.stdout)
        search = record["search"]
        return {
            "held_out": record["held_out"]["accuracy"],
            "objectives": [stage["objective"] for stage in search["stages"]],
            "seconds": search["history"][-1]["seconds"],
            "batch": search["batch"],
        } | {
            key: sum(kind[key] for kind in search["neighbourhoods"])
            for key in ("tried", "improving", "building_seconds", "solving_seconds")
        }

    store.measure(figures, part=part, line=line, data=data, fold=fold, version=version)


def folds(store: Store, count: int) -> range:
    """Return the folds to measure."""
    return range(1 if store.quick else count)


def timed(store: Store, line: str, seconds: float) -> str:
    """Return a command with its time limit."""
    return f"{line} --time {0.5 if store.quick else seconds}"


def alone(store: Store) -> None:
    """Measure both engines from random weights, and in a third of the release's time."""
    for engine in ENGINES:
        for version, seconds, count in ((NOW, 10, FOLDS), (RELEASE, 10, 2), (NOW, 3.3, 2)):
            line = timed(store, f"{engine} --start random", seconds)
            for fold in folds(store, count):
                run(store, "alone", line, TWO_CLASS, fold, version)


def proofs(store: Store) -> None:
    """Measure the plain model, where every row can be fitted and where some cannot."""
    for engine in ENGINES:
        run(store, "proofs", timed(store, f"{engine} --plain --batch 400", 30), TWO_CLASS, 0)
    for more in ("--symmetry", "--no-symmetry"):
        run(store, "proofs", timed(store, f"cpsat --plain {SMALL} {more}", 5), TWO_CLASS, 0)


def wide(store: Store) -> None:
    """Measure the loop on wide rows, where reducing them is the most work."""
    for version in (NOW, RELEASE):
        run(store, "wide", timed(store, "cpsat --start random", 4), SPLICE, 0, version)


def after_annealing(store: Store) -> None:
    """Measure the solver stage, and annealing that gets its time instead."""
    for data in (TWO_CLASS, TEN_CLASS):
        for engine in ("anneal", "cpsat"):
            for fold in folds(store, 2):
                run(store, "after", timed(store, engine, 3), data, fold)


def choice(store: Store) -> None:
    """Measure every solver in the loop."""
    names = ["rc2", "rc2-stratified", "anytime", *["clasp"] * bool(shutil.which("clasp"))]
    for line in ("cpsat", *(f"maxsat --solver {name}" for name in names)):
        run(store, "choice", timed(store, f"{line} --start random", 2), TWO_CLASS, 0)


def max_margin(store: Store) -> None:
    """Measure the widened margin beside the plain model."""
    for option in ("--plain", "--max-margin"):
        run(store, "margin", timed(store, f"cpsat {option} --batch 50", 3), TWO_CLASS, 0)


PARTS = {
    "alone": alone,
    "proofs": proofs,
    "wide": wide,
    "after": after_annealing,
    "choice": choice,
    "margin": max_margin,
}


def cases(store: Store, *parts: str) -> Iterator[tuple[list[str], list[Figures]]]:
    """Yield the command, data and version of each case of some parts, with its folds' figures."""
    grouped: dict[tuple[str, ...], list[Figures]] = {}
    for entry in store.entries:
        if entry["part"] in parts:
            case = f"`{entry['line']}`", entry["data"], entry["version"]
            grouped.setdefault(case, []).append(entry)
    return (([*case], runs) for case, runs in grouped.items())


def average(runs: list[Figures], key: str, form: str = ",.0f") -> str:
    """Spell the mean of one figure."""
    return format(mean(each[key] for each in runs), form)


def accuracy_rows(store: Store, part: str) -> Iterator[list[str]]:
    """Yield a table of held-out accuracies."""
    yield ["Command", "Version", "Held-out %", "By fold", "Subproblems"]
    for (line, _, version), runs in cases(store, part):
        each = ", ".join(f"{figures['held_out']:.2f}" for figures in runs)
        yield [line, version, average(runs, "held_out", ".2f"), each, average(runs, "tried")]


def time_rows(store: Store) -> Iterator[list[str]]:
    """Yield a table of where a subproblem's time goes."""
    yield ["Command", "Data", "Version", "Subproblems a second", "Reducing, ms", "Solving, ms"]
    for case, runs in cases(store, "alone", "wide"):
        tried, seconds, building, solving = (
            sum(each[key] for each in runs)
            for key in ("tried", "seconds", "building_seconds", "solving_seconds")
        )
        each = (f"{1000 * part / max(1, tried):.1f}" for part in (building, solving))
        yield [*case, f"{tried / seconds:.0f}", *each]


def stage_rows(store: Store) -> Iterator[list[str]]:
    """Yield a table of what the solver stage changed."""
    yield ["Command", "Data", "Held-out %", "Subproblems", "Improving", "Change of the objective"]
    for (line, data, _), runs in cases(store, "after"):
        change = mean(each["objectives"][-1] / each["objectives"][1] - 1 for each in runs)
        counts = average(runs, "tried"), average(runs, "improving"), f"{change:.2%}"
        stage = counts if runs[0]["tried"] else [""] * 3
        yield [line, data, average(runs, "held_out", ".2f"), *stage]


def proof_rows(store: Store) -> Iterator[list[str]]:
    """Yield a table of whole-network models."""
    yield ["Command", "Status", "Correct rows", "Bound", "Seconds"]
    for (line, *_), runs in cases(store, "proofs"):
        found = (str(runs[0]["batch"][key]) for key in ("status", "objective", "bound"))
        yield [line, *found, average(runs, "seconds", ".1f")]


def sections(store: Store) -> list[Section]:
    """Return the tables of this topic."""
    rows = "The contest's two-class file, with every fifth row held out."
    return [
        Section(
            "How good are the solvers alone?",
            f"{rows} No annealing takes part. The versions share their first folds.",
            accuracy_rows(store, "alone"),
        ),
        Section(
            "Where does the loop's time go?",
            "Means for one subproblem, with two workers. Reducing includes picking the weights.",
            time_rows(store),
        ),
        Section(
            "What does the solver add after annealing?",
            "Binary networks at equal time, as means over folds. The change is the solver stage's.",
            stage_rows(store),
        ),
        Section(
            "What can be proved?",
            "One batch of the contest's two-class file. On only seven inputs, no network fits "
            "every row.",
            proof_rows(store),
        ),
        Section("Which solver should I choose?", rows, accuracy_rows(store, "choice")),
        Section(
            "Does max-margin help on few rows?",
            f"{rows} Each model sees a batch of 50 rows.",
            (row[:-1] for row in accuracy_rows(store, "margin")),
        ),
    ]
