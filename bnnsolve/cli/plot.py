"""The command that draws a run."""

from pathlib import Path
from typing import Annotated

import typer

from bnnsolve.cli.options import BarePerClass, Header, LabelledData, option
from bnnsolve.cli.output import note, say


def plot(
    run: Annotated[
        Path, typer.Argument(metavar="RUN", help="A model, a run's folder, or the results folder.")
    ],
    output: Annotated[
        Path | None, option("FILE", "The PNG file to write. [default: beside the weights]")
    ] = None,
    data: LabelledData = None,
    header: Header = None,
    per_class: BarePerClass = None,
) -> None:
    """Draw a run's progress, vote margins and confusion matrix.

    \b
    Example:
      bnnsolve plot results
    """
    from bnnsolve.report.picture import Picture
    from bnnsolve.runs.store import open_model

    stored = open_model(run, per_class)
    picture = Picture.of(stored, data, header)
    output = output or stored.path.with_suffix(".png")
    picture.write(output)
    note(*picture.notes)
    say(f"wrote {output}")
