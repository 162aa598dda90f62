"""The CP-SAT back end: every gate is a reified linear constraint."""

import math
import time
from collections.abc import Sequence

from ortools.sat.python import cp_model

from bnnsolve.solvers.circuit import Request, Solution, Status, Subproblem

STATUSES = {cp_model.OPTIMAL: Status.OPTIMAL, cp_model.FEASIBLE: Status.FEASIBLE}


class Model:
    def __init__(self, problem: Subproblem) -> None:
        self.problem = problem
        self.model = cp_model.CpModel()
        self.variables = [self.model.new_bool_var("") for _ in range(problem.variables)]
        self.literals: dict[int, cp_model.LiteralT] = {}
        for number, variable in enumerate(self.variables, 1):
            self.literals[number], self.literals[-number] = variable, ~variable
        self.add_gates()
        self.add_objective()

    def add_gates(self) -> None:
        """A gate's literal holds only if enough of its inputs do."""
        for literal, rule in self.problem.implications():
            total = cp_model.LinearExpr.sum([self.literals[each] for each in rule.literals])
            self.model.add(total >= rule.bound).only_enforce_if(self.literals[literal])
        self.model.add_bool_and([self.literals[literal] for literal in self.problem.required])

    def add_objective(self) -> None:
        """Minimise the weight of the goals that are missed."""
        missed = [self.literals[-literal] for literal in self.problem.goals]
        weights = list(self.problem.goals.values())
        self.model.minimize(cp_model.LinearExpr.weighted_sum(missed, weights))

    def set_hint(self, chosen: Sequence[bool]) -> None:
        """Only a hint for every variable becomes the first solution."""
        true = self.problem.true_literals(chosen)
        self.model.proto.clear_solution_hint()
        hint = self.model.proto.solution_hint
        hint.vars.extend(range(self.problem.variables))
        hint.values.extend([int(number in true) for number in range(1, self.problem.variables + 1)])

    def solve(self, solver: cp_model.CpSolver) -> Solution:
        outcome, work = solver.solve(self.model), solver.deterministic_time
        if outcome == cp_model.UNKNOWN:
            # The solver's values are garbage now, and reading them does not raise.
            return Solution(Status.UNKNOWN, work=work)
        chosen = tuple(map(solver.boolean_value, self.variables[: self.problem.choices]))
        bound = max(0, math.ceil(solver.best_objective_bound - 1e-6))
        proved = self.problem.cost(chosen) == bound
        return Solution(Status.OPTIMAL if proved else STATUSES[outcome], chosen, bound, work)


def new_solver(request: Request, seconds: float) -> cp_model.CpSolver:
    solver = cp_model.CpSolver()
    parameters = solver.parameters
    parameters.random_seed = request.seed
    parameters.num_workers = 1 if request.counted else request.threads
    if request.counted:
        parameters.max_deterministic_time = seconds
    else:
        parameters.max_time_in_seconds = max(0.0, seconds)
    # The circuit is merged already, and its linear relaxation says next to nothing.
    parameters.cp_model_presolve = False
    parameters.cp_model_probing_level = 0
    parameters.symmetry_level = 0
    parameters.linearization_level = 0
    # On a whole network, it is CP-SAT's local search that finds the good solutions.
    parameters.num_violation_ls = parameters.num_workers // 2
    parameters.use_lns = False
    return solver


def solve(problem: Subproblem, request: Request) -> Solution:
    started = time.perf_counter()

    def seconds_left() -> float:
        return request.seconds - (0 if request.counted else time.perf_counter() - started)

    model = Model(problem)
    model.set_hint([False] * problem.choices)
    solver = new_solver(request, seconds_left())
    if not request.whole_network or solver.parameters.num_workers > 1:
        return model.solve(solver)

    # One worker runs either local search or complete search, so they take turns.
    half = seconds_left() / 2
    solver = new_solver(request, half)
    solver.parameters.use_ls_only = True
    first = model.solve(solver)
    interrupted = max(solver.wall_time, solver.deterministic_time) < 0.9 * half
    if first.status is not Status.FEASIBLE or interrupted:
        return first
    model.set_hint(first.chosen)
    second = model.solve(new_solver(request, half))
    return first if second.status is Status.UNKNOWN else second
