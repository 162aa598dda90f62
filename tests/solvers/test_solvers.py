"""One suite for every back end."""

import importlib
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_kernels import random_problem

from bnnsolve.search.neighbourhoods import PICKERS, Situation, whole_network
from bnnsolve.search.packed import pack
from bnnsolve.search.reduction import every_goal, priority_sample, reduce
from bnnsolve.solvers import BACK_ENDS, cpsat
from bnnsolve.solvers.circuit import Circuit, Request, Status

every_solver = pytest.mark.parametrize("solver", BACK_ENDS)


def solve(problem, solver, seconds=30, **more):
    return importlib.import_module(BACK_ENDS[solver]).solve(
        problem, Request(solver, seconds, **more)
    )


def small_subproblem(seed, width, classes, per_class, margin, kind, size):
    if kind == "all":
        width, per_class = min(width, 8 // classes), 1
    objective, _, _, weights = random_problem(seed, width, classes, per_class, margin, 25)
    rng, now = np.random.default_rng(seed), objective.score(pack(weights))
    pool = np.array([pack(weights * rng.choice([-1, 1, 1], weights.shape)) for _ in range(3)])
    situation = Situation(objective, now, pool, rng, {})
    area = whole_network(now.weights, width) if kind == "all" else PICKERS[kind](situation, size)
    goals, coverage = reduce(objective, now, area, 10**6, rng)
    assert coverage == 1
    choices = product([False, True], repeat=len(area.masks))
    return goals.subproblem(), {
        c: objective.score(area.apply(now.weights, c)).cost for c in choices
    }


small_subproblems = st.builds(
    small_subproblem,
    st.integers(0, 10**6),
    st.sampled_from([2, 3, 4, 7, 66]),
    st.integers(2, 4),
    st.integers(1, 3),
    st.integers(0, 3),
    st.sampled_from([*PICKERS, "all"]),
    st.integers(1, 7),
)


def hard_subproblem(rows=400, width=51, per_class=15):
    objective, _, _, weights = random_problem(0, width, 2, per_class, 0, rows)
    now = objective.score(pack(weights))
    area = whole_network(now.weights, width)
    return every_goal(objective, now, area).subproblem()


@given(small_subproblems)
def test_a_subproblem_differs_from_the_objective_by_a_constant(case):
    problem, true_costs = case
    assert len({cost - problem.cost(chosen) for chosen, cost in true_costs.items()}) == 1


@every_solver
@given(case=small_subproblems)
def test_the_optimum_equals_brute_force(solver, case):
    problem, true_costs = case
    solution = solve(problem, solver)
    assert (solution.status, solution.bound) == (Status.OPTIMAL, problem.cost(solution.chosen))
    assert true_costs[solution.chosen] == min(true_costs.values())


def test_one_worker_proves_a_whole_network_that_cannot_fit_every_row():
    problem, true_costs = small_subproblem(3, 4, 2, 1, 0, "all", 0)
    solution = solve(problem, "cpsat", 0.1, counted=True, large=True)
    assert problem.cost(solution.chosen) > 0
    assert (solution.status, true_costs[solution.chosen]) == (
        Status.OPTIMAL,
        min(true_costs.values()),
    )


@given(small_subproblems)
def test_the_hint_is_complete_and_feasible(case):
    problem, _ = case
    model, solver = cpsat.model_of(problem), cpsat.new_solver(Request("cpsat", 30), 30)
    model.set_hint([False] * problem.choices)
    solver.parameters.fix_variables_to_their_hinted_value = True
    assert len(model.model.proto.solution_hint.vars) == len(model.model.proto.variables)
    assert model.run(solver).chosen == (False,) * problem.choices


@pytest.mark.parametrize("solver", sorted(set(BACK_ENDS) - {"anytime"}))
def test_no_time_gives_status_unknown_and_no_choices(solver):
    solution = solve(hard_subproblem(100), solver, seconds=0)
    assert (solution.status, solution.chosen) == (Status.UNKNOWN, ())


def test_the_anytime_solver_has_a_model_whenever_it_is_stopped():
    problem = hard_subproblem(200, 9, 3)
    at_once, later = (solve(problem, "anytime", work, counted=True) for work in (0, 0.05))
    assert at_once.status == later.status == Status.FEASIBLE
    assert problem.cost(later.chosen) < problem.cost(at_once.chosen)


@every_solver
def test_counted_work_stops_a_solver_at_the_same_point(solver):
    first, second = (
        solve(hard_subproblem(200, 9, 3), solver, 0.02, counted=True) for _ in range(2)
    )
    assert first.status is not Status.OPTIMAL
    assert first == second


def test_equal_gates_merge_and_opposite_goals_cancel():
    problem = Circuit(choices=3)
    majority = problem.at_least(2, [1, 2, 3])
    assert problem.at_least(2, [-3, -1, -2]) == -majority
    problem.reward(majority, 2)
    problem.reward(-majority, 5)
    assert (len(problem.gates), problem.goals) == (1, {-majority: 3})


def test_a_batch_holds_at_most_its_size_and_keeps_the_total_weight():
    rng, weights = np.random.default_rng(0), np.array([5000, -4000, *[10] * 300])
    samples = [priority_sample(weights, 50, rng) for _ in range(200)]
    assert all(len(kept) == 50 and new[:2].tolist() == [5000, -4000] for kept, new in samples)
    assert np.mean([new.sum() for _, new in samples]) == pytest.approx(weights.sum(), rel=0.03)
