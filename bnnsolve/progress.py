"""How long work tells its caller about itself, and how the caller asks it to stop."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bnnsolve.search.result import SearchResult


@dataclass(frozen=True)
class Progress:
    """The one kind of event. Searches, folds, the study and certificates all send it."""

    fraction: float  # of the work that is done, from 0 to 1
    stage: str  # what is going on, in a few words
    best: "SearchResult | None" = None  # the best network so far, if this is a search


# A listener may be called on any thread, so it must be quick.
Listener = Callable[[Progress], None]


def ignore(_event: Progress) -> None:
    """Do nothing, as the listener of a caller that wants no progress."""


class Stop(threading.Event):
    """A request to finish early. Compiled code cannot ask an event, so it reads `flag`."""

    def __init__(self) -> None:
        super().__init__()
        self.flag = bytearray(1)

    def set(self) -> None:
        """Ask the work to finish."""
        self.flag[0] = 1
        super().set()
