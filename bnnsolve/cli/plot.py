"""The command that draws a run."""

from pathlib import Path
from typing import Annotated

import typer

from bnnsolve.cli.options import Header, PerClass, option
from bnnsolve.cli.output import note, say


def plot(
    run: Annotated[
        Path,
        typer.Argument(
            metavar="RUN", help="A run's folder, weights, their record, or the results folder."
        ),
    ],
    output: Annotated[
        Path | None, option("FILE", "The PNG file to write. [default: beside the weights]")
    ] = None,
    data: Annotated[
        str | None, option("FILE|NAME", "Labelled rows. [default: as in the record]")
    ] = None,
    header: Header = None,
    per_class: PerClass = None,
) -> None:
    """Draw a run's progress, vote margins and confusion matrix."""
    from bnnsolve.report.picture import Picture
    from bnnsolve.runs.best import find_weights
    from bnnsolve.runs.store import Stored

    weights = find_weights(run)
    picture = Picture.of(Stored.open(weights), data, header, per_class)
    output = output or weights.with_suffix(".png")
    picture.write(output)
    note(*picture.notes)
    say(f"wrote {output}")
