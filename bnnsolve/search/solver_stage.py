"""What every solver stage needs: a way to ask the solver, and to wait for it within the budget."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from bnnsolve.arrays import Words
from bnnsolve.search.budget import Budget
from bnnsolve.search.objective import Objective, Scored
from bnnsolve.search.settings import Settings
from bnnsolve.solvers.circuit import Request
from bnnsolve.solvers.processes import SolverProcesses

SUBPROBLEM_SECONDS = 0.2
GRACE_SECONDS = 0.6  # for a solver to hand over what it has, before its process is ended

Answer = TypeVar("Answer")


@dataclass
class SolverStage:
    objective: Objective
    settings: Settings
    solvers: SolverProcesses
    threads: ThreadPoolExecutor
    budget: Budget
    rng: np.random.Generator
    report: Callable[[float, Scored], None]
    standing: Scored  # the weights so far

    def request(self, seconds: float, rng: np.random.Generator) -> Request:
        whole, seed = self.settings.free == "all", int(rng.integers(2**31))
        threads = self.settings.workers if whole else 1
        return Request(
            str(self.settings.back_end), seconds, self.budget.counted, seed, threads, whole
        )

    def step(self, now: Scored, weights: Words) -> Scored:
        """Re-score every row, and keep the new weights unless they are worse."""
        after = self.objective.rescore(now, now.perceptrons._replace(signs=weights))
        return after if after.cost <= now.cost else now

    def wait_for(self, future: Future[Answer]) -> Answer:
        while not wait([future], timeout=0.05).done:
            if self.budget.used(0) >= 1:
                self.solvers.interrupt()
                if not wait([future], timeout=GRACE_SECONDS).done:
                    self.solvers.end()
                break
            self.report(self.budget.used(0), self.standing)
        return future.result()
