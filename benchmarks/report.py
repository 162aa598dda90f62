"""The page of figures, and the plot of held-out accuracy against time."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks import tables
from benchmarks.store import Store
from benchmarks.suite import Case

SECTIONS = [
    ("Two classes", tables.accuracies, ["contest"]),
    ("Two classes, folds by row number modulo 5", tables.accuracies, ["modulo"]),
    ("Ten classes", tables.accuracies, ["ten"]),
    ("Ablation of the annealer's objective", tables.accuracies, ["ablation"]),
    ("What the solver stage did", tables.solver_stage, ["contest", "modulo", "ten", "tables"]),
    ("Neighbourhoods, in two-class runs of 60 s", tables.neighbourhoods, ["contest"]),
    ("A second of CP-SAT against a second of annealing", tables.second, ["second"]),
    ("The plain model", tables.plain, ["contest"]),
    ("The solvers, for 5 s from random weights", tables.solvers, ["solvers"]),
    ("Proofs on house-votes-84", tables.proofs, ["proofs"]),
    ("Proofs on small models, within 10 s", tables.proofs, ["small-proofs"]),
    ("Max-margin on small data", tables.accuracies, ["margins"]),
    ("The 400-row contest model as a file", tables.formats, ["formats"]),
    ("Every command, as a whole process", tables.speed, ["speed"]),
    ("Whole processes", tables.processes, ["processes", "long"]),
    ("Two workers against one", tables.workers, ["workers"]),
    ("More rows", tables.rows, ["rows"]),
    ("Tables", tables.accuracies, ["tables"]),
    ("The study: test accuracy, or normalised loss for housing", tables.studies, ["study"]),
    ("An epoch of backpropagation", tables.epochs, ["epochs"]),
]


def markdown(table: Iterable[list[str]]) -> str:
    header, *body = table
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *body))


def plot(cases: list[Case], store: Store) -> Figure:
    figure = Figure((8, 4.6), layout="constrained")
    axes, series, below = figure.add_subplot(), defaultdict(list), []
    for case in cases:
        series[case.title].append((store.mean(case, "seconds"), store.mean(case, "held_out")))
    for title, points in series.items():
        if max(percent for _, percent in points) < 96:
            below.append(f"{title}: {max(percent for _, percent in points):.1f}% at best")
            continue
        style = {"color": "black", "marker": "s"} if "peer" in title else {"marker": "o"}
        # A line through the settings that no quicker one beats; the others stand alone.
        frontier = [
            p for p in sorted(points) if not any(q[0] < p[0] and q[1] > p[1] for q in points)
        ]
        dashes = ":" if "alone" in title else "-"
        (line,) = axes.plot(*zip(*frontier, strict=True), label=title, linestyle=dashes, **style)
        axes.plot(*zip(*points, strict=True), line.get_marker(), color=line.get_color())
    axes.set(
        xscale="log",
        xlabel="training time, seconds",
        ylabel="held-out accuracy, %",
        ylim=(96.5, 98.3),
    )
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_title("mnist2class: means over 5 folds, on 2 cores", loc="left")
    axes.grid(alpha=0.3)
    axes.legend(
        loc="lower right",
        title="\n".join(f"off the scale, {text}" for text in below),
        title_fontsize=8,
    )
    return figure


def write_report(groups: dict[str, list[Case]], store: Store, page: Path, picture: Path) -> None:
    measured = {name: [case for case in cases if store.of(case)] for name, cases in groups.items()}
    text = (
        "# Benchmark figures\n\nWritten by `python -m benchmarks` from the measurements in "
        "`results/benchmarks/`.\n[The method](benchmarks.md) says how to read them.\n"
    )
    for title, table, names in SECTIONS:
        if cases := [case for name in names for case in measured[name]]:
            text += f"\n## {title}\n\n{markdown(table(cases, store))}"
    page.write_text(text, encoding="utf-8")
    if measured["contest"]:
        plot(measured["contest"], store).savefig(picture, dpi=120)
    print(f"wrote {page}")
