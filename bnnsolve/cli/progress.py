"""Progress on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from bnnsolve.cli.output import tell
from bnnsolve.printing import printable
from bnnsolve.progress import Listener, Progress

SECONDS_BETWEEN_LINES = 5.0
COMPILING = "compiling for some seconds; later runs reuse this if the cache folder can be written"

Show = Callable[[float, str], None]


@contextmanager
def progress(opening: str = "starting") -> Iterator[Listener]:
    """Yield a listener that shows a live bar on a terminal, and an occasional line in a pipe."""
    from bnnsolve.jit import on_compiling

    display = _live_bar(opening) if sys.stderr.isatty() else nullcontext(_plain_lines())
    with display as show, on_compiling(lambda: tell(COMPILING)):
        yield lambda event: show(event.fraction, _describe(event))


def _describe(event: Progress) -> str:
    if not event.best:
        return event.stage
    objective = event.best.report.history[-1].objective
    return f"{event.stage}: objective {objective}, {event.best.correct} training rows correct"


@contextmanager
def _live_bar(opening: str) -> Iterator[Show]:
    from rich.console import Console
    from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
    from rich.progress import Progress as Bar

    columns = BarColumn(20), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Bar(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(opening, total=1)
        yield lambda fraction, text: bar.update(
            task, completed=min(fraction, 0.999), description=printable(text)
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
