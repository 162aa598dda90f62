"""Every back end and session on circuits of any kind, against enumeration."""

import random
from contextlib import closing
from functools import partial
from itertools import product

import pytest
from subproblems import needs_clasp

from bnnsolve.errors import InputError
from bnnsolve.solvers import BACK_ENDS, solve
from bnnsolve.solvers.circuit import Circuit, Request, Status
from bnnsolve.solvers.processes import SolverProcesses
from bnnsolve.solvers.session import Session

CHOICES = 5
EVERY_CHOICE = [*product([False, True], repeat=CHOICES)]


def random_literal(circuit, rng):
    return rng.choice([-1, 1]) * rng.randint(1, circuit.variables)


def add_gate(circuit, rng):
    """Add a gate that may repeat or contradict its inputs, and whose bound may be trivial."""
    inputs = [random_literal(circuit, rng) for _ in range(rng.randint(0, 7))]
    return circuit.at_least(rng.randint(0, len(inputs) + 1), inputs)


def random_circuit(seed):
    rng, circuit = random.Random(seed), Circuit(CHOICES)
    for _ in range(8):
        add_gate(circuit, rng)
    for _ in range(rng.randint(0, 3)):
        circuit.require(random_literal(circuit, rng))
    for _ in range(rng.randint(0, 5)):
        circuit.reward(random_literal(circuit, rng), rng.randint(1, 9))
    return circuit


def pigeons(count):
    """Put `count` pigeons in fewer holes, which takes a solver very long to refute."""
    circuit = Circuit(count * (count - 1))
    for pigeon in range(count):
        circuit.require(circuit.at_least(1, range(1 + pigeon, circuit.choices + 1, count)))
    for first in range(1, circuit.choices, count):
        circuit.require(circuit.at_most(1, range(first, first + count)))
    return circuit


def check_against_enumeration(ask, seeds):
    statuses = set()
    for seed in range(seeds):
        circuit, solution = random_circuit(seed), ask(seed)
        costs = [circuit.cost(chosen) for chosen in EVERY_CHOICE if circuit.allows(chosen)]
        statuses.add(solution.status)
        assert solution.found == bool(costs), seed
        if costs:
            assert circuit.allows(solution.chosen)
            assert circuit.cost(solution.chosen) == solution.bound == min(costs), seed
    assert statuses == {Status.OPTIMAL, Status.INFEASIBLE}


@pytest.mark.parametrize("solver", BACK_ENDS)
def test_a_back_end_finds_the_optimum_or_says_infeasible(solver):
    check_against_enumeration(lambda seed: solve(random_circuit(seed), Request(solver, 30)), 300)


@needs_clasp
def test_an_external_program_finds_the_optimum_or_says_infeasible():
    def ask(seed):
        circuit = random_circuit(seed)
        return processes.solve(partial(Circuit, **vars(circuit)), Request("clasp", 30))[0]

    with closing(SolverProcesses("clasp", 1)) as processes:
        processes.wait_until_ready()
        check_against_enumeration(ask, 25)


@pytest.mark.parametrize("solver", BACK_ENDS)
@pytest.mark.parametrize("counted", [False, True])
def test_running_out_of_time_is_not_infeasible(solver, counted):
    circuit = pigeons(14)
    circuit.reward(1, 1)
    assert solve(circuit, Request(solver, 0.01, counted)).status is Status.UNKNOWN


@pytest.mark.parametrize("solver", ["cpsat", "rc2"])
def test_a_session_follows_a_growing_circuit_and_gives_true_cores(solver):
    statuses = set()
    for seed in range(60):
        rng, circuit = random.Random(seed), random_circuit(seed)
        with Session(circuit, solver) as session:
            for question in range(6):
                assumed = [add_gate(circuit, rng), random_literal(circuit, rng)]
                if question == 3:
                    circuit.require(random_literal(circuit, rng))
                models = [*map(circuit.true_literals, filter(circuit.allows, EVERY_CHOICE))]
                solution = session.solve(assumed)
                statuses.add(solution.status)
                if solution.found:
                    assert circuit.true_literals(solution.chosen) >= {*assumed, *circuit.required}
                else:
                    assert set(solution.core) <= set(assumed)
                    assert not any(true.issuperset(solution.core) for true in models)
    assert statuses == {Status.FEASIBLE, Status.INFEASIBLE}


@pytest.mark.parametrize("solver", ["cpsat", "rc2"])
def test_a_session_stops_at_its_time_limit(solver):
    with Session(pigeons(14), solver) as session:
        assert session.solve(seconds=0.01).status is Status.UNKNOWN


def test_a_session_takes_no_external_program():
    with pytest.raises(InputError, match="choose from cpsat"):
        Session(Circuit(1), "clasp")
