"""Saving a search as it goes, on a thread of its own: a search may be silent for a long time."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

FIRST_PAUSE = 1.0
SHORTEST_PAUSE = 2.0
LONGEST_PAUSE = 4.0  # with a slow save on either side, a killed run still loses under 10 s
SAVING_SHARE = 0.02  # of the time, as far as the pauses allow


def pause_after(saving_seconds: float) -> float:
    return min(LONGEST_PAUSE, max(SHORTEST_PAUSE, saving_seconds / SAVING_SHARE))


@dataclass
class Checkpoints:
    save: Callable[[], None]
    warn: Callable[[str], None]
    stop: threading.Event  # of the search
    unsaved: bool = False  # for the search to set
    _failing: bool = False
    _ended: threading.Event = field(default_factory=threading.Event)

    @contextmanager
    def running(self) -> Iterator[None]:
        with ThreadPoolExecutor(1) as thread:
            saving = thread.submit(self._keep_saving)
            saving.add_done_callback(lambda _: self.stop.set() if saving.exception() else None)
            try:
                yield
            except OSError:
                # A solver or a cluster has failed, which is no fault of the weights so far.
                self._ended.set()
                with suppress(OSError):
                    if saving.exception() is None and self.unsaved:
                        self.save()
                raise
            finally:
                self._ended.set()
        saving.result()

    def _keep_saving(self) -> None:
        pause = FIRST_PAUSE
        while not self._ended.wait(pause) and not self.stop.is_set():
            if self.unsaved:
                began = time.perf_counter()
                self._try_saving()
                pause = pause_after(time.perf_counter() - began)

    def _try_saving(self) -> None:
        """A full disk may well have room again by the end, so the search goes on."""
        self.unsaved = False
        try:
            self.save()
        except OSError as error:
            if not self._failing:
                self.warn(f"a checkpoint failed ({error.strerror}); the search goes on")
            self.unsaved = self._failing = True
        else:
            self._failing = False
