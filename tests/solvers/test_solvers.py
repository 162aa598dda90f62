"""One suite for every back end, on the subproblems of binary and sparse networks."""

import pytest
from hypothesis import given, settings
from subproblems import random_problem, small_subproblems

from bnnsolve.network import Architecture
from bnnsolve.search.whole_model import WholeModel
from bnnsolve.solvers import BACK_ENDS, cpsat, solve
from bnnsolve.solvers.circuit import Circuit, Request, Status

every_solver = pytest.mark.parametrize("solver", BACK_ENDS)


def whole_circuit(rows, width, per_class):
    objective, shape, perceptrons = random_problem(0, Architecture(2, per_class, width), 0, rows)
    return WholeModel.of(objective, shape, perceptrons, symmetry=False).goals.circuit()


@every_solver
@given(case=small_subproblems)
@settings(max_examples=25)
def test_the_optimum_equals_brute_force(solver, case):
    goals, true_costs = case
    circuit = goals.circuit()
    solution = solve(circuit, Request(solver, 30))
    assert (solution.status, solution.bound) == (Status.OPTIMAL, circuit.cost(solution.chosen))
    assert true_costs[solution.chosen] == min(true_costs.values())


def test_one_worker_proves_a_large_circuit_whose_goals_cannot_all_be_met():
    circuit = whole_circuit(25, 4, 1)
    solution = solve(circuit, Request("cpsat", 0.1, counted=True, large=True))
    assert solution.status is Status.OPTIMAL
    assert solution.bound == solve(circuit, Request("rc2", 30)).bound > 0


@given(small_subproblems)
@settings(max_examples=15)
def test_the_hint_is_complete_and_feasible(case):
    circuit = case[0].circuit()
    model, solver = cpsat.model_of(circuit), cpsat.new_solver(Request("cpsat", 30), 30)
    model.set_hint([False] * circuit.choices)
    solver.parameters.fix_variables_to_their_hinted_value = True
    assert len(model.proto.solution_hint.vars) == len(model.proto.variables)
    assert model.run(solver).chosen == (False,) * circuit.choices


@pytest.mark.parametrize("solver", sorted(set(BACK_ENDS) - {"anytime"}))
def test_no_time_gives_status_unknown_and_no_choices(solver):
    solution = solve(whole_circuit(100, 51, 15), Request(solver, 0))
    assert (solution.status, solution.chosen) == (Status.UNKNOWN, ())


def test_the_anytime_solver_has_a_model_whenever_it_is_stopped():
    circuit = whole_circuit(200, 9, 3)
    at_once, later = (solve(circuit, Request("anytime", work, counted=True)) for work in (0, 0.05))
    assert at_once.status == later.status == Status.FEASIBLE
    assert circuit.cost(later.chosen) < circuit.cost(at_once.chosen)


@every_solver
def test_counted_work_stops_a_solver_at_the_same_point(solver):
    request = Request(solver, 0.02, counted=True)
    first, second = (solve(whole_circuit(200, 9, 3), request) for _ in range(2))
    assert first.status is not Status.OPTIMAL
    assert first == second


def test_equal_gates_merge_and_opposite_goals_cancel():
    circuit = Circuit(choices=3)
    majority = circuit.at_least(2, [1, 2, 3])
    assert circuit.at_least(2, [-3, -1, -2]) == -majority
    circuit.reward(majority, 2)
    circuit.reward(-majority, 5)
    assert (len(circuit.gates), circuit.goals) == (1, {-majority: 3})


@every_solver
def test_a_required_order_binds_every_solver(solver):
    circuit = Circuit(choices=4)
    circuit.require_order([1, 2], [3, 4])
    for literal, weight in ((1, 5), (2, 3), (-3, 2), (-4, 1)):
        circuit.reward(literal, weight)
    assert solve(circuit, Request(solver, 30)).chosen == (True,) * 4
