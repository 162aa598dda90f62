"""Lines for people to read."""

import sys
from contextlib import suppress

from bnnsolve.data.printing import printable


def tell(text: str) -> None:
    """To standard error. A search goes on although nobody reads it any more."""
    with suppress(OSError):
        print(printable(text), file=sys.stderr, flush=True)


def note(*notes: str) -> None:
    for text in notes:
        tell(f"note: {text}")


def say(*lines: str, aside: bool = False) -> None:
    """Results, in which users' text cannot steer the terminal. An aside makes way for JSON."""
    print(*map(printable, lines), sep="\n", file=sys.stderr if aside else sys.stdout, flush=True)
