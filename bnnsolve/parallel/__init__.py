"""Independent tasks, run on this machine's cores or on a Dask cluster.

This module says what a task is. `pool` runs tasks through joblib, `cluster` sends them to Dask,
and `worker` is what runs there. Only this one is quick to import.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from bnnsolve.progress import Stop as Stop

Result = TypeVar("Result")


class Link(NamedTuple):
    """A task's tie to the command that started it."""

    stop: Stop
    report: Callable[[Any], None]  # news may be dropped in favour of later news


# A task carries all its data and can be pickled. It may be run again if its worker dies.
Task = Callable[[Link], Result]

# Hears a task's number and its news, on any thread. It must be quick.
Listener = Callable[[int, Any], None]
