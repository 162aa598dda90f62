"""The figures as Markdown tables, and the plot of held-out accuracy against time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import mean, stdev

from matplotlib.figure import Figure

from benchmarks.store import Store
from benchmarks.suite import Case

Rows = Iterator[list[str]]


def options_of(case: Case) -> str:
    shown = case.options if case.method == "peer" else {"batch": case.options.get("batch")}
    return ", ".join(f"{name} {value}" for name, value in shown.items() if value)


def held_out(case: Case, store: Store) -> str:
    percents = [figures["held_out"] for figures in store.of(case)]
    return f"{mean(percents):.2f}" + (f" ± {stdev(percents):.2f}" if len(percents) > 1 else "")


def optional(case: Case, store: Store, name: str, pattern: str = ".2f") -> str:
    return format(store.mean(case, name), pattern) if store.of(case)[0].get(name) else ""


def accuracies(cases: list[Case], store: Store) -> Rows:
    yield ["Data", "Method", "Runs", "Seconds", "Held-out %", "Training %", "Robust %"]
    for case in cases:
        title = ": ".join(filter(None, [case.title, options_of(case)]))
        yield [
            *(case.data, title, str(len(store.of(case))), f"{store.mean(case, 'seconds'):.3g}"),
            *(
                held_out(case, store),
                optional(case, store, "training"),
                optional(case, store, "robust"),
            ),
        ]


def solver_stage(cases: list[Case], store: Store) -> Rows:
    yield [
        "Data",
        "Method",
        "Seconds",
        "Subproblems",
        "Proved",
        "Improving",
        "In the solver",
        "Objective",
        "Held-out points",
    ]
    for case in cases:
        runs = store.of(case)
        kinds = [kind for run in runs for kind in run.get("neighbourhoods", ())]
        if not kinds or case.options["time"] < 10:
            continue
        total = {name: sum(kind[name] for kind in kinds) for name in kinds[0] if name != "name"}
        solving = total["solving_seconds"] / (total["solving_seconds"] + total["building_seconds"])
        change = mean(run["objectives"][-1] / run["objectives"][-2] - 1 for run in runs)
        added = runs[0]["warm_held_out"] and mean(
            run["held_out"] - run["warm_held_out"] for run in runs
        )
        yield [
            *(
                case.data,
                case.title,
                str(case.options["time"]),
                f"{total['tried'] / len(runs):.0f}",
            ),
            *(f"{total['optimal'] / total['tried']:.0%}", f"{total['improving'] / len(runs):.0f}"),
            *(f"{solving:.0%}", f"{change:+.2%}", "" if added is None else f"{added:+.2f}"),
        ]


def neighbourhoods(cases: list[Case], store: Store) -> Rows:
    yield ["Method", "Neighbourhood", "Share of time", "Final size", "Objective gained per second"]
    for case in (case for case in cases if case.options.get("time") == 60):
        kinds = defaultdict(list)
        for kind in (kind for run in store.of(case) for kind in run["neighbourhoods"]):
            kinds[kind["name"]].append(kind)
        seconds = {
            n: sum(k["building_seconds"] + k["solving_seconds"] for k in kinds[n]) for n in kinds
        }
        for name, entries in kinds.items():
            yield [
                *(case.title, name, f"{seconds[name] / sum(seconds.values()):.0%}"),
                f"{mean(kind['size'] for kind in entries):.1f}",
                f"{sum(kind['gain'] for kind in entries) / seconds[name]:.0f}",
            ]


def plain(cases: list[Case], store: Store) -> Rows:
    yield ["Batch", "Runs", "Proved optimal", "Slowest, seconds"]
    for case in (case for case in cases if case.options.get("free") == "all"):
        runs = store.of(case)
        proved = sum(run["batch"]["status"] == "optimal" for run in runs)
        yield [
            str(case.options["batch"]),
            str(len(runs)),
            str(proved),
            f"{max(r['seconds'] for r in runs):.2f}",
        ]


def second(cases: list[Case], store: Store) -> Rows:
    yield ["One more second of", "Objective", "Held-out % before", "Held-out % after"]
    for case in cases:
        change = store.mean(case, "objective_change")
        yield [
            case.title,
            f"{change:+.2f}%",
            optional(case, store, "warm_held_out"),
            held_out(case, store),
        ]


def processes(cases: list[Case], store: Store) -> Rows:
    yield ["Process", "Runs", "Seconds", "Peak MB", "Held-out %", "First seed, by fold"]
    for case in cases:
        runs = store.of(case)
        yield [
            *(case.title, str(len(runs)), f"{store.mean(case, 'seconds'):.2f}"),
            *(f"{max(run['megabytes'] for run in runs):.0f}", held_out(case, store)),
            ", ".join(f"{run['held_out']:.2f}" for run in runs[:: case.seeds]),
        ]


def workers(cases: list[Case], store: Store) -> Rows:
    def throughput(case: Case) -> float:
        return mean(
            (run["rows_swept"] or sum(kind["tried"] for kind in run["neighbourhoods"]))
            / run["seconds"]
            for run in store.of(case)
        )

    yield ["Engine", "Per second", "1 worker", "2 workers", "Ratio"]
    for one, two in zip(cases[::2], cases[1::2], strict=False):
        unit = "rows swept" if one.title == "anneal" else "subproblems"
        yield [
            one.title,
            unit,
            f"{throughput(one):,.0f}",
            f"{throughput(two):,.0f}",
            f"{throughput(two) / throughput(one):.2f}",
        ]


def rows(cases: list[Case], store: Store) -> Rows:
    yield ["Rows", "Milliseconds per pass", "Ratio to the line above", "Peak MB of arrays", "Ratio"]
    for before, case in zip([cases[0], *cases], cases, strict=False):
        seconds, size = (store.mean(case, name) for name in ("seconds", "megabytes"))
        yield [
            *(
                case.title,
                f"{1000 * seconds:.2f}",
                f"{seconds / store.mean(before, 'seconds'):.1f}",
            ),
            *(f"{size:.1f}", f"{size / store.mean(before, 'megabytes'):.1f}"),
        ]


def epochs(cases: list[Case], store: Store) -> Rows:
    yield ["Data", "bnnsolve, ms", "scikit-learn, ms", "Ratio"]
    for pair in zip(cases[::2], cases[1::2], strict=False):
        ours, theirs = (1000 * store.mean(case, "seconds") for case in pair)
        yield [pair[0].data, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}"]


def studies(cases: list[Case], store: Store) -> Rows:
    names = [
        "unregularised",
        "early_stopping",
        "weight_decay",
        "weight_elimination",
        "binary",
        "linear",
        "knn",
    ]
    yield [
        "Data",
        "Seconds",
        "Peak MB",
        "Chosen by validation",
        *(name.replace("_", " ") for name in names),
    ]
    for case in cases:
        runs = store.of(case)
        models = [run["models"] | {"chosen": run["models"][run["chosen"]]} for run in runs]

        def figure(name: str, models: list[dict] = models) -> str:
            if name not in models[0]:
                return ""
            if "binary" in models[0]:
                return f"{100 - 100 * mean(each[name]['test_error'] for each in models):.2f}%"
            return f"{mean(each[name]['normalised_loss'] for each in models):.3f}"

        yield [
            *(
                case.data,
                f"{store.mean(case, 'seconds'):.0f}",
                f"{max(run['megabytes'] for run in runs):.0f}",
            ),
            *map(figure, ["chosen", *names]),
        ]


SECTIONS = [
    ("Two classes", accuracies, ["contest"]),
    ("Two classes, folds by row number modulo 5", accuracies, ["modulo"]),
    ("Ten classes", accuracies, ["ten"]),
    ("Ablation of the annealer's objective", accuracies, ["ablation"]),
    ("What the solver stage did", solver_stage, ["contest", "modulo", "ten", "tables"]),
    ("Neighbourhoods, in two-class runs of 60 s", neighbourhoods, ["contest"]),
    ("A second of CP-SAT against a second of annealing", second, ["second"]),
    ("The plain model", plain, ["contest"]),
    ("Whole processes", processes, ["processes", "long"]),
    ("Two workers against one", workers, ["workers"]),
    ("More rows", rows, ["rows"]),
    ("Tables", accuracies, ["tables"]),
    ("The study: test accuracy, or normalised loss for housing", studies, ["study"]),
    ("An epoch of backpropagation", epochs, ["epochs"]),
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
