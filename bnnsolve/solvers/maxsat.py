"""The MaxSAT back end: hard cardinality constraints and weighted unit clauses, solved by RC2."""

import functools
import threading
import time
from collections.abc import Sequence
from typing import Any

from pysat.examples.rc2 import RC2, RC2Stratified
from pysat.formula import WCNFPlus
from pysat.solvers import Solver

from bnnsolve.solvers.circuit import AtLeast, Circuit, Request, Solution, Status

ALGORITHMS = {"rc2": RC2, "rc2-stratified": RC2Stratified}
# Propagates at-most constraints natively. So does Gluecard, but it can ignore a limit for minutes.
ORACLE = "minicard"
PROPAGATIONS_PER_SECOND = 2_000_000
CONFLICTS = 2000  # between two looks at the clock


def translate(literal: int, rule: AtLeast) -> tuple[list[list[int]], list[tuple[list[int], int]]]:
    """Return the clauses and the at-most constraints that say "the literal implies the rule"."""
    bound, inputs = rule
    if bound == 1:
        return [[-literal, *inputs]], []
    if bound == len(inputs):
        return [[-literal, each] for each in inputs], []
    if bound <= 0:
        return [], []
    # The literal counts `bound` times, so when it holds, that many inputs may not fail.
    return [], [([-each for each in inputs] + [literal] * bound, len(inputs))]


def formula_of(circuit: Circuit) -> WCNFPlus:
    """Return the circuit as PySAT's formula with native at-most constraints."""
    formula = WCNFPlus()
    formula.nv = circuit.variables
    for literal, rule in circuit.implications():
        clauses, limits = translate(literal, rule)
        formula.hard += clauses
        formula.atms += limits
    formula.hard.extend([literal] for literal in circuit.required)
    formula.soft, formula.wght = [[goal] for goal in circuit.goals], [*circuit.goals.values()]
    formula.topw += sum(formula.wght)
    return formula


def work_of(oracle: Any) -> float:
    """Return an oracle's propagations so far, in nominal seconds."""
    return float(oracle.accum_stats()["propagations"] / PROPAGATIONS_PER_SECOND)


def minimise_core(rc2: Any) -> None:
    """Drop the literals that RC2's core can do without, the lightest first.

    With unequal weights, RC2 may otherwise take seconds over two dozen goals. Its own `minz` does
    the same, but switches off the oracle's budget, and turns an interrupt into an error.
    """
    for literal in sorted(rc2.core, key=rc2.wght.get) if len(rc2.core) > 1 else ():
        rest = [each for each in rc2.core if each != literal]
        if rc2.oracle.solve_limited(rest, expect_interrupt=True) is False:
            rc2.core = rest


def solve(circuit: Circuit, request: Request) -> Solution:
    """Run RC2, which has no choices until it has the best ones."""
    deadline = time.perf_counter() + request.seconds
    # The stratified algorithm never calls its oracle unless there are goals.
    algorithm = ALGORITHMS[request.solver] if circuit.goals else RC2
    with algorithm(formula_of(circuit), solver=ORACLE) as rc2:
        if request.large:
            rc2.oracle.set_phases(list(circuit.true_literals([False] * circuit.choices)))
        else:
            rc2.minimize_core = functools.partial(minimise_core, rc2)
        # RC2 takes no time limit: it is stopped by its oracle's budget, or from another thread.
        alarm = threading.Timer(deadline - time.perf_counter(), rc2.interrupt)
        if request.counted:
            rc2.oracle.prop_budget(1 + int(request.seconds * PROPAGATIONS_PER_SECOND))
        else:
            alarm.start()
        model = rc2.compute(expect_interrupt=True)
        alarm.cancel()
        if alarm.is_alive():
            alarm.join()
        bound, work = rc2.cost, work_of(rc2.oracle)
        # RC2 returns None in both cases, but an oracle that was stopped has no status.
        refuted = rc2.oracle.get_status() is False and not rc2.oracle.get_core()
    if model is not None:
        return Solution(Status.OPTIMAL, circuit.chosen_in(set(model)), bound, work)
    if refuted:
        return Solution(Status.INFEASIBLE, work=work)
    return Solution(Status.UNKNOWN, bound=bound, work=work)


class Oracle:
    """The SAT solver under RC2 answers a session's questions."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit, self.solver = circuit, Solver(ORACLE)

    def require(self, literal: int) -> None:
        """Make a literal true for good."""
        self.solver.add_clause([literal])

    def imply(self, literal: int, rule: AtLeast) -> None:
        """Let the literal hold only if the rule does."""
        clauses, limits = translate(literal, rule)
        for clause in clauses:
            self.solver.add_clause(clause)
        for literals, most in limits:
            self.solver.add_atmost(literals, most)

    def check(self, assumptions: Sequence[int], seconds: float) -> Solution:
        """Find choices that meet the constraints and the assumptions."""
        deadline = time.perf_counter() + seconds
        while time.perf_counter() < deadline:
            self.solver.conf_budget(CONFLICTS)
            # Expecting an interrupt leaves Ctrl-C to Python, and lets other threads run.
            found = self.solver.solve_limited(assumptions, expect_interrupt=True)
            if found:
                true = set(self.solver.get_model()[: self.circuit.choices])
                return Solution(Status.FEASIBLE, self.circuit.chosen_in(true))
            if found is False:
                return Solution(Status.INFEASIBLE, core=tuple(self.solver.get_core() or ()))
        return Solution(Status.UNKNOWN)

    def close(self) -> None:
        """Free the solver's memory."""
        self.solver.delete()
