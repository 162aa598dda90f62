"""Options that several commands share. Each dataclass here is a group of them."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from bnnsolve.errors import InputError
from bnnsolve.search.settings import PLAIN, Settings
from bnnsolve.solvers import MAXSAT_SOLVERS
from bnnsolve.training.spread import MOST_RESTARTS, Spread

if TYPE_CHECKING:
    from bnnsolve.encoding.fitting import Columns

# The headings of `--help`, in their order. An option with no heading is a common one.
COMMON, COLUMNS, IMAGES = "Options", "Columns and classes", "Images"
NETWORK, SOLVER, SEARCH, CORES = "The network", "The solver", "The search", "Cores and clusters"
HEADINGS = COMMON, COLUMNS, IMAGES, NETWORK, SOLVER, SEARCH, CORES


def option(placeholder: str, text: str, heading: str = COMMON, **more: Any) -> Any:
    """Declare an option that takes a value."""
    return Option(metavar=placeholder, help=text, rich_help_panel=heading, **more)


def derived(placeholder: str, text: str) -> Any:
    """Declare an option of the objective, whose default follows from the data."""
    return option(placeholder, f"{text} [default: from the data]", SEARCH)


def switch(flags: str, text: str, heading: str = COMMON) -> Any:
    """Declare an option that takes none."""
    return Option(flags, help=text, rich_help_panel=heading, show_default=False)


ModelPath = Annotated[
    Path,
    Argument(metavar="MODEL", help="Weights such as results/best.txt, a run's folder, or a model."),
]
Json = Annotated[bool, switch("--json", "Print the result as JSON.")]
Header = Annotated[
    bool | None,
    switch("--header/--no-header", "Whether the first row names the columns.", COLUMNS),
]
PerClass = Annotated[
    int | None,
    option(
        "N", "Perceptrons for each class. [default: chosen; 15 for the contest]", NETWORK, min=1
    ),
]
BarePerClass = Annotated[
    int | None,
    option("N", "Perceptrons a class, of weights with no record. [default: 15]", NETWORK, min=1),
]
LabelledData = Annotated[
    str | None, option("FILE|NAME", "Labelled rows. [default: those that it was trained on]")
]
Types = Annotated[
    list[str] | None, option("COLUMN=TYPE", "Set a column's type, such as zip=category.", COLUMNS)
]
Seed = Annotated[int, option("N", "Seed of every random choice.", SEARCH, min=0)]
Workers = Annotated[int | None, option("N", "Cores to use. [default: all]", CORES, min=1)]
Test = Annotated[str | None, option("FILE", "Rows to score once, at the end.")]
Scheduler = Annotated[
    str | None, option("ADDRESS", "Run on this Dask scheduler's workers. [default: here]", CORES)
]
Solver = Annotated[
    str, option("NAME|COMMAND", f"{', '.join(MAXSAT_SOLVERS)}, or a MaxSAT program's command.")
]


@dataclass(frozen=True)
class DataOptions:
    """The rows, and which of their columns are the inputs and the label."""

    data: Annotated[
        str | None, option("FILE|NAME", "A table, images or a known set. [default: the contest's]")
    ] = None
    label: Annotated[
        str | None,
        option("COLUMN", "What to predict, by name or number from 0. [default: the last]"),
    ] = None
    drop: Annotated[list[str] | None, option("COLUMNS", "Leave these columns out.", COLUMNS)] = None
    keep: Annotated[list[str] | None, option("COLUMNS", "Use only these columns.", COLUMNS)] = None
    type: Types = None
    header: Header = None
    one_vs_rest: Annotated[
        str | None, option("LABEL", "Tell this label from all the others.", COLUMNS)
    ] = None
    pixel_groups: Annotated[
        str | None, option("N|contest", "Give each group of pixels one bit.", IMAGES)
    ] = None
    bias: Annotated[
        bool | None,
        switch("--bias/--no-bias", "Add a bias. [default: on; off for the contest]", NETWORK),
    ] = None

    @property
    def columns(self) -> "Columns":
        """Return the choices as the encoder takes them."""
        from bnnsolve.encoding.fitting import Columns

        return Columns(
            self.label,
            self.drop or (),
            self.keep or (),
            types=column_types(self.type),
            bias=self.bias,
            one_vs_rest=self.one_vs_rest,
            pixel_groups=_number_or("contest", "--pixel-groups", self.pixel_groups),
        )


@dataclass(frozen=True)
class SolverOptions:
    """What the exact solver is given."""

    batch: Annotated[int, option("N", "The most constraints, or rows, in one model.", SOLVER)] = (
        Settings.batch
    )
    free: Annotated[
        str | None, option("WEIGHTS|all", "Free weights in one model. [default: adapts]", SOLVER)
    ] = None
    plain: Annotated[
        bool, switch("--plain", "Solve the textbook model: all the weights, one batch.", SOLVER)
    ] = False
    max_margin: Annotated[
        bool, switch("--max-margin", "As --plain, then widen the margins of the signs.", SOLVER)
    ] = False
    symmetry: Annotated[
        bool | None,
        switch("--symmetry/--no-symmetry", "Break symmetries. [default: if small]", SOLVER),
    ] = None


@dataclass(frozen=True)
class SearchOptions:
    """The network, the objective and the budget."""

    time: Annotated[
        float | None, option("SECONDS", "How long to train. [default: 60; crossval: 5 a fold]")
    ] = None
    max_bytes: Annotated[int | None, option("N", "The largest model to allow, as C tables.")] = None
    class_weight: Annotated[
        str | None,
        option(
            "balanced|none",
            "With balanced, every class counts the same. [default: none; balanced for the "
            "contest's embedded two classes]",
            COLUMNS,
        ),
    ] = None
    warp: Annotated[
        float | None, option("STRENGTH", "Train on warped images; 0 is off. [default: on]", IMAGES)
    ] = None
    network: Annotated[
        str, option("auto|binary|sparse", "Weights of -1 and +1, or also of 0.", NETWORK)
    ] = Settings.network
    per_class: PerClass = None
    rounds: Annotated[
        int | None, option("N", "Counted work in place of the clock; repeats exactly.", SEARCH)
    ] = None
    seed: Seed = Settings.seed
    start: Annotated[
        str | None, option("anneal|random|MODEL", "The first weights. [default: anneal]", SEARCH)
    ] = None
    margin: Annotated[int | None, derived("VOTES", "Votes to spare; 0 counts correct rows.")] = None
    noise: Annotated[
        float | None, derived("FRACTION", "Inputs to redraw in altered copies of rows.")
    ] = None
    blend: Annotated[
        float | None, derived("FRACTION", "Inputs that a copy takes from near rows.")
    ] = None
    emphasis: Annotated[int | None, derived("N", "Extra copies of rows near another class.")] = None
    jitter: Annotated[float | None, derived("FRACTION", "How far a copy's numbers move.")] = None
    price: Annotated[
        float | None, derived("VOTES", "The cost of a sparse network's non-zero weight.")
    ] = None
    workers: Workers = None

    @property
    def start_file(self) -> Path | None:
        """Return the model that `--start` names, if it names one."""
        return None if self.start in (None, "anneal", "random") else Path(self.start or "")

    def settings(
        self, engine: str, solving: SolverOptions, solver: str, class_weight: str | None
    ) -> Settings:
        """Join the options. What is spelled out wins over what --plain or the data stand for."""
        given = vars(self) | {"free": _number_or("all", "--free", solving.free)}
        chosen: dict[str, Any] = dict(PLAIN) if solving.plain or solving.max_margin else {}
        chosen |= {name: value for name, value in given.items() if value is not None}
        if solving.symmetry and chosen.get("free") != "all":
            raise InputError("--symmetry is for a model of the whole network; add --plain")
        if chosen.setdefault("class_weight", class_weight) == "none":
            del chosen["class_weight"]
        chosen |= {"symmetry": solving.symmetry, "max_margin": solving.max_margin}
        return Settings(engine=engine, batch=solving.batch, solver=solver, **chosen)


@dataclass(frozen=True)
class SpreadOptions:
    """Where folds and restarts run."""

    task_workers: Annotated[
        int, option("N", "Cores for each fold or restart.", CORES, min=1, max=1024)
    ] = 1
    scheduler: Scheduler = None

    @property
    def spread(self) -> Spread:
        """Return the options as training takes them."""
        return Spread(**vars(self))


@dataclass(frozen=True)
class RestartOptions(SpreadOptions):
    """How many searches a training command makes."""

    restarts: Annotated[
        int,
        option("N", "Searches, of which the most robust wins.", SEARCH, min=1, max=MOST_RESTARTS),
    ] = 1


@dataclass(frozen=True)
class RunOptions:
    """What a run holds out, and where its results go."""

    holdout: Annotated[
        float | None, option("FRACTION", "Hold out rows to score once, at the end.")
    ] = None
    test: Test = None
    out: Annotated[Path, option("DIR", "Where runs and best.txt are kept.")] = Path("results")
    json: Json = False


def column_types(entries: list[str] | None) -> dict[str, str]:
    """Return the type of each column that `--type` names."""
    pairs = [entry.rpartition("=") for entry in entries or ()]
    if faulty := [kind for name, _, kind in pairs if not name]:
        raise InputError(f"--type takes COLUMN=TYPE, such as zip=category, not {faulty[0]!r}")
    return {name: kind for name, _, kind in pairs}


def _number_or(word: str, flag: str, value: str | None) -> Any:
    if value in (None, word):
        return value
    if not str(value).isdecimal():
        raise InputError(f"{flag} takes a number or {word!r}, not {value!r}")
    return int(str(value))
