"""Stopping on a signal."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from bnnsolve.progress import Listener, Progress, Stop


@dataclass
class Interruption:
    """Ctrl-C or SIGTERM asks a search to finish. Before it has begun, there is nothing to save."""

    stop: Stop = field(default_factory=Stop)
    searching: bool = False
    grace: float | None = None  # seconds for the search to finish, if its result is of no use
    exit_status: int = 0
    tidying: ExitStack = field(default_factory=ExitStack)  # unwound however the command ends

    def watching(self, listener: Listener) -> Listener:
        """Return a listener that also notices when the work has begun."""

        def hear(event: Progress) -> None:
            self.searching = True
            listener(event)

        return hear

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
        """Handle the two signals for as long as the block runs."""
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
