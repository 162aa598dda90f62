"""The threads that sweep over one batch: as a team while it holds together, and otherwise one."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from bnnsolve.arrays import Shorts
from bnnsolve.search.packed import Perceptrons, Rows, count_votes, join
from bnnsolve.search.team import Team

SHORTEST_REST, LONGEST_REST = 0.01, 2.0  # seconds of working alone, after a team broke up
PATIENCE = 0.8  # a thread that waits for this share of the time shows that the team gains nothing
LEAST_PATIENCE = 0.002  # seconds, in which a thread can wake

Value = TypeVar("Value")
Sweep = Callable[[Rows, Perceptrons, Shorts, Team], float]


@dataclass
class Crew:
    """A crew holds the present batch, with a share of the rows and their votes for each thread."""

    threads: ThreadPoolExecutor
    shares: list[tuple[Rows, Shorts]] = field(default_factory=list)
    rest: float = SHORTEST_REST
    resting_until: float = 0.0

    def load(self, sources: Sequence[Callable[[], Rows]], perceptrons: Perceptrons) -> None:
        """Replace the batch. Each source gives one thread's rows."""

        def share(source: Callable[[], Rows]) -> tuple[Rows, Shorts]:
            rows = source()
            return rows, count_votes(rows, perceptrons)

        self.shares = self._spread([partial(share, source) for source in sources])

    def run(self, sweep: Sweep, perceptrons: Perceptrons, seconds: float) -> float:
        """Return the result of a sweep that would take one thread about `seconds`."""
        count = sum(len(rows.labels) for rows, _ in self.shares)
        if len(self.shares) > 1 and time.perf_counter() >= self.resting_until:
            team = Team.of(len(self.shares), count, PATIENCE * seconds + LEAST_PATIENCE)
            copies = [perceptrons.copy() for _ in team]
            parts = zip(self.shares, copies, team, strict=True)
            results = self._spread(
                [partial(sweep, rows, own, votes, view) for (rows, votes), own, view in parts]
            )
            if not team[0].broke_up:
                for target, source in zip(perceptrons, copies[0], strict=True):
                    target[:] = source
                self.rest = max(SHORTEST_REST, 0.8 * self.rest)
                return results[0]
            self.resting_until = time.perf_counter() + self.rest
            self.rest = min(LONGEST_REST, 2 * self.rest)
        if len(self.shares) > 1:
            self.load([partial(join, [rows for rows, _ in self.shares])], perceptrons)
        rows, votes = self.shares[0]
        return sweep(rows, perceptrons, votes, Team.of(1, count)[0])

    def _spread(self, tasks: Sequence[Callable[[], Value]]) -> list[Value]:
        """Run the tasks side by side, with the first on this thread."""
        others = [self.threads.submit(task) for task in tasks[1:]]
        return [tasks[0](), *(other.result() for other in others)]
