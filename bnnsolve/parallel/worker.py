"""Run a task on a Dask worker, and keep it in touch with its caller."""

import pickle
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from distributed import Reschedule, Status, get_worker
from threadpoolctl import threadpool_limits

from bnnsolve.errors import InputError
from bnnsolve.parallel import Link, Result, Task
from bnnsolve.progress import Progress, Stop
from bnnsolve.versions import versions

TOPIC = "bnnsolve"  # one for all commands, since a scheduler keeps some events of each for ever
SECONDS_BETWEEN_LOOKS = 0.25


@dataclass(frozen=True)
class Parcel:
    """A parcel is a call that is made by unpickling it, so that Dask carries only bytes.

    The scheduler then needs no bnnsolve, and a worker that lacks it fails like any other task.
    """

    call: Callable[[], Any]

    def __reduce__(self) -> tuple[Any, ...]:
        return unwrap, (versions(), pickle.dumps(self.call))


def unwrap(at_home: dict[str, str], pickled_call: bytes) -> bytes:
    """Make a parcel's call if the versions agree, and return its pickled result.

    Every version of bnnsolve must keep this name and these arguments, to report a mismatch.
    """
    for name, here in versions().items():
        # Patch releases of Python change no result.
        parts = 2 if name == "python" else None
        if name in at_home and here.split(".")[:parts] != at_home[name].split(".")[:parts]:
            raise InputError(
                f"the worker {get_worker().address} has {name} {here}, but this machine has "
                f"{at_home[name]}; install the same versions on both"
            )
    call = pickle.loads(pickled_call)
    threadpool_limits(1)  # Only now has the call loaded its libraries.
    return pickle.dumps(call())


def run_linked(task: Task[Result]) -> Result:
    """Run a task. Dask cannot end it, so a thread looks whether it is still wanted."""
    worker, stop, ended = get_worker(), Stop(), threading.Event()
    state = worker.state.tasks[worker.get_current_task()]
    latest: deque[Progress] = deque(maxlen=1)

    def keep_in_touch() -> None:
        while not ended.wait(SECONDS_BETWEEN_LOOKS):
            if state.state == "cancelled" or worker.status in (Status.closing, Status.closed):
                stop.set()
            elif latest:
                worker.log_event(TOPIC, (state.key, pickle.dumps(latest.pop())))

    threading.Thread(target=keep_in_touch, daemon=True).start()
    try:
        result = task(Link(stop, latest.append))
    finally:
        ended.set()
    if stop.is_set():
        raise Reschedule  # A result that was cut short must not pass for a whole one.
    return result
