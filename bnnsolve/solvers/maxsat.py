"""The MaxSAT back end: hard cardinality constraints and weighted unit clauses, solved by RC2."""

import threading
import time

from pysat.examples.rc2 import RC2, RC2Stratified
from pysat.formula import WCNFPlus

from bnnsolve.solvers.subproblem import Request, Solution, Status, Subproblem

ALGORITHMS = {"rc2": RC2, "rc2-stratified": RC2Stratified}
ORACLE = "gluecard4"  # propagates at-most constraints natively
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
    for literal, weight in problem.goals.items():
        formula.append([literal], weight=weight)
    return formula


def solve(problem: Subproblem, request: Request) -> Solution:
    deadline = time.perf_counter() + request.seconds
    if not problem.goals:
        return Solution(Status.OPTIMAL, (False,) * problem.choices)
    with ALGORITHMS[request.solver](formula_of(problem), solver=ORACLE) as rc2:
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
        work = rc2.oracle.accum_stats()["propagations"] / PROPAGATIONS_PER_SECOND
    # The hard part is always satisfiable, so no model means no time. A model is optimal.
    if model is None:
        return Solution(Status.UNKNOWN, work=work)
    true = set(model)
    chosen = tuple(number in true for number in range(1, problem.choices + 1))
    return Solution(Status.OPTIMAL, chosen, work=work)
