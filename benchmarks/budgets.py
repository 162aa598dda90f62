"""Whether runs keep to their time and rounds, and what Ctrl-C leaves."""

import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.store import Figures, Section, Store, find_file
from benchmarks.timing import AVX2, BNNSOLVE

MODES = ["anneal", "cpsat", "maxsat", "cpsat --network binary", "cpsat --network sparse"]
MODES += ["cpsat --start random", "maxsat --start random", "cpsat --plain", "maxsat --plain"]
CONTEST, BITS, NUMBERS = "the contest's rows", "1,000 classes of bits", "1,000 classes of numbers"
ROUNDS = 40
COUNTED = ["embedded", "embedded10", "diabetes.arff", "letter.arff", "splice.data"]
STOPPED_AFTER = 15
CLASS_SECONDS = (1, 5, 30)


def write_classes(path: Path, data: str) -> None:
    """Write 10,000 rows, which are noisy copies of a prototype for each class."""
    rng, labels = np.random.default_rng(7), np.arange(10_000) % 1000
    bits = (rng.random((1000, 60)) < 0.5)[labels] ^ (rng.random((len(labels), 60)) < 0.1)
    numbers = rng.normal(size=(1000, 12))[labels] + 0.3 * rng.normal(size=(len(labels), 12))
    np.savetxt(path, np.column_stack([bits if data == BITS else numbers, labels]), fmt="%.4g")


def train(line: str, data: str, stop_after: float | None = None, **variables: str) -> Figures:
    """Run a training command, and press Ctrl-C if asked. `seconds` then counts from that moment."""
    with tempfile.TemporaryDirectory() as folder:
        source = {CONTEST: "embedded", BITS: "rows.txt", NUMBERS: "rows.txt"}.get(data, data)
        if data in (BITS, NUMBERS):
            write_classes(Path(folder, source), data)
        elif "." in data:
            source = str(find_file(data))
        label = {"rows.txt": ["--label", "-1"], "splice.data": ["--label", "0"]}.get(
            Path(source).name, []
        )
        command = [*BNNSOLVE, *line.split(), "--data", source, *label, "--json"]
        started, pipe = time.perf_counter(), subprocess.PIPE
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | variables, stdout=pipe, stderr=pipe
        )
        if stop_after:
            time.sleep(stop_after)
            started = time.perf_counter()
            process.send_signal(signal.SIGINT)
        output, errors = process.communicate()
        seconds = time.perf_counter() - started
    if not output:
        return {"seconds": seconds, "refusal": errors.decode().splitlines()[-1]}
    record = json.loads(output)
    return {
        "seconds": seconds,
        "searched": record["search"]["history"][-1]["seconds"],
        "held_out": (record["held_out"] or {}).get("accuracy"),
    }


def overrun(store: Store) -> None:
    """Time every mode with a limit of one second, and from Ctrl-C to its end."""
    train("cpsat --time 2", BITS)  # This compiles whatever is missing.
    for mode in MODES[:1] if store.quick else MODES:
        for data in (CONTEST, BITS, NUMBERS):
            run = partial(train, f"{mode} --time 1", data)
            store.measure(run, part="overrun", mode=mode, data=data)
        run = partial(train, f"{mode} --time 600", "embedded10", stop_after=4)
        store.measure(run, part="interrupt", mode=mode)


def rounds(store: Store) -> None:
    """Time counted rounds of both kinds of network, in both builds."""
    for build, variables in (("native", {}), ("AVX2", AVX2)):
        for data in COUNTED[:1] if store.quick else COUNTED:
            for kind in ("binary", "sparse"):
                line = f"anneal --rounds {ROUNDS} --network {kind}"
                run = partial(train, line, data, None, **variables)
                store.measure(run, part="rounds", data=data, kind=kind, build=build)


def stopped(store: Store) -> None:
    """Compare a long run that is stopped early with a short one that finishes."""
    for seed in range(1 if store.quick else 3):
        for seconds, stop_after in ((2, None), (600, 3 if store.quick else STOPPED_AFTER)):
            line = f"cpsat --time {seconds} --holdout 0.2 --seed {seed}"
            run = partial(train, line, "embedded10", stop_after)
            store.measure(run, part="stopped", time=seconds, seed=seed)


def classes(store: Store) -> None:
    """Measure the accuracy on 1,000 classes, as the time grows."""
    for data in (BITS, NUMBERS):
        for seconds in CLASS_SECONDS[:1] if store.quick else CLASS_SECONDS:
            for seed in range(1 if store.quick else 2):
                run = partial(train, f"cpsat --time {seconds} --holdout 0.2 --seed {seed}", data)
                store.measure(run, part="classes", data=data, time=seconds, seed=seed)


PARTS = {"overrun": overrun, "classes": classes, "rounds": rounds, "stopped": stopped}


def overrun_rows(store: Store) -> Iterator[list[str]]:
    """Yield a line for each mode."""
    yield ["Command", CONTEST.capitalize(), BITS, NUMBERS, "After Ctrl-C"]
    for mode in MODES:
        runs = store.find(part="overrun", mode=mode) + store.find(part="interrupt", mode=mode)
        cells = ("refused" if "refusal" in run else f"{run['seconds']:.1f}" for run in runs)
        yield from [[f"`{mode}`", *cells]] if len(runs) == 4 else []


def class_rows(store: Store) -> Iterator[list[str]]:
    """Yield a line for each table."""
    yield ["Data", *(f"`--time {seconds}`" for seconds in CLASS_SECONDS)]
    for data in (BITS, NUMBERS):
        found = [store.find(part="classes", data=data, time=seconds) for seconds in CLASS_SECONDS]
        cells = (f"{mean(run['held_out'] for run in runs):.1f}" for runs in found)
        yield from [[data, *cells]] if all(found) else []


def round_rows(store: Store) -> Iterator[list[str]]:
    """Yield a line for each data set."""
    yield ["Data", "Binary", "Sparse", "Binary, built for AVX2", "Sparse, built for AVX2"]
    for data in COUNTED:
        runs = store.find(part="rounds", data=data)
        cells = (f"{run['searched'] / ROUNDS:.3f}" for run in runs)
        yield from [[data, *cells]] if len(runs) == 4 else []


def stopped_rows(store: Store) -> Iterator[list[str]]:
    """Yield a line for the short run, and one for the long."""
    yield ["Command", "Seeds", "Held out, %"]
    for seconds, ending in ((2, "finished"), (600, f"stopped after {STOPPED_AFTER} s")):
        if runs := store.find(part="stopped", time=seconds):
            accuracy = f"{mean(run['held_out'] for run in runs):.2f}"
            yield [f"`cpsat --time {seconds}`, {ending}", str(len(runs)), accuracy]


def sections(store: Store) -> list[Section]:
    """Return the tables of this topic."""
    return [
        Section(
            "Does a run end on time?",
            "Seconds of the whole process with `--time 1`, which adds start-up, reading, verifying "
            "and saving. The 1,000 classes have 10,000 rows of 60 bits or of 12 numbers. Ctrl-C "
            "comes after 4 s of a long run, on the embedded ten-class rows.",
            overrun_rows(store),
        ),
        Section(
            "Can it learn 1,000 classes?",
            "Held-out accuracy of `cpsat` on a fifth of those tables, in percent, over 2 seeds. "
            "Each row is a noisy copy of its class's prototype, so the nearest prototype is nearly "
            "always right. The defaults for many classes were set on other draws of such tables.",
            class_rows(store),
        ),
        Section(
            "How long is a round?",
            f"Seconds for one round of `anneal --rounds {ROUNDS}`. The manual says 0.05.",
            round_rows(store),
        ),
        Section(
            "What is left if I stop a long run?",
            "The embedded ten-class rows, with a fifth held out.",
            stopped_rows(store),
        ),
    ]
