"""The subproblem in a form that knows no solver: a circuit of cardinality constraints.

Variables are numbered from 1, and the literal -v is the negation of v. The first variables are the
choices, each of which changes some weights. Every later one is a gate over earlier ones. Signs,
margins over one rival, and the argmax over all rivals are all gates.
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple


class AtLeast(NamedTuple):
    bound: int
    literals: tuple[int, ...]

    def holds(self, true: set[int]) -> bool:
        return sum(map(true.__contains__, self.literals)) >= self.bound

    def negated(self) -> "AtLeast":
        opposites = tuple(-literal for literal in self.literals)
        return AtLeast(len(opposites) - self.bound + 1, opposites)


@dataclass
class Subproblem:
    """Set the choices so as to minimise the weight of the goals that are not met."""

    choices: int
    gates: dict[AtLeast, int] = field(default_factory=dict)  # each rule's variable
    goals: dict[int, int] = field(default_factory=dict)  # each literal's weight
    required: list[int] = field(default_factory=list)  # literals that must hold
    marks: int = 0  # the last variables, if it is signed

    @property
    def variables(self) -> int:
        return self.choices + len(self.gates) + self.marks

    def at_least(self, bound: int, literals: Iterable[int]) -> int:
        """The literal that holds when `bound` of the literals do. Equal rules share a variable."""
        rule = AtLeast(bound, tuple(sorted(literals, key=abs)))
        if len(rule.literals) == 1:
            return rule.literals[0]
        if rule.literals[0] < 0:
            return -self.gates.setdefault(rule.negated(), self.variables + 1)
        return self.gates.setdefault(rule, self.variables + 1)

    def reward(self, literal: int, weight: int) -> None:
        """Add a goal. Rewards for a literal and for its negation cancel."""
        weight += self.goals.pop(literal, 0) - self.goals.pop(-literal, 0)
        if weight:
            self.goals[literal if weight > 0 else -literal] = abs(weight)

    def add_constant(self, cost: int) -> None:
        """A goal that is never met, since not every file format has constants."""
        if cost:
            self.reward(self.gates.setdefault(AtLeast(1, ()), self.variables + 1), cost)

    def require_order(self, lesser: Sequence[int], greater: Sequence[int]) -> None:
        """As binary numbers: each digit decides, or else hands the question to the next."""
        rest: list[int] = []
        for low, high in zip(reversed(lesser), reversed(greater), strict=True):
            rest = [self.at_least(1 + len(rest), [-low, high, *rest])]
        self.required += rest

    def sign(self, bits: Sequence[bool]) -> None:
        """Fix some last variables, so that a solution shows which model it belongs to."""
        self.required += [n if bit else -n for n, bit in enumerate(bits, self.variables + 1)]
        self.marks = len(bits)

    def implications(self) -> Iterator[tuple[int, AtLeast]]:
        """Pairs "this literal implies that rule", in just the directions that a goal depends on."""
        wanted = {*self.goals, *self.required}
        for rule, variable in reversed(self.gates.items()):
            for literal in (variable, -variable):
                if literal in wanted:
                    implied = rule if literal > 0 else rule.negated()
                    wanted.update(implied.literals)
                    yield literal, implied

    def true_literals(self, chosen: Sequence[bool]) -> set[int]:
        """One literal of every variable, given the choices."""
        true = {number if taken else -number for number, taken in enumerate(chosen, 1)}
        for rule, variable in self.gates.items():
            true.add(variable if rule.holds(true) else -variable)
        return true

    def chosen_in(self, true: Container[int]) -> tuple[bool, ...]:
        return tuple(number in true for number in range(1, self.choices + 1))

    def cost(self, chosen: Sequence[bool]) -> int:
        return self.missed(self.true_literals(chosen))

    def missed(self, true: Container[int]) -> int:
        return sum(weight for literal, weight in self.goals.items() if literal not in true)


@dataclass(frozen=True)
class Request:
    solver: str
    seconds: float
    counted: bool = False  # measure `seconds` in the solver's own steps, which repeat exactly
    seed: int = 0
    threads: int = 1
    whole_network: bool = False


class Status(StrEnum):
    OPTIMAL = "optimal"
    FEASIBLE = "feasible"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Solution:
    status: Status
    chosen: tuple[bool, ...] = ()  # empty if the status is unknown
    bound: int = 0  # no choices cost less
    work: float = 0.0  # the solver's counted steps, in nominal seconds
