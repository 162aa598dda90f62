"""The rows around one row, and what bounds alone say about their classes."""

from functools import cached_property

import numpy as np

from bnnsolve.analysis import kernels
from bnnsolve.analysis.question import Question
from bnnsolve.analysis.space import Space
from bnnsolve.arrays import Flags, Ints, Shorts


class Region:
    """A region holds the rows whose parts are all in allowed states.

    A budget limits how many parts may differ from `row`, whose own states must then be allowed.
    A budget of None sets no limit. The question is always whether some row loses `target`.
    """

    def __init__(self, space: Space, row: Ints, allowed: Flags, target: int) -> None:
        self.space, self.row, self.target = space, row, target
        moves = allowed.copy()
        moves[row] = False
        movable = np.logical_or.reduceat(moves, space.starts[:-1])
        self.states = np.flatnonzero(allowed & movable[space.part_of])
        self.parts = space.part_of[self.states]
        self.starts = _starts(self.parts)
        self.gains = space.agreement.take(self.states, 0) - space.agreement.take(row[self.parts], 0)
        self.needs = space.shortfall(row)
        self.least, self.most = kernels.extremes(self.gains, self.starts)

    @property
    def size(self) -> int:
        """Return the number of parts that can change."""
        return len(self.starts) - 1

    def rivals(self, budget: int | None) -> list[int]:
        """List the classes that the bounds leave a chance to win, the likeliest first."""
        least, most = self._bounds(budget)
        space = self.space
        lead = space.votes(most >= self.needs) - space.votes(least >= self.needs)[self.target]
        lead[self.target :] -= 1  # a tie goes to the lowest class
        lead[self.target] = -1
        hopeful = np.flatnonzero(lead >= 0)
        return [*map(int, hopeful[np.argsort(-space.votes(self.needs <= 0)[hopeful], stable=True)])]

    def question(self, rival: int, budget: int | None) -> Question:
        """Ask about one of `rivals`, without the perceptrons and options that cannot matter."""
        per_class = self.space.network.architecture.per_class
        theirs, ours = (np.arange(per_class) + per_class * each for each in (rival, self.target))
        least, most = self._bounds(budget)
        needs = np.append(self.needs[theirs], 1 - self.needs[ours])
        sure = np.append(least[theirs], -most[ours]) >= needs
        undecided = (np.append(most[theirs], -least[ours]) >= needs) & ~sure
        enough = per_class + (rival > self.target) - int(sure.sum())
        gains = np.hstack([self.gains[:, theirs], -self.gains[:, ours]])[:, undecided]

        limit = budget if budget is not None and budget < self.size else 0
        costs = ((self.states != self.row[self.parts]) & (limit > 0)).astype(np.int64)
        # An option can be dominated only by one that costs no more and gains no less in all.
        order = np.lexsort((-gains.sum(axis=1), costs, self.parts))
        order = order[kernels.undominated(gains[order], self.starts)]
        # The search prunes soonest if the parts that matter most come first.
        low, high = kernels.extremes(gains[order], _starts(self.parts[order]))
        rank = np.repeat((low - high).sum(axis=1), np.diff(_starts(self.parts[order])))
        order = order[np.argsort(rank, stable=True)]
        return Question(
            self.states[order],
            _starts(self.parts[order]),
            costs[order],
            gains[order],
            needs[undecided].astype(np.int16),
            enough,
            limit,
        )

    def after_one_change(self) -> Ints | None:
        """Try every single change. Return a row that loses `target`, or None if there is none."""
        classes = self.space.classes_of(self.gains, self.needs)
        if not len(lost := np.flatnonzero(classes != self.target)):
            return None
        # The part that has the most such states is the likeliest to have a mild one.
        parts = self.parts[lost]
        return self.changed(self.states[lost[np.bincount(parts)[parts].argmax(0, keepdims=True)]])

    def changed(self, states: Ints) -> Ints:
        """Return the row with the given states in place of its own."""
        row = self.row.copy()
        row[self.space.part_of[states]] = states
        return row

    def _bounds(self, budget: int | None) -> tuple[Shorts, Shorts]:
        """Return the least and the most that changes within the budget add to each perceptron."""
        if budget is None or budget >= self.size:
            return self.least.sum(axis=0), self.most.sum(axis=0)
        return self._by_budget[0][budget - 1], self._by_budget[1][budget - 1]

    @cached_property
    def _by_budget(self) -> tuple[Shorts, Shorts]:
        least, most = np.sort(self.least, axis=0), np.sort(self.most, axis=0)[::-1]
        return least.cumsum(axis=0, dtype=np.int16), most.cumsum(axis=0, dtype=np.int16)


def _starts(parts: Ints) -> Ints:
    """Return where each run of equal numbers starts, and where the last one ends."""
    edges = np.ones(len(parts) + 1, np.bool_)
    edges[1:-1] = parts[1:] != parts[:-1]
    return np.flatnonzero(edges)
