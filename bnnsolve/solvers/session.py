"""Many quick questions about one circuit, in this process: can these literals hold together?"""

import importlib
import math
from collections.abc import Sequence
from itertools import islice
from typing import Protocol, Self

from bnnsolve.errors import InputError
from bnnsolve.solvers import BACK_ENDS
from bnnsolve.solvers.circuit import AtLeast, Circuit, Solution


class Oracle(Protocol):
    """An oracle is the part of a back end that takes constraints one at a time."""

    def require(self, literal: int) -> None:
        """Make a literal true for good."""

    def imply(self, literal: int, rule: AtLeast) -> None:
        """Let the literal hold only if the rule does."""

    def check(self, assumptions: Sequence[int], seconds: float) -> Solution:
        """Find choices that meet the constraints and the assumptions."""

    def close(self) -> None:
        """Free the solver's memory."""


class Session:
    """A session keeps one solver loaded with a circuit's required literals. It ignores the goals.

    The circuit may gain gates and required literals between questions. Under the name of any
    MaxSAT solver, the questions go to their SAT oracle, which keeps what it has learned.
    """

    def __init__(self, circuit: Circuit, solver: str) -> None:
        if solver not in BACK_ENDS:
            raise InputError(f"unknown solver {solver!r}; choose from {', '.join(BACK_ENDS)}")
        back_end = importlib.import_module(BACK_ENDS["cpsat" if solver == "cpsat" else "rc2"])
        self._circuit = circuit
        self._oracle: Oracle = back_end.Oracle(circuit)
        self._rules: list[AtLeast] = []
        self._stated: set[int] = set()
        self._required = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._oracle.close()

    def solve(self, assumptions: Sequence[int] = (), seconds: float = math.inf) -> Solution:
        """Answer FEASIBLE with choices, INFEASIBLE with a core, or UNKNOWN when time is up."""
        required = self._circuit.required[self._required :]
        self._required += len(required)
        self._state([*required, *assumptions])
        for literal in required:
            self._oracle.require(literal)
        return self._oracle.check(assumptions, seconds)

    def _state(self, wanted: list[int]) -> None:
        """Give the solver those implications behind the literals that it does not have yet."""
        self._rules += islice(self._circuit.gates, len(self._rules), None)
        first = self._circuit.choices + 1
        while wanted:
            literal = wanted.pop()
            if abs(literal) >= first and literal not in self._stated:
                self._stated.add(literal)
                rule = self._rules[abs(literal) - first]
                rule = rule if literal > 0 else rule.negated()
                self._oracle.imply(literal, rule)
                wanted += rule.literals
