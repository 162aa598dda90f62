"""What is measured. A case is a method with its options on a data set, over folds and seeds."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

from benchmarks.speed import SIZES
from bnnsolve.search.settings import PLAIN
from bnnsolve.solvers import CARDINALITY_ENCODINGS, MAXSAT_SOLVERS

TWO, MODULO, TEN = "two-class", "two-class modulo 5", "ten-class"


@dataclass(frozen=True)
class Case:
    title: str
    method: str
    data: str
    options: dict[str, Any] = field(default_factory=dict)
    folds: int = 5
    seeds: int = 1

    def key(self, fold: int, seed: int) -> str:
        return json.dumps([self.method, self.data, self.options, fold, seed], sort_keys=True)

    def quick(self) -> "Case":
        options = (
            self.options | {"time": min(1, self.options["time"])}
            if "time" in self.options
            else self.options
        )
        return replace(self, options=options, folds=1, seeds=1)


def search(title: str, data: str, time: float, folds: int = 5, **options: Any) -> Case:
    return Case(title, "bnnsolve", data, {"time": time, **options}, folds, 3 if time < 10 else 1)


def solvers(data: str, time: float, start: str) -> list[Case]:
    alone = " alone" if start == "random" else ""
    return [
        search(engine + alone, data, time, engine=engine, start=start)
        for engine in ("cpsat", "maxsat")
    ]


# The best of the searches that docs/benchmarks.md describes.
TUNED_PEER = {"rate": 0.03, "softness": 6, "noise": 0.08}
TWO_CLASS_PEERS = [
    {"steps": 250, "rate": 0.1, "softness": 6, "noise": 0.08},
    {"steps": 1000, "rate": 0.1, "softness": 4},
    {**TUNED_PEER, "steps": 1000},
    {**TUNED_PEER, "steps": 2000, "softness": 4},
    {**TUNED_PEER, "steps": 5000},
    {**TUNED_PEER, "steps": 3000, "spread": 0.5, "centring": 0.97},
]
TEN_CLASS_PEERS = [
    {"steps": 3000, "noise": 0.04},
    {"steps": 3000, "noise": 0.04, "batch": 1024},
    {"steps": 3000, "noise": 0.04, "spread": 0.5, "centring": 0.97},
]
# Without the wide start and the centring, the peer collapses on sparse inputs.
CENTRED_PEER = {"rate": 0.03, "spread": 0.5, "centring": 0.97}
TABLE_PEERS = [
    {**CENTRED_PEER, "steps": 3000, "noise": 0.1},
    {**CENTRED_PEER, "steps": 1000, "noise": 0.2, "temperature": 3},
]
# Each table's number of folds or draws, and the seconds for each.
TABLES = {
    "pendigits": (1, 60),
    "optdigits": (1, 60),
    "splice": (5, 60),
    "adult": (1, 60),
    "adult, 280 rows": (5, 10),
    "MNIST, 10 per class": (5, 10),
    "MNIST, 40 per class": (5, 10),
    "MNIST": (1, 60),
}
ABLATIONS = {
    "defaults": {},
    "no emphasis": {"emphasis": 0},
    "no emphasis, no blending": {"blend": 0},
    "no copies at all": {"noise": 0},
    "margin 0": {"margin": 0},
    "margin 0, no copies": {"margin": 0, "noise": 0},
}
STUDIES = {"pendigits": 1, "optdigits": 1, "splice": 1, "housing": 5, "mnist2class": 1}
VOTES, CONTEST = "house-votes-84.data", "mnist2_train.txt"
SOLVERS = {"cpsat": {"engine": "cpsat"}} | {
    name: {"engine": "maxsat", "solver": name} for name in (*MAXSAT_SOLVERS, "clasp")
}
BACK_ENDS = {name: SOLVERS[name] for name in ("cpsat", "rc2")}
# Small enough to prove, yet with rows that no network gets right.
PROVABLE = {
    "votes, 4 columns, 1 per class": (VOTES, {"keep": "3,4,5,11", "per_class": 1, "batch": 435}),
    "contest, 7 inputs, 3 per class": (
        CONTEST,
        {"keep": ",".join(map(str, range(30, 37))), "per_class": 3, "batch": 80},
    ),
}
SMALL_DATA = {
    "plain model": {"engine": "cpsat", **PLAIN},
    "max-margin": {"engine": "cpsat", "max_margin": True, **PLAIN},
    "defaults": {"engine": "cpsat"},
}
FORMATS = [
    *(["--cardinality", name] for name in CARDINALITY_ENCODINGS),
    *(["--old-header"], ["--format", "opb"], ["--format", "cpsat"]),
]
AT_EVERY_SIZE = [
    *(f"{engine} --time 1" for engine in ("anneal", "cpsat", "maxsat")),
    *("verify", "peer: loadtxt and a NumPy scorer", "predict"),
    *("BNNClassifier(time=1).fit", "BNNClassifier.predict"),
]
AT_SMALL_SIZES = [
    *("anneal --time 1 --restarts 2", "crossval --time 1", "study", "encode --batch 100"),
    *("decode", "export", "plot"),
]


def proofs(
    title: str, data: str, seeds: int, solvers: dict[str, Any], **options: Any
) -> list[Case]:
    return [Case(title, "proof", data, options | solver, 1, seeds) for solver in solvers.values()]


def timed(command: str, size: str, **options: Any) -> Case:
    title = f"{command}, the very first run" if options else command
    seeds = 1 if options or (command, size) == ("study", USUAL) else 3
    return Case(title, "speed", size, {"command": command, **options}, 1, seeds)


TINY, USUAL, *_ = SIZES

GROUPS: dict[str, list[Case]] = {
    "contest": [
        *(search("anneal", TWO, time) for time in (0.05, 0.1, 0.2, 0.5, 2)),
        *(Case("gradient peer", "peer", TWO, options, seeds=3) for options in TWO_CLASS_PEERS),
        search("cpsat", TWO, 60, engine="cpsat"),
        *solvers(TWO, 1, "anneal"),
        *solvers(TWO, 1, "random"),
        *solvers(TWO, 60, "random"),
        search("anneal", TWO, 10),
        search("maxsat", TWO, 10, engine="maxsat"),
        *(
            search("plain model", TWO, 60, engine="cpsat", batch=batch, **PLAIN)
            for batch in (100, 400)
        ),
    ],
    "modulo": [*solvers(MODULO, 30, "anneal"), *solvers(MODULO, 30, "random")],
    "ablation": [search(title, TWO, 2, **options) for title, options in ABLATIONS.items()],
    "second": [
        Case(engine, "one_more_second", TWO, {"engine": engine}, seeds=3)
        for engine in ("anneal", "cpsat")
    ],
    "processes": [
        Case(
            "bnnsolve anneal --time 0.1",
            "command",
            TWO,
            {"arguments": ["anneal", "--time", "0.1"]},
            seeds=3,
        ),
        Case(
            "gradient peer, 1,000 steps",
            "command",
            TWO,
            {"arguments": ["peer", json.dumps(TUNED_PEER | {"steps": 1000})]},
            seeds=3,
        ),
    ],
    "workers": [
        Case(
            engine,
            "bnnsolve",
            TWO,
            {"engine": engine, "time": 3, "workers": workers, "start": start},
            folds=3,
        )
        for engine, start in (("anneal", "anneal"), ("cpsat", "random"), ("maxsat", "random"))
        for workers in (1, 2)
    ],
    "rows": [
        Case(f"{times} times", "scaling", TWO, {"times": times}, folds=3) for times in (1, 10, 100)
    ],
    "ten": [
        search("cpsat", TEN, 60, engine="cpsat"),
        search("anneal", TEN, 0.5),
        *(Case("gradient peer", "peer", TEN, options, seeds=3) for options in TEN_CLASS_PEERS),
    ],
    "tables": [
        case
        for data, (folds, time) in TABLES.items()
        for case in (
            search("bnnsolve cpsat", data, time, folds, engine="cpsat"),
            *(Case("gradient peer", "peer", data, options, folds) for options in TABLE_PEERS),
            Case("logistic regression", "classic", data, {"model": "logistic"}, folds),
            Case("random forest", "classic", data, {"model": "forest"}, folds),
        )
    ],
    "epochs": [
        Case(library, "epoch", data, {"library": library}, folds=1, seeds=3)
        for data in ("pendigits", "optdigits", "splice", TWO)
        for library in ("bnnsolve", "scikit-learn")
    ],
    "study": [Case(data, "study", data, folds=folds) for data, folds in STUDIES.items()],
    "solvers": [
        Case(name, "bnnsolve", TWO, {"time": 5, **solver, **task})
        for task in ({"start": "random"}, {**PLAIN, "batch": 100})
        for name, solver in SOLVERS.items()
    ],
    "small-proofs": [
        *(
            case
            for title, (data, options) in PROVABLE.items()
            for case in proofs(title, data, 3, SOLVERS, time=10, **options)
        ),
        *(
            case
            for title, (data, options) in PROVABLE.items()
            for case in proofs(title, data, 3, BACK_ENDS, time=10, symmetry=False, **options)
        ),
        *(
            Case(
                "contest, 400 rows, 15 per class",
                "proof",
                CONTEST,
                {"engine": "cpsat", "time": 10, "symmetry": symmetry},
                1,
                3,
            )
            for symmetry in (True, False)
        ),
    ],
    "proofs": [
        *proofs(
            "votes, 50 rows, 3 per class", VOTES, 1, BACK_ENDS, time=300, per_class=3, batch=50
        ),
        *proofs(
            "votes, 100 rows, 3 per class", VOTES, 1, BACK_ENDS, time=300, per_class=3, batch=100
        ),
        *proofs(
            "votes, 1 per class",
            VOTES,
            1,
            BACK_ENDS,
            time=290,
            annealing=10,
            per_class=1,
            batch=435,
        ),
    ],
    "margins": [
        Case(title, "bnnsolve", f"{data}, {count} rows", {"time": 3, **options})
        for data in ("votes", TWO)
        for count in (50, 100)
        for title, options in SMALL_DATA.items()
    ],
    "formats": [Case(" ".join(a), "export", CONTEST, {"arguments": a}, 1) for a in FORMATS],
    "speed": [
        *(timed(command, size) for command in AT_EVERY_SIZE for size in SIZES),
        *(timed(command, size) for command in AT_SMALL_SIZES for size in (TINY, USUAL)),
        *(timed(f"{engine} --time 1", USUAL, first=True) for engine in ("anneal", "cpsat")),
        *(timed("download", USUAL), timed("--help", TINY)),
    ],
    "long": [
        Case(
            "cpsat --time 600",
            "command",
            TWO,
            {"arguments": ["cpsat", "--batch", "400", "--time", "600"]},
            folds=3,
        )
    ],
}
FULL_PASS = [name for name in GROUPS if name != "long"]
QUICK_PASS = ["contest", "ablation", "second", "rows", "ten", "epochs"]
