"""The MaxSAT back end: hard cardinality constraints and weighted unit clauses, solved by RC2."""

import threading
import time
from typing import Any

from pysat.examples.rc2 import RC2, RC2Stratified
from pysat.formula import WCNFPlus

from bnnsolve.solvers.circuit import Request, Solution, Status, Subproblem

ALGORITHMS = {"rc2": RC2, "rc2-stratified": RC2Stratified}
# Propagates at-most constraints natively. So does Gluecard, but it can ignore a limit for minutes.
ORACLE = "minicard"
PROPAGATIONS_PER_SECOND = 2_000_000


def formula_of(problem: Subproblem) -> WCNFPlus:
    formula = WCNFPlus()
    formula.nv = problem.variables
    for literal, (bound, inputs) in problem.implications():
        if bound == 1:
            formula.hard.append([-literal, *inputs])
        elif bound == len(inputs):
            formula.hard.extend([-literal, each] for each in inputs)
        else:
            # The literal counts `bound` times, so when it holds, that many inputs may not fail.
            formula.atms.append([[-each for each in inputs] + [literal] * bound, len(inputs)])
    formula.hard.extend([literal] for literal in problem.required)
    for literal, weight in problem.goals.items():
        formula.append([literal], weight=weight)
    return formula


def work_of(oracle: Any) -> float:
    return float(oracle.accum_stats()["propagations"] / PROPAGATIONS_PER_SECOND)


def solve(problem: Subproblem, request: Request) -> Solution:
    deadline = time.perf_counter() + request.seconds
    if not problem.goals:
        return Solution(Status.OPTIMAL, (False,) * problem.choices)
    with ALGORITHMS[request.solver](formula_of(problem), solver=ORACLE) as rc2:
        if request.whole_network:
            rc2.oracle.set_phases(list(problem.true_literals([False] * problem.choices)))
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
    # The hard part is always satisfiable, so no model means no time. A model is optimal.
    if model is None:
        return Solution(Status.UNKNOWN, bound=bound, work=work)
    return Solution(Status.OPTIMAL, problem.chosen_in(set(model)), bound, work)
