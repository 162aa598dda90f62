"""Independent tasks run on this machine's cores or on a Dask cluster.

This module says what a task is. `pool` runs tasks, `cluster` sends them to Dask, and `worker` is
what runs there.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from bnnsolve.progress import Listener, Stop

Result = TypeVar("Result")


class Link(NamedTuple):
    """A link ties a task to its caller. On a cluster, an event may give way to a later one."""

    stop: Stop
    report: Listener


# A task carries all its data and can be pickled. It may be run again if its worker dies.
Task = Callable[[Link], Result]
