"""The one question behind certificates and explanations, and its circuit for the solvers."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bnnsolve.arrays import Ints, Shorts
from bnnsolve.solvers.circuit import Circuit


@dataclass(frozen=True)
class Question:
    """Can one rival class win, with one option for each part and within the budget?

    A perceptron helps the rival if the gains of the chosen options reach its need. That is one of
    the rival's that fires, or one of the row's own class that does not.
    """

    states: Ints  # the state that each option stands for
    starts: Ints  # of each part's options, of which the first costs nothing
    costs: Ints  # 0 or 1 for each option, ascending within a part
    gains: Shorts  # options x perceptrons
    needs: Shorts
    enough: int  # helping perceptrons for the rival to win
    budget: int

    def circuit(self) -> Circuit:
        """Return a circuit whose one goal is the rival's win. No choice means the first option."""
        parts = len(self.starts) - 1
        circuit = Circuit(len(self.states) - parts)
        choices = [
            [*range(first - part + 1, end - part)]
            for part, (first, end) in enumerate(pairwise(self.starts.tolist()))
        ]

        for literals in choices:
            circuit.require(circuit.at_most(1, literals))
        if self.costs.any():
            circuit.require(circuit.at_most(self.budget, range(1, circuit.choices + 1)))
        helping = [
            _reaching(circuit, need, gains, choices)
            for need, gains in zip(self.needs.tolist(), self.gains.T.tolist(), strict=True)
        ]
        circuit.reward(circuit.at_least(self.enough, helping), 1)
        return circuit

    def decode(self, chosen: tuple[bool, ...]) -> Ints:
        """Return each part's state, given a solver's values for the circuit's choices."""
        options = self.starts[:-1].copy()
        taken = np.delete(np.arange(len(self.states)), options)[np.array(chosen, dtype=bool)]
        options[np.searchsorted(self.starts, taken, side="right") - 1] = taken
        return self.states[options]


def _reaching(circuit: Circuit, need: int, gains: list[int], choices: list[list[int]]) -> int:
    """Return the literal that says that the gains reach the need. Each is counted in unary."""
    steps, first = [], 0
    for literals in choices:
        default, *others = own = gains[first : first + len(literals) + 1]
        first += len(own)
        need -= min(own)
        for below, level in pairwise(sorted(set(own))):
            # These choices take the part across the level, from the side of its first option.
            across = [
                literal
                for literal, gain in zip(literals, others, strict=True)
                if (gain >= level) != (default >= level)
            ]
            crossed = circuit.at_least(1, across)
            steps += [-crossed if default >= level else crossed] * (level - below)
    return circuit.at_least(need, steps)
