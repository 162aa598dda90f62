"""Progress on standard error, and stopping on a signal."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

SECONDS_BETWEEN_LINES = 5.0
COMPILING = "starting (the first run compiles for some seconds)"

Show = Callable[[float, str], None]


@contextmanager
def progress(opening: str) -> Iterator[Show]:
    """A live bar on a terminal, and an occasional plain line in a pipe."""
    if not sys.stderr.isatty():
        yield _plain_lines()
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(20), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(opening, total=1)
        yield lambda fraction, text: bar.update(
            task, completed=min(fraction, 0.999), description=text
        )


def _plain_lines() -> Show:
    started = last = time.monotonic()

    def show(fraction: float, text: str) -> None:
        nonlocal last
        now = time.monotonic()
        if now - last >= max(SECONDS_BETWEEN_LINES, (now - started) / 5):
            last = now
            print(f"[{fraction:4.0%}] {text}", file=sys.stderr, flush=True)

    return show


@dataclass
class Interruption:
    """Ctrl-C or SIGTERM asks a search to finish. Before it has begun, there is nothing to save."""

    stop: threading.Event = field(default_factory=threading.Event)
    searching: bool = False
    exit_status: int = 0

    def _handle(self, number: int, _frame: object) -> None:
        self.exit_status = 128 + number
        self.stop.set()
        if not self.searching:
            # An exception would be swallowed if it came in one of the compiler's callbacks.
            os.write(2, b"\x1b[?25h\n" if sys.stderr.isatty() else b"")
            os._exit(self.exit_status)

    @contextmanager
    def listening(self) -> Iterator["Interruption"]:
        earlier = {
            number: signal.signal(number, self._handle)
            for number in (signal.SIGINT, signal.SIGTERM)
        }
        try:
            yield self
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)
