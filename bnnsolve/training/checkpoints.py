"""Saving a search as it goes, on a thread of its own: a search may be silent for a long time."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

from bnnsolve.progress import Listener, Progress

FIRST_PAUSE = 1.0
SHORTEST_PAUSE = 2.0
LONGEST_PAUSE = 4.0  # with a slow save on either side, a killed run still loses under 10 s
SAVING_SHARE = 0.02  # of the time, as far as the pauses allow


def pause_after(saving_seconds: float) -> float:
    """Return how long to wait after a save that took so long."""
    return min(LONGEST_PAUSE, max(SHORTEST_PAUSE, saving_seconds / SAVING_SHARE))


@dataclass
class Checkpoints:
    """Calls `save` every few seconds, if there has been news of the search since the last time."""

    save: Callable[[], None] | None
    listener: Listener
    stop: threading.Event  # of the search, which a save that the verifier refuses must end
    _unsaved: bool = False
    _ended: threading.Event = field(default_factory=threading.Event)

    def hear(self, event: Progress) -> None:
        """Note that there is something to save, and pass the event on."""
        self._unsaved |= event.best is not None
        self.listener(event)

    @contextmanager
    def running(self, seconds: float = math.inf) -> Iterator[None]:
        """Keep saving for as long as the block runs, which should take about `seconds`."""
        # An early save would only hold up a run that is about to save anyway.
        first_pause = FIRST_PAUSE if seconds > SHORTEST_PAUSE else LONGEST_PAUSE
        with ThreadPoolExecutor(1) as thread:
            saving = thread.submit(self._keep_saving, first_pause)
            saving.add_done_callback(lambda _: self.stop.set() if saving.exception() else None)
            try:
                yield
            except OSError:
                # A cluster has failed, which is no fault of the weights so far.
                self._ended.set()
                if saving.exception() is None:
                    self._save()
                raise
            finally:
                self._ended.set()
        saving.result()

    def _keep_saving(self, pause: float) -> None:
        while not self._ended.wait(pause) and not self.stop.is_set():
            began = time.perf_counter()
            self._save()
            pause = pause_after(time.perf_counter() - began)

    def _save(self) -> None:
        if self.save and self._unsaved:
            self._unsaved = False
            try:
                self.save()
            except OSError:
                self._unsaved = True  # a full disk may well have room again, so the search goes on
