"""A network as a whole: a sparse one's rules, and which columns decide its answers."""

from collections import Counter

import numpy as np

from bnnsolve.analysis.results import Importance, Overview, Rule
from bnnsolve.analysis.space import Space
from bnnsolve.model import Model
from bnnsolve.tables.table import Table

MOST_ROWS = 4000  # a larger table is sampled, and a smaller one is shuffled several times
MOST_OUTPUTS = 10**9  # of perceptrons, over all the rows and columns


def overview(model: Model, table: Table | None = None) -> Overview:
    """Return a sparse network's rules, and rank the columns if there are rows."""
    sparse = model.network.architecture.kind == "sparse"
    return Overview(rules(model) if sparse else None, rank_columns(model, table) if table else None)


def rules(model: Model) -> list[Rule]:
    """State each perceptron that can fire as a rule. Equal ones become one rule with more votes."""
    network, conditions = model.network, model.encoder.conditions
    votes: Counter[tuple[int, int, tuple[str, ...]]] = Counter()
    for number, (weights, need) in enumerate(zip(network.weights, network.needs, strict=True)):
        words = tuple(conditions[at].words(bool(weights[at] > 0)) for at in np.flatnonzero(weights))
        if need <= len(words):
            owner = number // network.architecture.per_class
            votes[(owner, int(need), words) if need > 0 else (owner, 0, ())] += 1
    ordered = sorted(votes, key=lambda rule: (rule[0], len(rule[2]), -votes[rule]))
    names = model.encoder.classes.names
    return [Rule(names[rule[0]], votes[rule], rule[1], [*rule[2]]) for rule in ordered]


def rank_columns(model: Model, table: Table) -> list[Importance]:
    """Rank the parts of a row by how often another row's value there changes the class."""
    rng = np.random.default_rng(0)
    space = Space(model, table.take(rng.permutation(len(table))[:MOST_ROWS]))
    outputs = len(space.parts) * model.network.architecture.perceptrons
    indexes = np.arange(np.clip(MOST_OUTPUTS // outputs, 100, MOST_ROWS)) % len(space.table)
    rows = space.rows[indexes] + space.starts[:-1]
    needs = np.array([*map(space.shortfall, rows)], dtype=np.int16)
    ranked = []
    for part, states in zip(space.parts, rows.T, strict=True):
        gains = space.agreement[rng.permutation(states)] - space.agreement[states]
        changed = space.votes(gains >= needs).argmax(axis=1) != space.classes[indexes]
        share = round(100 * float(changed.mean()), 2)
        ranked.append(Importance(part.feature.name, part.name, share, part.position))
    return sorted(ranked, key=lambda each: -each.changed)
