"""Progress on standard error, and stopping on a signal."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field

from bnnsolve.parallel import Stop

SECONDS_BETWEEN_LINES = 5.0
COMPILING = "compiling for this machine, which takes some seconds and is kept for later runs"

Show = Callable[[float, str], None]


def tell(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@contextmanager
def progress(opening: str = "starting") -> Iterator[Show]:
    """A live bar on a terminal, and an occasional plain line in a pipe. Any thread may show."""
    from bnnsolve.machine import on_compiling

    display = _live_bar(opening) if sys.stderr.isatty() else nullcontext(_plain_lines())
    with display as show, on_compiling(lambda: tell(COMPILING)):
        yield show


@contextmanager
def _live_bar(opening: str) -> Iterator[Show]:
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
            tell(f"[{fraction:4.0%}] {text}")

    return show


@dataclass
class Interruption:
    """Ctrl-C or SIGTERM asks a search to finish. Before it has begun, there is nothing to save."""

    stop: Stop = field(default_factory=Stop)
    searching: bool = False
    grace: float | None = None  # seconds for the search to finish, if its result is of no use
    exit_status: int = 0
    tidying: ExitStack = field(default_factory=ExitStack)  # unwound however the command ends

    def _handle(self, number: int, _frame: object) -> None:
        self.exit_status = 128 + number
        self.stop.set()
        if not self.searching:
            self._exit()
        elif self.grace is not None:
            deadline = threading.Timer(self.grace, self._exit)
            deadline.daemon = True
            deadline.start()

    def _exit(self) -> None:
        # An exception would be swallowed if it came in one of the compiler's callbacks.
        self.tidying.close()
        os.write(2, b"\x1b[?25h\n" if os.isatty(2) else b"")
        os._exit(self.exit_status)

    @contextmanager
    def listening(self) -> Iterator["Interruption"]:
        earlier = {
            number: signal.signal(number, self._handle)
            for number in (signal.SIGINT, signal.SIGTERM)
        }
        try:
            with self.tidying:
                yield self
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)
