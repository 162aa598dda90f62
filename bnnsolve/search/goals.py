"""Goals as arrays: how a subproblem travels from the search to a solver's process."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import numpy as np

from bnnsolve.arrays import Ints, Shorts
from bnnsolve.solvers.circuit import Circuit

SHARED = 0

Order = tuple[list[int], list[int]]  # literals as two binary numbers, of which the first is no more
Charge = tuple[int, list[int]]  # bytes that are spent if any of the literals holds


@dataclass(frozen=True)
class Goals:
    """A goal asks that one row lead its rivals by some margin, or stands for many equal ones.

    It has a sign gate for each perceptron that can still go either way, and a contest for each
    rival that can still catch up. A contest counts the shared gates, which are those of the row's
    own class, and the gates on its own side, which are the rival's and are negated already.
    """

    spans: Ints  # perceptron g owns the choices from spans[g] up to spans[g + 1]
    polarities: Shorts  # goal x choice: +1 if taking the choice helps its gate, -1 if it hinders
    needs: Shorts  # goal x perceptron: how many choices must help; 0 where there is no gate
    sides: Shorts  # goal x perceptron: the contest that counts the gate, or SHARED
    bounds: Shorts  # goal x contest: how many gates must hold; 0 where there is no contest
    weights: Ints  # negative where it pays to miss the goal
    orders: Sequence[Order] = ()  # these break symmetries
    present_cost: int | None = None  # if given, costs are absolute, and this is that of no change
    scale: int = 1  # the circuit's cost for each unit of the objective, so that prices are whole
    price: int = 0  # of a non-zero weight, in the circuit's units
    conditions: Sequence[int] = ()  # a literal for each non-zero weight that the choices decide
    charges: Sequence[Charge] = ()
    room: int = 0  # the bytes that the charges may come to

    def priced(self, price: float, added_weights: Ints, orders: Sequence[Order]) -> "Goals":
        """Return the same goals with a price, to the nearest hundredth, on each non-zero weight."""
        hundredths = round(100 * price)
        unit, literals = math.gcd(100, hundredths), added_weights * np.arange(1, self.spans[-1] + 1)
        conditions = literals[literals != 0].tolist()
        return replace(
            self, scale=100 // unit, price=hundredths // unit, conditions=conditions, orders=orders
        )

    def unscaled(self, cost: int) -> int:
        """Return a cost of the circuit in the objective's units, rounded as the objective does."""
        return (2 * cost + self.scale) // (2 * self.scale)

    def hardened(self, flips: int) -> "Goals":
        """Return the same goals, with every sign to hold whichever `flips` inputs are flipped."""
        more = flips * np.sign(self.weights)[:, None] * (self.needs > 0)
        return replace(self, needs=(self.needs + more).astype(np.int16), present_cost=None)

    def circuit(self) -> Circuit:
        """Return the circuit of the goals. Stored model files rely on the order of its gates."""
        circuit, spans = Circuit(choices=int(self.spans[-1])), self.spans.tolist()
        numbers = np.arange(1, circuit.choices + 1, dtype=np.int32)
        gates, contests = _entries(self.needs, self.sides), _entries(self.bounds)
        for line, signs, bounds, weight in zip(
            self.polarities * numbers, gates, contests, self.weights.tolist(), strict=True
        ):
            literals, sides = line.tolist(), dict[int, list[int]]()
            for gate, need, side in signs:
                inputs = filter(None, literals[spans[gate] : spans[gate + 1]])
                sides.setdefault(side, []).append(circuit.at_least(need, inputs))
            shared = sides.pop(SHARED, [])
            won = [circuit.at_least(bound, shared + sides.get(side, [])) for side, bound in bounds]
            circuit.reward(circuit.at_least(len(won), won), self.scale * weight)
        for literal in self.conditions:
            circuit.reward(-literal, self.price)
        if self.present_cost is not None:
            circuit.add_cost(self.present_cost - circuit.cost([False] * circuit.choices))
        for lesser, greater in self.orders:
            circuit.require_order(lesser, greater)
        if self.charges:
            unit = math.gcd(*(size for size, _ in self.charges))
            spent = [[circuit.at_least(1, users)] * (size // unit) for size, users in self.charges]
            circuit.require(circuit.at_most(self.room // unit, chain(*spent)))
        return circuit


def _entries(table: Shorts, *beside: Shorts) -> list[list[tuple[int, ...]]]:
    """List each line's non-zero entries: their column, their value, and those beside them."""
    lines, columns = np.nonzero(table)
    values = [each[lines, columns].tolist() for each in (table, *beside)]
    entries = [*zip(columns.tolist(), *values, strict=True)]
    return [entries[a:b] for a, b in pairwise(lines.searchsorted(range(len(table) + 1)).tolist())]
