"""How long a stage may run: by the clock, by counted rounds, or by whichever ends first."""

import time
from dataclasses import dataclass, field

from bnnsolve.progress import Stop

SECONDS_PER_ROUND = 0.05  # of annealing, on a nominal processor


@dataclass
class Budget:
    """A budget says how much of the allowed work is done."""

    seconds: float  # infinite if only the rounds count
    rounds: int | None
    stop: Stop
    started: float = field(default_factory=time.perf_counter)

    @property
    def counted(self) -> bool:
        """Say whether work is counted, so that a run repeats unless the clock cuts it short."""
        return self.rounds is not None

    @property
    def elapsed(self) -> float:
        """Return the seconds since the start."""
        return time.perf_counter() - self.started

    @property
    def seconds_left(self) -> float:
        """Return the seconds until the time is up."""
        return self.seconds - self.elapsed

    def used(self, rounds_done: float) -> float:
        """Return the fraction that is spent. A request to stop spends all of it."""
        by_clock = self.elapsed / self.seconds
        if self.stop.is_set() or by_clock >= 1:
            return 1.0
        if not self.rounds:
            return by_clock
        # A generous time limit must not steer the search, or counted runs would not repeat.
        is_tight = self.seconds < 2 * self.rounds * SECONDS_PER_ROUND
        return min(1.0, max(rounds_done / self.rounds, by_clock if is_tight else 0))

    def part(self, seconds: float) -> "Budget":
        """Return a stage's budget, which starts now."""
        return Budget(seconds, self.rounds, self.stop)
