"""The two ways to answer a question without a solver: a greedy attack, and a complete search."""

import numpy as np

from bnnsolve.analysis import kernels
from bnnsolve.analysis.question import Question
from bnnsolve.arrays import Ints


def attack(question: Question, steps: int) -> Ints | None:
    """Return states with which the rival wins, if greedy steps find some.

    The steps that spend the budget come on top of `steps`.
    """
    chosen = question.starts[:-1].copy()
    options, budget = (question.gains, question.starts, question.costs), question.budget
    found = kernels.attack(
        *options, question.needs, question.enough, budget, steps + budget, chosen
    )
    return question.states[chosen] if found else None


class Search:
    """A search tries every choice of options that the bounds do not rule out, depth first."""

    def __init__(self, question: Question) -> None:
        self.question, starts, count = question, question.starts, len(question.needs)
        gains = np.zeros((len(question.states), count + -count % kernels.LANES), np.int16)
        gains[:, :count] = question.gains
        # The perceptrons that fill the last lanes need 1 and gain nothing, so they never count.
        needs = np.ones((len(starts), gains.shape[1]), np.int16)
        needs[0, :count] = question.needs
        left = np.full(len(starts), question.budget)
        self._options = gains, starts, question.costs
        self._reach = kernels.reach_of(*self._options, question.budget)
        self._path = kernels.Path(np.zeros(1, np.int64), starts - 1, left, needs)

    def run(self, steps: int) -> bool:
        """Go on for at most so many steps, and say whether the search has ended."""
        kernels.search(*self._options, self._reach, self.question.enough, steps, self._path)
        return not 0 <= self._path.depth[0] < len(self.question.starts) - 1

    @property
    def states(self) -> Ints | None:
        """Return the states that an ended search has found, or None if there are none."""
        return None if self._path.depth[0] < 0 else self.question.states[self._path.chosen[:-1]]


def compile_kernels() -> None:
    """Answer a tiny question both ways, so that no row's time is spent on compiling."""
    options, gains = np.arange(2), np.array([[0], [1]], np.int16)
    question = Question(options, 2 * options, options, gains, np.ones(1, np.int16), 1, 1)
    kernels.classes_of(gains, np.ones(1, np.int64), 1)
    attack(question, 1)
    Search(question).run(1)
