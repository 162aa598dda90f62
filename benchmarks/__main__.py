"""python -m benchmarks [--quick] [GROUP ...]: measure what is not measured yet, then report."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from filelock import FileLock

from benchmarks.methods import METHODS
from benchmarks.store import Store
from benchmarks.suite import FULL_PASS, GROUPS, QUICK_PASS, Case

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "results" / "benchmarks"
# Whatever else holds this lock, such as a second benchmark, takes turns with the measurements.
CORES = FileLock(Path(tempfile.gettempdir(), "bnnsolve-benchmark.lock"))


def measure(case: Case, store: Store) -> None:
    for fold in range(case.folds):
        for seed in range(case.seeds):
            if case.key(fold, seed) not in store.figures:
                with CORES:
                    figures = METHODS[case.method](case.data, fold, seed, **case.options)
                store.add(case.key(fold, seed), figures)
                time.sleep(0.02)  # lets a waiting process in, and idle threads stop spinning
    held_out = f"{store.mean(case, 'held_out'):.2f}% in " if "held_out" in store.of(case)[0] else ""
    print(
        f"{case.data}, {case.title} {case.options}: {held_out}{store.mean(case, 'seconds'):.4g} s",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--quick", action="store_true", help="one fold and short runs")
    parser.add_argument("--report", action="store_true", help="measure nothing")
    arguments = parser.parse_args()
    if unknown := set(arguments.groups) - set(GROUPS):
        parser.error(f"unknown group {unknown.pop()!r}")
    groups = {
        name: [c.quick() if arguments.quick else c for c in cases] for name, cases in GROUPS.items()
    }
    prefix = "quick-" if arguments.quick else ""
    store = Store(RESULTS / f"{prefix}measurements.jsonl")
    for name in (
        []
        if arguments.report
        else arguments.groups or (QUICK_PASS if arguments.quick else FULL_PASS)
    ):
        for case in groups[name]:
            try:
                measure(case, store)
            except FileNotFoundError as error:
                print(f"{case.data}, {case.title}: skipped, since {error}", file=sys.stderr)

    from benchmarks.report import write_report

    page = RESULTS / "quick-figures.md" if arguments.quick else ROOT / "docs" / "figures.md"
    write_report(groups, store, page, RESULTS / f"{prefix}accuracy.png")


if __name__ == "__main__":
    main()
