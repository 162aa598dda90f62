"""A problem in a form that knows no solver: a circuit of cardinality constraints.

Variables are numbered from 1, and the literal -v is the negation of v. The first variables are the
choices, which the solver sets. Every later one is a gate, which counts earlier literals.
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple


class AtLeast(NamedTuple):
    """A rule that holds if `bound` of the literals do. A literal may be listed several times."""

    bound: int
    literals: tuple[int, ...]

    def holds(self, true: Container[int]) -> bool:
        """Say whether enough of the literals are among the true ones."""
        return sum(map(true.__contains__, self.literals)) >= self.bound

    def negated(self) -> "AtLeast":
        """Return the rule that holds exactly when this one does not."""
        opposites = tuple([-literal for literal in self.literals])
        return AtLeast(len(opposites) - self.bound + 1, opposites)


@dataclass
class Circuit:
    """A solver must meet the required literals, and miss as little of the goals' weight as it can.

    Every number must be a Python `int`, since PySAT refuses NumPy's.
    """

    choices: int
    gates: dict[AtLeast, int] = field(default_factory=dict)  # each rule's variable
    goals: dict[int, int] = field(default_factory=dict)  # each literal's weight
    required: list[int] = field(default_factory=list)  # literals that must hold
    marks: int = 0  # the number of last variables that `sign` has fixed

    @property
    def variables(self) -> int:
        """Return the number of variables."""
        return self.choices + len(self.gates) + self.marks

    def constant(self, value: bool) -> int:
        """Return a literal that always has this value."""
        never = self.gates.setdefault(AtLeast(1, ()), self.variables + 1)
        return -never if value else never

    def at_least(self, bound: int, literals: Iterable[int]) -> int:
        """Return the literal that holds when `bound` of these do. Equal rules share a variable."""
        rule = AtLeast(bound, tuple(sorted(literals, key=abs)))
        if not 0 < bound <= len(rule.literals):
            return self.constant(bound <= 0)
        if len(rule.literals) == 1:
            return rule.literals[0]
        if rule.literals[0] < 0:
            return -self.gates.setdefault(rule.negated(), self.variables + 1)
        return self.gates.setdefault(rule, self.variables + 1)

    def at_most(self, bound: int, literals: Iterable[int]) -> int:
        """Return the literal that holds when no more than `bound` of these do."""
        return -self.at_least(bound + 1, literals)

    def require(self, literal: int) -> None:
        """Allow only those choices that make the literal true."""
        self.required.append(literal)

    def reward(self, literal: int, weight: int) -> None:
        """Add a goal. Rewards for a literal and for its negation cancel."""
        weight += self.goals.pop(literal, 0) - self.goals.pop(-literal, 0)
        if weight:
            self.goals[literal if weight > 0 else -literal] = abs(weight)

    def add_cost(self, cost: int) -> None:
        """Add a goal that is never met, since not every file format has constants."""
        if cost:
            self.reward(self.constant(False), cost)

    def require_order(self, lesser: Sequence[int], greater: Sequence[int]) -> None:
        """Order two binary numbers: each digit decides, or else hands the question to the next."""
        rest: list[int] = []
        for low, high in zip(reversed(lesser), reversed(greater), strict=True):
            rest = [self.at_least(1 + len(rest), [-low, high, *rest])]
        self.required += rest

    def sign(self, bits: Sequence[bool]) -> None:
        """Fix some last variables, so that a solution shows which circuit it belongs to."""
        self.required += [n if bit else -n for n, bit in enumerate(bits, self.variables + 1)]
        self.marks = len(bits)

    def implications(self) -> Iterator[tuple[int, AtLeast]]:
        """Yield pairs "this literal implies that rule", in just the directions that matter."""
        wanted = {*self.goals, *self.required}
        for rule, variable in reversed(self.gates.items()):
            for literal in (variable, -variable):
                if literal in wanted:
                    implied = rule if literal > 0 else rule.negated()
                    wanted.update(implied.literals)
                    yield literal, implied

    def true_literals(self, chosen: Sequence[bool]) -> set[int]:
        """Return the true literal of every choice and gate."""
        true = {number if taken else -number for number, taken in enumerate(chosen, 1)}
        for rule, variable in self.gates.items():
            true.add(variable if rule.holds(true) else -variable)
        return true

    def chosen_in(self, true: Container[int]) -> tuple[bool, ...]:
        """Return the choices that these true literals make."""
        return tuple(number in true for number in range(1, self.choices + 1))

    def allows(self, chosen: Sequence[bool]) -> bool:
        """Say whether the choices meet the required literals."""
        return not self.required or self.true_literals(chosen).issuperset(self.required)

    def cost(self, chosen: Sequence[bool]) -> int:
        """Return the weight of the goals that the choices miss."""
        return self.missed(self.true_literals(chosen))

    def missed(self, true: Container[int]) -> int:
        """Return the weight of the goals that are not among these true literals."""
        return sum(weight for literal, weight in self.goals.items() if literal not in true)


@dataclass(frozen=True)
class Request:
    """A request says which solver is to run, and within what limits."""

    solver: str
    seconds: float
    counted: bool = False  # measure `seconds` in the solver's own steps, which repeat exactly
    seed: int = 0
    threads: int = 1
    large: bool = False  # complete search alone may find nothing, so stay near "no choice taken"
    interruptible: bool = False  # SIGINT asks for the best so far; only in a solver's own process


class Status(StrEnum):
    """A status says how far a solver got."""

    OPTIMAL = "optimal"
    FEASIBLE = "feasible"
    INFEASIBLE = "infeasible"  # no choices meet the required literals
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Solution:
    """A solution is a solver's answer, with or without choices."""

    status: Status
    chosen: tuple[bool, ...] = ()  # empty unless they were found
    bound: int = 0  # no choices cost less
    work: float = 0.0  # the solver's counted steps, in nominal seconds
    core: tuple[int, ...] = ()  # of a session that is infeasible: assumptions that make it so

    @property
    def found(self) -> bool:
        """Say whether the solver found choices that meet the required literals."""
        return self.status in (Status.OPTIMAL, Status.FEASIBLE)
