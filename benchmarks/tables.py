"""Each function turns some measured cases into the rows of a table, the header first."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import mean, median, stdev

from benchmarks.speed import SIZES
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


def solvers(cases: list[Case], store: Store) -> Rows:
    yield [
        "Solver",
        "Loop: objective",
        "Subproblems",
        "Held-out %",
        "Plain: correct of 100",
        "Proved",
    ]
    half = len(cases) // 2
    for loop, whole in zip(cases[:half], cases[half:], strict=False):
        runs, batches = store.of(loop), [run["batch"] for run in store.of(whole)]
        found = [batch["objective"] for batch in batches if batch["objective"] is not None]
        lacking = f"no model in {len(batches) - len(found)}" * (len(found) < len(batches))
        yield [
            loop.title,
            f"{mean(run['objectives'][-1] for run in runs):,.0f}",
            f"{mean(sum(kind['tried'] for kind in run['neighbourhoods']) for run in runs):.0f}",
            held_out(loop, store),
            "; ".join(filter(None, [f"{mean(found):.1f}" if found else "", lacking])),
            f"{sum(batch['gap'] == 0 for batch in batches)} of {len(batches)}",
        ]


def proofs(cases: list[Case], store: Store) -> Rows:
    yield ["Model", "Solver", "Symmetries", "Rows", "Correct", "Bound", "Proved", "Seconds"]
    for case in sorted(cases, key=lambda case: case.title):
        batches = [run["batch"] for run in store.of(case)]
        yield [
            *(case.title, case.options.get("solver", "cpsat")),
            *("broken" if case.options.get("symmetry", True) else "kept", str(batches[0]["rows"])),
            ", ".join(str(batch["bound"] - batch["gap"]) for batch in batches),
            ", ".join(str(batch["bound"]) for batch in batches),
            f"{sum(batch['gap'] == 0 for batch in batches)} of {len(batches)}",
            f"{store.mean(case, 'seconds'):.2f}",
        ]


def formats(cases: list[Case], store: Store) -> Rows:
    yield ["Option of `encode`", "Seconds", "Peak MB", "File MB"]
    for case in cases:
        (run,) = store.of(case)
        sizes = (f"{run[name]:.0f}" for name in ("megabytes", "file_megabytes"))
        yield [f"`{case.title}`", f"{run['seconds']:.1f}", *sizes]


def speed(cases: list[Case], store: Store) -> Rows:
    yield ["Rows × inputs", *SIZES]
    cells = {
        (case.title, case.data): f"{median(run['seconds'] for run in store.of(case)):.2f} s, "
        f"{max(run['megabytes'] for run in store.of(case)):.0f} MB"
        for case in cases
    }
    for title in dict.fromkeys(case.title for case in cases):
        yield [title, *(cells.get((title, size), "") for size in SIZES)]
