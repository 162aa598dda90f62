"""How long a stage may run: by the clock, or by counted rounds."""

import time
from dataclasses import dataclass, field

from bnnsolve.progress import Stop


@dataclass
class Budget:
    seconds: float
    rounds: int | None  # if given, the clock decides nothing
    stop: Stop
    started: float = field(default_factory=time.perf_counter)

    @property
    def counted(self) -> bool:
        return self.rounds is not None

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self.started

    @property
    def seconds_left(self) -> float:
        return self.seconds - self.elapsed

    def used(self, rounds_done: float) -> float:
        """The fraction that is spent. A request to stop spends all of it."""
        if self.stop.is_set():
            return 1.0
        return min(1.0, rounds_done / self.rounds if self.rounds else self.elapsed / self.seconds)

    def part(self, seconds: float) -> "Budget":
        """A stage's budget, starting now."""
        return Budget(seconds, self.rounds, self.stop)
