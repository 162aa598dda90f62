"""The limit `max_bytes` on a sparse network, as a constraint on a subproblem's choices."""

from dataclasses import dataclass, replace

import numpy as np

from bnnsolve.encoding.encoder import Encoder
from bnnsolve.export.size import Prices, prices, size_in_bytes
from bnnsolve.model import Model
from bnnsolve.network import Architecture
from bnnsolve.search.choices import Neighbourhood, weights_of
from bnnsolve.search.goals import Charge, Goals
from bnnsolve.search.packed import Perceptrons, unpack_network


@dataclass(frozen=True)
class SizeLimit:
    """A solver steers by the prices of the parts, and its answer is then measured exactly."""

    max_bytes: int
    architecture: Architecture
    encoder: Encoder
    prices: Prices

    @staticmethod
    def of(max_bytes: int | None, shape: Architecture, encoder: Encoder) -> "SizeLimit | None":
        """Return the limit, or None if no choice of weights can change whether it is met."""
        if max_bytes is None or shape.kind == "binary":
            return None
        return SizeLimit(max_bytes, shape, encoder, prices(encoder))

    def spare_bytes(self, perceptrons: Perceptrons) -> int:
        """Return by how many bytes the network is smaller than it may be."""
        network = unpack_network(perceptrons, self.architecture)
        return self.max_bytes - size_in_bytes(Model(network, self.encoder))

    def constrain(self, goals: Goals, area: Neighbourhood, now: Perceptrons) -> Goals:
        """Return the goals, with the condition that the choices add no more than is spare."""
        weights = weights_of(now, np.arange(len(now.signs)), self.architecture.inputs)
        fixed, needs = weights != 0, np.count_nonzero(weights, axis=1) - now.reaches
        charges: list[Charge] = []
        users: dict[int, list[int]] = {}
        for gate, number in enumerate(area.perceptrons.tolist()):
            conditions = area.conditions(gate)
            for position, literal in conditions:
                charges.append((self.prices.weight, [literal]))
                users.setdefault(position, []).append(literal)
                fixed[number, position] &= literal > 0
            # A perceptron with no conditions is stored only if it always fires.
            lowered, steps = area.steps(gate)
            last_idle = lowered - needs[number]
            if not fixed[number].any() and last_idle < len(steps):
                always = [-steps[last_idle]] if last_idle >= 0 else []
                charges.append((self.prices.perceptron, [each for _, each in conditions] + always))
        for position, literals in users.items():
            if (price := int(self.prices.inputs[position])) and not fixed[:, position].any():
                charges.append((price, literals))
        if not fixed.any():
            charges.append((self.prices.table_end, [n for each in users.values() for n in each]))
        spent = sum(price for price, literals in charges if min(literals, default=0) < 0)
        return replace(goals, charges=charges, room=spent + self.spare_bytes(now))
