"""An anytime MaxSAT search on the same formula and oracle as RC2. It always has a model.

From the present weights, it asks for a model that meets one more goal and keeps the choices. It
frees one choice of each core until there is such a model, and moves there unless that is worse.
A better model must meet a goal that a known one misses, so each model adds that clause, and the
best is optimal when no missed goal can be met.
"""

import random
import signal
import time
from collections.abc import Sequence
from typing import Any

from pysat.solvers import Solver

from bnnsolve.solvers.circuit import Request, Solution, Status, Subproblem
from bnnsolve.solvers.maxsat import ORACLE, formula_of, work_of

CONFLICTS = 200  # for each request, so that the clock is never far from being read


class Search:
    def __init__(self, problem: Subproblem, oracle: Any, request: Request, deadline: float) -> None:
        self.problem, self.oracle, self.request, self.deadline = problem, oracle, request, deadline
        self.rng, self.interrupted = random.Random(request.seed), False
        self.true, self.cost = self.visit([False] * problem.choices)

    @property
    def out_of_time(self) -> bool:
        if self.request.counted:
            return self.interrupted or work_of(self.oracle) >= self.request.seconds
        return self.interrupted or time.perf_counter() >= self.deadline

    def run(self) -> Status:
        goals, hopeless = self.problem.goals, set[int]()
        while missed := [goal for goal in goals if goal not in self.true and goal not in hopeless]:
            if self.out_of_time:
                return Status.FEASIBLE
            (goal,) = self.rng.choices(missed, [goals[each] for each in missed])
            found = self.find_nearby(goal)
            if found is False:
                hopeless.add(goal)
            elif found:
                true, cost = self.visit(self.problem.chosen_in(set(self.oracle.get_model())))
                if cost <= self.cost:
                    self.true, self.cost = true, cost
        return Status.OPTIMAL

    def find_nearby(self, goal: int) -> bool | None:
        """Whether a new model meets the goal. None if the oracle cannot tell in time."""
        kept = [n if n in self.true else -n for n in range(1, self.problem.choices + 1)]
        self.rng.shuffle(kept)
        self.oracle.set_phases(list(self.true))
        while not self.out_of_time:
            self.oracle.conf_budget(CONFLICTS)
            found: bool | None = self.oracle.solve_limited([goal, *kept], expect_interrupt=True)
            if found is not False:
                return found
            if not (culprits := [each for each in self.oracle.get_core() or () if each != goal]):
                return False
            kept.remove(self.rng.choice(culprits))
        return None

    def visit(self, chosen: Sequence[bool]) -> tuple[set[int], int]:
        # Gates are implied in one direction only, so the choices may meet more than they claim.
        true = self.problem.true_literals(chosen)
        if missed := [goal for goal in self.problem.goals if goal not in true]:
            self.oracle.add_clause(missed)
        return true, self.problem.missed(true)


def solve(problem: Subproblem, request: Request) -> Solution:
    deadline, formula = time.perf_counter() + request.seconds, formula_of(problem)
    with Solver(ORACLE, bootstrap_with=formula.hard) as oracle:
        for literals, most in formula.atms:
            oracle.add_atmost(literals, most)
        search = Search(problem, oracle, request, deadline)
        earlier = signal.signal(signal.SIGINT, lambda *_: setattr(search, "interrupted", True))
        try:
            status = search.run()
        finally:
            signal.signal(signal.SIGINT, earlier)
        bound = search.cost if status is Status.OPTIMAL else 0
        return Solution(status, problem.chosen_in(search.true), bound, work_of(oracle))
