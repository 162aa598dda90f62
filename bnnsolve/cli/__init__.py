"""The command line: options and printing only. Heavy libraries load inside the commands."""

import sys
from typing import Annotated

import typer

from bnnsolve import __version__
from bnnsolve.cli import analysis, crossval, download, exchange, models, plot, study, train
from bnnsolve.cli.groups import GroupedCommand, with_option_groups
from bnnsolve.cli.output import with_flags
from bnnsolve.errors import InputError, VerificationError
from bnnsolve.printing import printable

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": 100},
)

for command in (
    *(train.cpsat, train.maxsat, train.anneal, crossval.crossval),
    *(models.verify, models.predict, models.export),
    *(analysis.certify, analysis.explain, plot.plot),
    *(download.download, exchange.encode, exchange.decode, study.study),
):
    app.command(cls=GroupedCommand)(with_option_groups(command))


@app.callback(invoke_without_command=True)
def bnnsolve(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Train tiny binary and sparse neural networks by annealing, CP-SAT and MaxSAT.

    \b
    Start with cpsat:
      bnnsolve cpsat --time 30
      bnnsolve cpsat --data customers.csv --label plan --holdout 0.2 --time 10
    """
    if version or context.invoked_subcommand is None:
        print(f"bnnsolve {__version__}" if version else context.get_help())
        raise typer.Exit


def run(arguments: list[str]) -> int:
    """Run one command and return its exit status. A failure is one line on standard error."""
    try:
        status = app(arguments, prog_name="bnnsolve", standalone_mode=False, obj=arguments)
    except typer.TyperException as error:
        message, status = error.format_message(), 2
    except (InputError, VerificationError) as error:
        message, status = with_flags(str(error)), 1
    except MemoryError:
        message, status = "out of memory; use fewer rows or columns, or lower --per-class", 1
    except OSError as error:
        message, status = f"{error.filename}: {error.strerror}" if error.filename else str(error), 1
    else:
        return int(status or 0)
    print("error:", printable(" ".join(message.splitlines())), file=sys.stderr)
    return int(status)
