"""An anytime MaxSAT search on the same formula and oracle as RC2.

From its present model, it asks for a model that meets one more goal and keeps the choices. It
frees one choice of each core until there is such a model, and moves there unless that is worse.
A better model must meet a goal that a known one misses, so each model adds that clause, and the
best is optimal when no missed goal can be met.
"""

import contextlib
import random
import signal
import time
from collections.abc import Sequence
from typing import Any

from pysat.solvers import Solver

from bnnsolve.solvers.circuit import Circuit, Request, Solution, Status
from bnnsolve.solvers.maxsat import ORACLE, formula_of, work_of

CONFLICTS = 200  # for each request, so that the clock is never far from being read


class Search:
    """The search stands on one model, and looks for a better one nearby."""

    def __init__(self, circuit: Circuit, oracle: Any, request: Request, deadline: float) -> None:
        self.circuit, self.oracle, self.request, self.deadline = circuit, oracle, request, deadline
        self.rng, self.interrupted = random.Random(request.seed), False
        self.true: set[int] = set()
        self.cost = 0

    @property
    def out_of_time(self) -> bool:
        """Say whether the search must end."""
        if self.request.counted:
            return self.interrupted or work_of(self.oracle) >= self.request.seconds
        return self.interrupted or time.perf_counter() >= self.deadline

    def interrupt(self, *_: object) -> None:
        """End the search at its next look at the clock."""
        self.interrupted = True

    def begin(self) -> Status:
        """Stand on a first model: the one that takes no choice, if that is allowed."""
        chosen: Sequence[bool] = [False] * self.circuit.choices
        while not self.circuit.allows(chosen):
            if self.out_of_time:
                return Status.UNKNOWN
            self.oracle.conf_budget(CONFLICTS)
            found = self.oracle.solve_limited(expect_interrupt=True)
            if found is False:
                return Status.INFEASIBLE
            if found:
                chosen = self.circuit.chosen_in(set(self.oracle.get_model()))
        self.true, self.cost = self.visit(chosen)
        return Status.FEASIBLE

    def run(self) -> Status:
        """Improve the model until it is optimal or the time is up."""
        if (status := self.begin()) is not Status.FEASIBLE:
            return status
        goals, hopeless = self.circuit.goals, set[int]()
        while missed := [goal for goal in goals if goal not in self.true and goal not in hopeless]:
            if self.out_of_time:
                return Status.FEASIBLE
            (goal,) = self.rng.choices(missed, [goals[each] for each in missed])
            found = self.find_nearby(goal)
            if found is False:
                hopeless.add(goal)
            elif found:
                true, cost = self.visit(self.circuit.chosen_in(set(self.oracle.get_model())))
                if cost <= self.cost:
                    self.true, self.cost = true, cost
        return Status.OPTIMAL

    def find_nearby(self, goal: int) -> bool | None:
        """Say whether a new model meets the goal, or None if the oracle cannot tell in time."""
        kept = [n if n in self.true else -n for n in range(1, self.circuit.choices + 1)]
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
        """Rule out every model that meets no further goal. Return the literals and the cost."""
        # Gates are implied in one direction only, so the choices may meet more than they claim.
        true = self.circuit.true_literals(chosen)
        if missed := [goal for goal in self.circuit.goals if goal not in true]:
            self.oracle.add_clause(missed)
        return true, self.circuit.missed(true)


def solve(circuit: Circuit, request: Request) -> Solution:
    """Run the anytime search, which keeps its best choices when the time is up."""
    deadline, formula = time.perf_counter() + request.seconds, formula_of(circuit)
    with Solver(ORACLE, bootstrap_with=formula.hard) as oracle:
        for literals, most in formula.atms:
            oracle.add_atmost(literals, most)
        search = Search(circuit, oracle, request, deadline)
        with contextlib.ExitStack() as undo:
            if request.interruptible:
                earlier = signal.signal(signal.SIGINT, search.interrupt)
                undo.callback(signal.signal, signal.SIGINT, earlier)
            status = search.run()
        if status in (Status.INFEASIBLE, Status.UNKNOWN):
            return Solution(status, work=work_of(oracle))
        bound = search.cost if status is Status.OPTIMAL else 0
        return Solution(status, circuit.chosen_in(search.true), bound, work_of(oracle))
