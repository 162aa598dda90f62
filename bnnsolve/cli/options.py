"""Options that several commands share, in groups."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from bnnsolve.errors import InputError
from bnnsolve.search.settings import PLAIN, Settings
from bnnsolve.solvers import MAXSAT_SOLVERS

if TYPE_CHECKING:
    from bnnsolve.encoding.fitting import Columns


def option(placeholder: str, text: str, **more: Any) -> Any:
    return Option(metavar=placeholder, help=text, **more)


Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Header = Annotated[
    bool | None, Option("--header/--no-header", help="Whether the first row names the columns.")
]
PerClass = Annotated[int | None, option("N", "Perceptrons per class. [default: 15]", min=1)]
Seed = Annotated[int, option("N", "Seed of every random choice.", min=0)]
Workers = Annotated[int | None, option("N", "Cores to use. [default: all]", min=1)]
Test = Annotated[str | None, option("FILE", "Rows to score once, at the end.")]
Solver = Annotated[
    str, option("NAME|COMMAND", f"{', '.join(MAXSAT_SOLVERS)}, or a MaxSAT program's command.")
]


@dataclass(frozen=True)
class DataOptions:
    data: Annotated[
        str | None,
        option(
            "FILE|NAME", "A table or a known set. [default: data/mnist2_train.txt, else the sample]"
        ),
    ] = None
    label: Annotated[
        str | None, option("COLUMN", "The column to predict, by name or number from 0.")
    ] = None
    drop: Annotated[list[str] | None, option("COLUMNS", "Leave these columns out.")] = None
    keep: Annotated[list[str] | None, option("COLUMNS", "Use these columns, and no others.")] = None
    header: Header = None

    @property
    def columns(self) -> "Columns":
        from bnnsolve.encoding.fitting import Columns

        return Columns(self.label, self.drop or (), self.keep or ())


@dataclass(frozen=True)
class SolverOptions:
    batch: Annotated[int, option("N", "The most constraints, or rows, in a subproblem.")] = (
        Settings.batch
    )
    free: Annotated[
        str | None, option("WEIGHTS|all", "Free weights in a subproblem. [default: adapts]")
    ] = None
    plain: Annotated[
        bool,
        Option("--plain", help="One model of the whole network, for the correct rows of a batch."),
    ] = False
    max_margin: Annotated[
        bool, Option("--max-margin", help="As --plain, then widen the margins of the signs.")
    ] = False
    symmetry: Annotated[
        bool | None, Option(help="Break a whole network's symmetries. [default: if it is small]")
    ] = None


@dataclass(frozen=True)
class SearchOptions:
    time: Annotated[float, option("SECONDS", "For the whole search, warm start included.")] = (
        Settings.time
    )
    rounds: Annotated[
        int | None, option("N", "Counted work in place of --time; repeats exactly.")
    ] = None
    seed: Seed = Settings.seed
    workers: Workers = None
    start: Annotated[
        str | None, option("anneal|random|FILE", "The first weights. [default: anneal]")
    ] = None
    margin: Annotated[int | None, option("VOTES", "Votes to spare; 0 counts correct rows.")] = None
    noise: Annotated[float | None, option("FRACTION", "Inputs redrawn in a copy of a row.")] = None
    blend: Annotated[
        float | None, option("FRACTION", "Inputs that a copy takes from near rows.")
    ] = None
    emphasis: Annotated[int, option("N", "Extra copies of rows near another class.")] = (
        Settings.emphasis
    )
    per_class: PerClass = None

    @property
    def start_file(self) -> Path | None:
        return None if self.start in (None, "anneal", "random") else Path(self.start or "")

    def settings(
        self, engine: str, solving: SolverOptions, solver: str = Settings.solver
    ) -> Settings:
        """What is spelled out wins over what --plain stands for."""
        free = solving.free
        if free not in (None, "all") and not str(free).isdecimal():
            raise InputError(f"--free takes a number of weights or 'all', not {free!r}")
        given = vars(self) | {"free": int(free) if free and free.isdecimal() else free}
        chosen: dict[str, Any] = dict(PLAIN) if solving.plain or solving.max_margin else {}
        chosen |= {name: value for name, value in given.items() if value is not None}
        if solving.symmetry and chosen.get("free") != "all":
            raise InputError("--symmetry is for a model of the whole network; add --plain")
        chosen |= {"symmetry": solving.symmetry, "max_margin": solving.max_margin}
        return Settings(engine=engine, batch=solving.batch, solver=solver, **chosen)


@dataclass(frozen=True)
class RunOptions:
    test: Test = None
    holdout: Annotated[
        float | None, option("FRACTION", "Hold out rows to score once, at the end.")
    ] = None
    out: Annotated[Path, option("DIR", "Where runs and best.txt are kept.")] = Path("results")
    json: Json = False


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter as options of their own."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        n: p.annotation for n, p in parameters.items() if is_dataclass(p.annotation)
    }
    flat = [
        member.replace(kind=member.KEYWORD_ONLY)
        for name, parameter in parameters.items()
        for member in (
            inspect.signature(groups[name]).parameters.values() if name in groups else [parameter]
        )
    ]

    @functools.wraps(command)
    def flattened(**given: Any) -> None:
        filled = {
            name: group(**{field: given.pop(field) for field in group.__dataclass_fields__})
            for name, group in groups.items()
        }
        command(**given, **filled)

    flattened.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    flattened.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return flattened
