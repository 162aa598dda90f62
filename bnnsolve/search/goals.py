"""Goals as arrays: how a subproblem travels from the search to a solver's process."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from bnnsolve.arrays import Ints, Shorts
from bnnsolve.solvers.circuit import Subproblem

SHARED = 0

Order = tuple[list[int], list[int]]  # literals as two binary numbers, of which the first is no more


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
    present_cost: int | None = None  # if given, costs are the objective's own, not relative ones

    def hardened(self, flips: int) -> "Goals":
        """The same goals, with every sign to hold whichever `flips` inputs are flipped."""
        more = flips * np.sign(self.weights)[:, None] * (self.needs > 0)
        return replace(self, needs=(self.needs + more).astype(np.int16), present_cost=None)

    def subproblem(self) -> Subproblem:
        problem = Subproblem(choices=int(self.spans[-1]))
        spans = list(pairwise(self.spans.tolist()))
        literals = self.polarities * np.arange(1, problem.choices + 1, dtype=np.int32)
        per_goal = (
            self.needs.tolist(),
            self.sides.tolist(),
            self.bounds.tolist(),
            self.weights.tolist(),
        )
        for row, needs, sides, bounds, weight in zip(literals, *per_goal, strict=True):
            signs = [
                (side, problem.at_least(need, row[start:stop].tolist()))
                for (start, stop), need, side in zip(spans, needs, sides, strict=True)
                if need
            ]
            margins = [
                problem.at_least(bound, [sign for side, sign in signs if side in (SHARED, contest)])
                for contest, bound in enumerate(bounds)
                if bound
            ]
            problem.reward(problem.at_least(len(margins), margins), weight)
        if self.present_cost is not None:
            problem.add_constant(self.present_cost - problem.cost([False] * problem.choices))
        for lesser, greater in self.orders:
            problem.require_order(lesser, greater)
        return problem
