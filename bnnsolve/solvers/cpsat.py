"""The CP-SAT back end: every gate is a reified linear constraint.

The model is written straight into CP-SAT's protocol buffer, which is several times as fast as its
Python expressions. There the variable v has the index v - 1, and its negation the index -v.
"""

import math
import time
from collections import Counter
from collections.abc import Iterable, Sequence

from ortools.sat.python import cp_model

from bnnsolve.solvers.circuit import AtLeast, Circuit, Request, Solution, Status


class Oracle:
    """A CP-SAT model of a circuit, which takes constraints one at a time."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit, self.model = circuit, cp_model.CpModel()
        self.proto = self.model.proto

    def require(self, literal: int) -> None:
        """Make a literal true for good."""
        self.proto.constraints.add().bool_or.literals.append(_index(literal))

    def imply(self, literal: int, rule: AtLeast) -> None:
        """Let the literal hold only if the rule does."""
        bound, inputs = rule
        constraint = self.proto.constraints.add()
        constraint.enforcement_literal.append(_index(literal))
        if bound == 1:
            constraint.bool_or.literals.extend([*map(_index, inputs)])
        elif bound == len(inputs):
            constraint.bool_and.literals.extend([*map(_index, inputs)])
        else:
            variables, factors, constant = _linear(Counter(inputs).items())
            linear = constraint.linear
            linear.vars.extend(variables)
            linear.coeffs.extend(factors)
            linear.domain.extend([bound - constant, len(inputs) - constant])

    def declare_variables(self) -> None:
        """Add the circuit's variables that the model lacks."""
        missing = self.circuit.variables - len(self.proto.variables)
        self.proto.merge_text_format("variables{domain:[0,1]}" * missing)

    def set_hint(self, chosen: Sequence[bool]) -> None:
        """Hint at every variable, since only such a hint becomes the first solution."""
        true, variables = self.circuit.true_literals(chosen), self.circuit.variables
        self.proto.clear_solution_hint()
        hint = self.proto.solution_hint
        hint.vars.extend(range(variables))
        hint.values.extend([int(number in true) for number in range(1, variables + 1)])

    def run(self, solver: cp_model.CpSolver) -> Solution:
        """Solve the model as it stands."""
        outcome, work = solver.solve(self.model), solver.deterministic_time
        if outcome == cp_model.MODEL_INVALID:
            raise ValueError(self.model.validate() or solver.solution_info())
        if outcome == cp_model.UNKNOWN:
            # The solver's values are garbage now, and reading them does not raise.
            return Solution(Status.UNKNOWN, work=work)
        if outcome == cp_model.INFEASIBLE:
            core = solver.sufficient_assumptions_for_infeasibility()
            return Solution(Status.INFEASIBLE, work=work, core=tuple(n + (n >= 0) for n in core))
        values = solver.response_proto.solution
        chosen = tuple([values[index] == 1 for index in range(self.circuit.choices)])
        bound = max(0, math.ceil(solver.best_objective_bound - 1e-6))
        proved = outcome == cp_model.OPTIMAL or self.circuit.cost(chosen) == bound
        return Solution(Status.OPTIMAL if proved else Status.FEASIBLE, chosen, bound, work)

    def check(self, assumptions: Sequence[int], seconds: float) -> Solution:
        """Find choices that meet the constraints and the assumptions."""
        self.declare_variables()
        self.proto.assumptions.clear()
        self.proto.assumptions.extend([*map(_index, assumptions)])
        solution = self.run(new_solver(Request("cpsat", seconds), seconds))
        return Solution(Status.FEASIBLE, solution.chosen) if solution.found else solution

    def close(self) -> None:
        """Do nothing, since Python frees the model."""


def model_of(circuit: Circuit) -> Oracle:
    """Return the model that minimises the weight of the goals that are missed."""
    model = Oracle(circuit)
    model.declare_variables()
    for literal, rule in circuit.implications():
        model.imply(literal, rule)
    for literal in circuit.required:
        model.require(literal)
    if circuit.goals:
        objective = model.proto.objective
        missed = ((-literal, weight) for literal, weight in circuit.goals.items())
        variables, factors, objective.offset = _linear(missed)
        objective.vars.extend(variables)
        objective.coeffs.extend(factors)
    return model


def new_solver(request: Request, seconds: float) -> cp_model.CpSolver:
    """Return a solver with the parameters that suit circuits."""
    solver = cp_model.CpSolver()
    parameters = solver.parameters
    parameters.random_seed = request.seed
    parameters.num_workers = 1 if request.counted else request.threads
    parameters.catch_sigint_signal = request.interruptible
    if request.counted:
        parameters.max_deterministic_time = seconds
    else:
        parameters.max_time_in_seconds = max(0.0, seconds)
    # The circuit is merged already, and its linear relaxation says next to nothing.
    parameters.cp_model_presolve = False
    parameters.cp_model_probing_level = 0
    parameters.symmetry_level = 0
    parameters.linearization_level = 0
    # On a large circuit, it is CP-SAT's local search that finds the good solutions.
    parameters.num_violation_ls = parameters.num_workers // 2
    parameters.use_lns = False
    return solver


def solve(circuit: Circuit, request: Request) -> Solution:
    """Run CP-SAT, starting from the solution in which no choice is taken."""
    started = time.perf_counter()

    def seconds_left() -> float:
        return request.seconds - (0 if request.counted else time.perf_counter() - started)

    model = model_of(circuit)
    model.set_hint([False] * circuit.choices)
    solver = new_solver(request, seconds_left())
    if not request.large or solver.parameters.num_workers > 1:
        return model.run(solver)

    # One worker runs either local search or complete search, so they take turns.
    half = seconds_left() / 2
    solver = new_solver(request, half)
    solver.parameters.use_ls_only = True
    first = model.run(solver)
    interrupted = max(solver.wall_time, solver.deterministic_time) < 0.9 * half
    if first.status in (Status.OPTIMAL, Status.INFEASIBLE) or (first.found and interrupted):
        return first
    if first.found:
        model.set_hint(first.chosen)
    second = model.run(new_solver(request, half))
    return first if second.status is Status.UNKNOWN else second


def _index(literal: int) -> int:
    return literal - 1 if literal > 0 else literal


def _linear(terms: Iterable[tuple[int, int]]) -> tuple[list[int], list[int], int]:
    """Turn pairs of a literal and its factor into indices, their factors, and a constant."""
    factors: dict[int, int] = {}
    constant = 0
    for literal, factor in terms:
        if literal > 0:
            factors[literal - 1] = factors.get(literal - 1, 0) + factor
        else:
            factors[~literal] = factors.get(~literal, 0) - factor
            constant += factor
    return [*factors], [*factors.values()], constant
