"""This command draws a run, or a set of certificates."""

from pathlib import Path
from typing import Annotated

import typer

from bnnsolve.cli.options import BarePerClass, Header, LabelledData, option
from bnnsolve.cli.output import note, say


def plot(
    run: Annotated[
        Path,
        typer.Argument(
            metavar="RUN", help="A model, a run's folder, the results folder, or certificates."
        ),
    ],
    output: Annotated[
        Path | None, option("FILE", "The PNG file to write. [default: beside the weights]")
    ] = None,
    data: LabelledData = None,
    header: Header = None,
    per_class: BarePerClass = None,
) -> None:
    """Draw a run's progress, vote margins and confusion matrix.

    Given the file that certify wrote with --output, it draws the certificates.

    \b
    Example:
      bnnsolve plot results
    """
    from bnnsolve.analysis.picture import certificates_png
    from bnnsolve.analysis.results import read_certificates
    from bnnsolve.report.picture import Picture, write_picture
    from bnnsolve.runs.store import open_model

    if certificates := read_certificates(run):
        output = output or run.with_suffix(".png")
        write_picture(output, lambda: certificates_png(certificates), run)
    else:
        stored = open_model(run, per_class)
        picture = Picture.of(stored, data, header)
        output = output or stored.path.with_suffix(".png")
        picture.write(output)
        note(*picture.notes)
    say(f"wrote {output}")
