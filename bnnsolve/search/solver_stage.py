"""What every solver stage needs: a way to ask the solver, and to wait for it within the budget."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from operator import attrgetter
from typing import TypeVar

import numpy as np

from bnnsolve.network import Architecture
from bnnsolve.search.budget import Budget
from bnnsolve.search.objective import Objective, Scored
from bnnsolve.search.packed import Perceptrons, Rows
from bnnsolve.search.settings import Settings
from bnnsolve.search.size_limit import SizeLimit
from bnnsolve.solvers.circuit import Request
from bnnsolve.solvers.processes import SolverProcesses

SUBPROBLEM_SECONDS = 0.2
GRACE_SECONDS = 0.6  # for a solver to hand over what it has, before its process is ended

Answer = TypeVar("Answer")


@dataclass
class SolverStage:
    """A stage holds the best network so far, and the means to look for a better one."""

    architecture: Architecture
    objective: Objective
    settings: Settings
    solvers: SolverProcesses
    threads: ThreadPoolExecutor
    budget: Budget
    rng: np.random.Generator
    report: Callable[[float, Scored], None]
    best: Scored  # on the rows of the objective
    draw: Callable[[int, np.random.Generator], Rows] | None = None  # gives fresh augmented rows
    limit: SizeLimit | None = None

    def request(self, seconds: float, rng: np.random.Generator) -> Request:
        """Return a request to the solver, with a seed of its own."""
        whole, seed = self.settings.free == "all", int(rng.integers(2**31))
        threads = self.settings.workers if whole else 1
        return Request(
            str(self.settings.back_end), seconds, self.budget.counted, seed, threads, whole
        )

    def step(
        self,
        objective: Objective,
        now: Scored,
        perceptrons: Perceptrons,
        cost: Callable[[Scored], float] = attrgetter("cost"),
    ) -> Scored:
        """Score the perceptrons on every row, and move there unless they are worse or too large."""
        after = objective.rescore(now, perceptrons)
        if cost(after) > cost(now) or (self.limit and self.limit.spare_bytes(perceptrons) < 0):
            return now
        return after

    def wait_for(self, future: Future[Answer]) -> Answer:
        """Wait for a solver's answer, and stop the solvers if the budget ends first."""
        while not wait([future], timeout=0.05).done:
            if self.budget.used(0) >= 1:
                self.solvers.interrupt()
                if not wait([future], timeout=GRACE_SECONDS).done:
                    self.solvers.end()
                break
            self.report(self.budget.used(0), self.best)
        return future.result()
