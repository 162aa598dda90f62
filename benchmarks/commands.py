"""Every command and Python method as a whole process, on rows that nothing was tuned on."""

import functools
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.store import Figures, Section, Store
from benchmarks.timing import AVX2, run_process

BITS = {"tiny": (100, 51), "usual": (12_000, 51), "ten times": (120_000, 51)}
BITS |= {"a million": (1_000_000, 51), "2,000 inputs": (12_000, 2000)}
TABLES = {"tiny": 100, "usual": 5000, "ten times": 50_000}

LOADTXT = "loadtxt and a NumPy scorer"
LOAD = "import bnnsolve, pandas; X = pandas.read_csv('rows.csv'); y = X.pop('y'); "
LOADED = LOAD + "model = bnnsolve.BNNClassifier.load('results'); "
PYTHON = {
    LOADTXT: "import numpy as np; "
    "rows, W = np.loadtxt('rows.txt', np.int8), np.loadtxt('results/best.txt', np.float32); "
    "votes = (rows[:, :-1] @ W.T > 0).reshape(len(rows), 2, -1).sum(2); "
    "print((votes.argmax(1) == rows[:, -1]).mean())",
    "BNNClassifier().fit, save": LOAD + "bnnsolve.BNNClassifier().fit(X, y).save('model')",
    "load, predict_proba": LOADED + "model.predict_proba(X)",
    "load, explain a row": LOADED + "model.explain(X[:1])",
}
ON_BITS = ["anneal --time 1", "cpsat --time 1", "verify", LOADTXT, "predict"]
ON_USUAL_BITS = ["maxsat --time 1", "export", "plot", "encode --batch 100", "--help"]
ON_TABLES = ["cpsat --time 1", "crossval --time 0.5", "verify", "predict --output", "export"]
ON_TABLES += ["plot", "explain --row", "certify --flips 1", *list(PYTHON)[1:]]
ARGUMENTS = {
    "verify": "verify results/best.txt",
    "predict": "predict results/best.txt --data {rows}",
    "predict --output": "predict results --data {rows} --output out.csv",
    "export": "export results/best.txt --format c-header",
    "plot": "plot results",
    "explain --row": "explain results --data {rows} --row 1",
    "certify --flips 1": "certify results --data {rows} --flips 1",
    "encode --batch 100": "encode --batch 100 --data {rows} --output model.wcnf",
    "--help": "--help",
}


def write_bits(path: Path, count: int, width: int) -> None:
    """Write rows that are noisy copies of two prototypes for each of two classes."""
    rng = np.random.default_rng(7)
    kinds = rng.integers(4, size=count)
    inputs = rng.choice(np.int8([-1, 1]), (4, width))[kinds]
    inputs[rng.random(inputs.shape, np.float32) < 0.5 - 1.1 / np.sqrt(width)] *= -1
    lines = np.column_stack([np.where(inputs > 0, 1, 2), np.where(kinds % 2, 4, 3)]).astype(
        np.uint8
    )
    text = lines.tobytes().replace(b"\3", b"0\n").replace(b"\4", b"1\n")
    path.write_bytes(text.replace(b"\1", b"1 ").replace(b"\2", b"-1 "))


def write_table(path: Path, count: int) -> None:
    """Write a table of numbers, money, dates and categories, with three noisy classes."""
    rng = np.random.default_rng(7)
    numbers, shops = rng.normal(size=(count, 12)).round(3), rng.integers(30, size=count)
    days, prices = rng.integers(1500, size=count), rng.lognormal(3, 1, count)
    score = numbers[:, 0] * numbers[:, 1] + (shops % 3) + days / 700 + rng.normal(0, 0.3, count)
    columns = {f"x{number}": column for number, column in enumerate(numbers.T)}
    columns |= {"shop": [f"shop {shop}" for shop in shops], "price": [f"${p:.2f}" for p in prices]}
    columns |= {"day": np.datetime64("2020-01-01") + days, "y": np.digitize(score, [1.5, 2.7])}
    rows = (",".join(map(str, row)) for row in zip(*columns.values(), strict=True))
    path.write_text("\n".join([",".join(columns), *rows, ""]))


@functools.cache
def workplace(kind: str, size: str, python: str) -> tempfile.TemporaryDirectory:
    """Make a folder with the rows, and a model that this Python's bnnsolve trained on them."""
    temporary = tempfile.TemporaryDirectory()
    folder = Path(temporary.name)
    if kind == "bits":
        write_bits(folder / "rows.txt", *BITS[size])
    else:
        write_table(folder / "rows.csv", TABLES[size])
    # The NumPy scorer reads only a binary network with no bias, as the release makes it.
    line = "anneal --time 1" + " --no-bias" * (kind == "bits" and python == sys.executable)
    subprocess.run(
        [python, "-m", "bnnsolve", *arguments_of(line, kind, out="results")],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    return temporary


def arguments_of(command: str, kind: str, out: str = "other") -> list[str]:
    """Spell out a command for the rows in a workplace."""
    rows = "rows.txt" if kind == "bits" else "rows.csv"
    training = f"{command} --data {rows} --label -1" + f" --out {out}" * ("crossval" not in command)
    return ARGUMENTS.get(command, training).format(rows=rows).split()


def time_command(command: str, kind: str, size: str, build: str) -> Figures:
    """Run a command once. A `first` build has no compiled kernel to go by."""
    python = os.environ["BNNSOLVE_RELEASE"] if "release" in build else sys.executable
    folder = Path(workplace(kind, size, python).name)
    words = ["-c", PYTHON[command]] if command in PYTHON else ["-m", "bnnsolve"]
    words += [] if command in PYTHON else arguments_of(command, kind)
    with tempfile.TemporaryDirectory() as empty:
        variables = (
            AVX2 if build == "AVX2" else {"NUMBA_CACHE_DIR": empty} if "first" in build else {}
        )
        # The first of two runs compiles whatever is missing, and reads the files into memory.
        runs = 1 if "first" in build or size not in ("tiny", "usual") else 2
        return [run_process(python, *words, cwd=folder, **variables) for _ in range(runs)][-1]


def measure(store: Store, kind: str, commands: list[str], sizes: list[str], build: str) -> None:
    """Time each command at each size."""
    if "release" in build and "BNNSOLVE_RELEASE" not in os.environ:
        return
    for size in sizes[:1] if store.quick else sizes:
        for command in commands:
            case = {"command": command, "kind": kind, "size": size, "build": build}
            store.measure(functools.partial(time_command, **case), **case)


def bits(store: Store) -> None:
    """Time the commands on files of bits, beside the release."""
    for build in ("this", "release"):
        sizes = [*BITS] if build == "this" else ["usual", "a million"]
        measure(store, "bits", ON_BITS, sizes, build)
        measure(store, "bits", ON_USUAL_BITS, ["usual"], build)


def tables(store: Store) -> None:
    """Time the commands and the Python methods on mixed tables."""
    measure(store, "table", ON_TABLES, [*TABLES], "this")


def builds(store: Store) -> None:
    """Time the very first run, and the commands that compile as built for AVX2."""
    for build in ("first", "release, first"):
        for kind in ("bits", "table"):
            measure(store, kind, ["cpsat --time 1"], ["usual"], build)
    measure(store, "bits", ["anneal --time 1", "cpsat --time 1"], ["usual"], "AVX2")
    compiled = ["cpsat --time 1", "explain --row", "certify --flips 1", "BNNClassifier().fit, save"]
    measure(store, "table", compiled, ["usual"], "AVX2")


PARTS = {"bits": bits, "tables": tables, "builds": builds}


def sections(store: Store) -> Iterator[Section]:
    """Lay the measurements out."""

    def rows(kind: str, columns: dict[str, tuple[str, str]]) -> Iterator[list[str]]:
        yield ["Command", *columns]
        for command in dict.fromkeys(entry["command"] for entry in store.find(kind=kind)):
            found = (
                store.find(kind=kind, command=command, size=size, build=build)
                for size, build in columns.values()
            )
            cells = (
                f"{f[0]['seconds']:.2f} s, {f[0]['megabytes']:.0f} MB" if f else "" for f in found
            )
            yield [command if command == LOADTXT else f"`{command}`", *cells]

    names = {size: "{:,} × {:,}".format(*shape) for size, shape in BITS.items()}
    columns = {name: (size, "this") for size, name in names.items()}
    columns |= {f"0.2.0, {names[size]}": (size, "release") for size in ("usual", "a million")}
    builds = {"Built for AVX2": "AVX2", "Very first run": "first", "0.2.0's": "release, first"}
    others = {title: ("usual", build) for title, build in builds.items()}
    yield Section(
        "How long does a command take on bits?",
        "Wall time and peak memory of the whole process, on rows × inputs. Each is one run, after "
        "a first one at the two smallest sizes. The last three columns are on 12,000 × 51, and the "
        "very first run compiles.",
        rows("bits", columns | others),
    )
    columns = {f"{count:,} rows": (size, "this") for size, count in TABLES.items()}
    yield Section(
        "How long does a command take on a table?",
        "The same for a table of 12 numbers, a price, a date and a category. Python's figures "
        "include importing pandas and scikit-learn, and reading the file. The last three columns "
        "are on 5,000 rows.",
        rows("table", columns | others),
    )
