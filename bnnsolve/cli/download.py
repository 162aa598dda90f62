"""The download command."""

from typing import Annotated

import typer

from bnnsolve.cli.options import option
from bnnsolve.cli.output import say

NAMES = "mnist, mnist2class, mnist10class, pendigits, optdigits, splice or housing."


def download(
    name: Annotated[str, typer.Argument(metavar="NAME", help=NAMES)],
    mirror: Annotated[
        str | None,
        option("URL", "A folder on another server with the same files.", envvar="BNNSOLVE_MIRROR"),
    ] = None,
) -> None:
    """Fetch a known data set into data/, and check its checksum.

    \b
    Example:
      bnnsolve download mnist
    """
    from bnnsolve.tables import datasets

    say(*map(str, datasets.download(name, mirror)))
