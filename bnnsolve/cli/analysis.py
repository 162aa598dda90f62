"""The commands that prove things about a trained network: `certify` and `explain`."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from bnnsolve.analysis.effort import SOLVERS, Effort
from bnnsolve.cli.interruption import Interruption
from bnnsolve.cli.models import open_with_notes
from bnnsolve.cli.options import (
    SOLVER,
    BarePerClass,
    Header,
    Json,
    ModelPath,
    Types,
    Workers,
    column_types,
    option,
)
from bnnsolve.cli.output import note, say
from bnnsolve.cli.progress import progress
from bnnsolve.errors import InputError

if TYPE_CHECKING:
    from bnnsolve.runs.store import StoredModel
    from bnnsolve.tables.sources import Source
    from bnnsolve.tables.table import Table

Result = TypeVar("Result")

Rows = Annotated[
    list[str] | None,
    option("N|A-B|all", "Data rows, numbered from 1; a header does not count."),
]


@dataclass(frozen=True)
class RowOptions:
    """These options say where the rows are, and how to read them."""

    data: Annotated[
        str | None, option("FILE|NAME", "Rows; labels are optional. [default: its training rows]")
    ] = None
    header: Header = None
    type: Types = None

    def source(self, stored: "StoredModel") -> "Source":
        """Open the given file, or else the model's training rows."""
        from bnnsolve.tables.sources import Source

        return stored.training_source() if self.data is None else Source.open(self.data)

    def read(self, stored: "StoredModel", source: "Source") -> "Table":
        """Read the rows, and say how they are unlike the training rows."""
        table = stored.read(source, self.header).typed(column_types(self.type))
        note(*stored.model.encoder.notes(table))
        return table


@dataclass(frozen=True)
class ProofOptions:
    """These options say what may change, and who makes the proofs."""

    columns: Annotated[
        list[str] | None, option("COLUMNS", "Only these columns may change. [default: all]")
    ] = None
    solver: Annotated[
        str,
        option(
            "|".join(SOLVERS), "What bounds leave open goes to it; auto searches first.", SOLVER
        ),
    ] = Effort.solver
    time: Annotated[float, option("SECONDS", "For each row.", SOLVER)] = Effort.time
    workers: Workers = None

    def run(
        self, analysis: Callable[..., Result], rows: list[str] | None, table: "Table"
    ) -> tuple[Result, int]:
        """Return the result and the exit status. After Ctrl-C, it has the rows that are done."""
        effort = Effort(self.solver, self.time, self.workers)
        numbers = _row_numbers(rows, len(table)) if rows else None
        with Interruption().listening() as interruption, progress() as listener:
            result = analysis(
                table,
                columns=self.columns or (),
                rows=numbers,
                effort=effort,
                listener=interruption.watching(listener),
                stop=interruption.stop,
            )
        return result, interruption.exit_status


def certify(
    model: ModelPath,
    rows: RowOptions,
    proofs: ProofOptions,
    flips: Annotated[
        int | None, option("R", "Ask only whether R changes suffice. [default: find the fewest]")
    ] = None,
    row: Rows = None,
    output: Annotated[
        Path | None, option("FILE", "Also write the JSON here, which plot can draw.")
    ] = None,
    per_class: BarePerClass = None,
    as_json: Json = False,
) -> None:
    """Prove the fewest changes that alter each row's class.

    \b
    Example:
      bnnsolve certify results --data new.csv --flips 2
    """
    from bnnsolve.analysis import text
    from bnnsolve.analysis.certify import certify as certify_rows
    from bnnsolve.files import refuse_to_overwrite, write_atomically

    stored = open_with_notes(model, per_class)
    source = rows.source(stored)
    if output:
        refuse_to_overwrite(output, source.path, *stored.files)
        _check_output(output)
    table = rows.read(stored, source)
    result, status = proofs.run(partial(certify_rows, stored.model, flips=flips), row, table)
    try:
        if output:
            if result.interrupted and output.exists():
                # Some of the rows must not take the place of all of them.
                _check_output(output := output.with_suffix(".partial.json"))
            write_atomically(output, _json(result) + "\n")
    finally:
        # The proofs may have taken hours, so a full disk does not keep them from the screen.
        if as_json:
            print(_json(result))
        else:
            say(*text.summary(result))
    if output:
        say(f"wrote {output}", aside=as_json)
    if result.rows and result.rows[0].correct is None:
        note("there is no certified accuracy, since not every row has one of the network's labels")
    elif stored.trained_on(source):
        note(f"the weights were trained on {source.title}, so these are no held-out figures")
    raise typer.Exit(status)


def explain(
    model: ModelPath,
    rows: RowOptions,
    proofs: ProofOptions,
    row: Rows = None,
    per_class: BarePerClass = None,
    as_json: Json = False,
) -> None:
    """Say why a row has its class, or what the network has learned.

    Without --row, it prints the rules and ranks the columns.

    \b
    Example:
      bnnsolve explain results --data new.csv --row 3
    """
    stored = open_with_notes(model, per_class)
    if not row:
        if proofs != ProofOptions(workers=proofs.workers):
            raise InputError("--columns, --solver and --time are for explaining rows; add --row")
        _print_overview(stored, rows, as_json)
        return
    from bnnsolve.analysis import text
    from bnnsolve.analysis.explain import explain as explain_rows

    table = rows.read(stored, rows.source(stored))
    explanations, status = proofs.run(partial(explain_rows, stored.model), row, table)
    if as_json:
        print(_json({"rows": explanations, "interrupted": bool(status)}))
    else:
        say(*[line for each in explanations for line in ("", *text.reasons(each))][1:])
    raise typer.Exit(status)


def _print_overview(stored: "StoredModel", rows: RowOptions, as_json: bool) -> None:
    from bnnsolve.analysis import text
    from bnnsolve.analysis.overview import overview

    try:
        source = rows.source(stored)
    except InputError as error:
        if rows.data is not None or stored.model.network.architecture.kind == "binary":
            raise
        note(f"the columns are not ranked, since {error}")
        source = None
    result = overview(stored.model, rows.read(stored, source) if source else None)
    if as_json:
        print(_json(result))
    else:
        say(*text.outline(result))


def _check_output(output: Path) -> None:
    """Refuse at once what would fail after the work, or would replace some other file."""
    from bnnsolve.analysis.results import read_certificates

    if not output.parent.is_dir():
        raise InputError(f"{output}: there is no folder {output.parent}")
    if output.exists() and not read_certificates(output):
        raise InputError(f"{output} exists and holds no certificates; choose another --output")


def _row_numbers(choices: list[str], count: int) -> list[int]:
    """Return the chosen rows in the file's order. Whether they exist is checked later."""
    numbers: set[int] = set()
    for choice in ",".join(choices).replace(" ", "").replace("all", f"1-{count}").split(","):
        found = re.fullmatch(r"(-?\d{1,18})(?:-(\d{1,18}))?", choice)
        if not found or int(found[1]) > int(found[2] or found[1]):
            raise InputError(f"--row takes a number, a range such as 1-100, or all; not {choice!r}")
        first, last = int(found[1]), int(found[2] or found[1])
        numbers |= {first, *range(max(first, 1), min(last, count)), last}
    return sorted(numbers)


def _json(result: object) -> str:
    """Return JSON in ASCII, which cannot steer a terminal."""
    import msgspec

    return json.dumps(msgspec.to_builtins(result))
