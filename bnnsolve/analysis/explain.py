"""Explanations: a minimal set of conditions that guarantees a row's class."""

import time
from collections.abc import Sequence

import numpy as np

from bnnsolve.analysis.certify import certificate
from bnnsolve.analysis.effort import Effort
from bnnsolve.analysis.prover import Answer, Inquiry, Prover
from bnnsolve.analysis.region import Region
from bnnsolve.analysis.results import Explanation, Requirement
from bnnsolve.analysis.space import Space
from bnnsolve.arrays import Floats
from bnnsolve.model import Model
from bnnsolve.progress import Listener, Stop, ignore
from bnnsolve.tables.table import Table

SHARE = 0.25  # of the time that is left, for one question, so that a hard one cannot take it all


def explain(
    model: Model,
    table: Table,
    *,
    columns: Sequence[str] = (),
    rows: Sequence[int] | None = None,
    effort: Effort | None = None,
    listener: Listener = ignore,
    stop: Stop | None = None,
) -> list[Explanation]:
    """Say why each row has its class, and find the smallest change that gives it another.

    That change is to the `columns` only, if any are named. `rows` are numbered from 1.
    """
    prover, space = Prover(effort or Effort(), stop or Stop()), Space(model, table, rows)
    changeable = space.changeable(columns)

    def work(index: int, inquiry: Inquiry) -> Explanation:
        began = time.perf_counter()
        nearest = certificate(space, index, changeable, None, prover.inquiry(0.5))
        reasons = Reasons(space, index, inquiry)
        minimal = reasons.drop_needless()
        reasons.widen()
        seconds = round(time.perf_counter() - began, 3)
        conditions, stage = reasons.requirements(), inquiry.stage
        return Explanation(
            nearest.row, nearest.predicted, conditions, minimal, stage, nearest, seconds
        )

    return prover.for_each(len(space.numbers), work, listener, "explained")


class Reasons:
    """Reasons are the states allowed to each part. They grow only as far as the class is proved."""

    def __init__(self, space: Space, index: int, inquiry: Inquiry) -> None:
        self.space, self.index, self.inquiry = space, index, inquiry
        self.row, self.target = space.row(index), int(space.classes[index])
        self.allowed = np.zeros_like(space.possible)
        self.allowed[self.row] = True
        self.kept: list[int] = []  # the parts that have a condition, the most important first

    def drop_needless(self) -> bool:
        """Free each part that the class does not depend on. Say whether the rest are all needed."""
        minimal, threat = True, self._threat()
        waiting = np.argsort(threat, stable=True).tolist()
        while waiting:
            # Freeing the weak parts first leaves the fewest conditions, but each free part makes
            # the proofs harder. Once they strain, a few strong parts use up the class's lead.
            part = waiting.pop(-1 if self.inquiry.strained else 0)
            states = np.arange(len(self.allowed))[self.space.states_of(part)]
            answer = self._allow(states[self.space.possible[states]].tolist(), SHARE)
            if answer.witness is not None:
                # Later steps only allow more, so this witness shows for good that it is needed.
                self.space.check(self.index, answer.witness)
            if not answer.impossible:
                self.kept.append(part)
                minimal &= answer.witness is not None
        self.kept.sort(key=lambda part: -threat[part])
        return minimal

    def widen(self) -> None:
        """Let each condition take in further values, where that is quick to prove."""
        for part in self.kept:
            first = self.space.starts[part]
            for run in self.space.parts[part].widenings(self.row[part] - first):
                states = [first + state for state in run]
                # Taking the whole run at once mostly works, or fails, at little cost.
                if len(states) == 1 or not self._allow(states, 0).impossible:
                    for state in states:
                        if not self._allow([state], 0).impossible:
                            break

    def requirements(self) -> list[Requirement]:
        """Return the conditions in the user's own columns and units."""
        space = self.space
        return [space.parts[p].requirement(self.allowed[space.states_of(p)]) for p in self.kept]

    def _allow(self, states: list[int], share: float) -> Answer:
        """Allow more states of one part, if it is proved that the class holds in them too."""
        new = [state for state in states if not self.allowed[state]]
        if not new:
            return Answer(impossible=True)
        trial = self.allowed.copy()
        trial[self.space.states_of(self.space.part_of[new[0]])] = False
        trial[new] = True
        answer = self.inquiry.ask(Region(self.space, self.row, trial, self.target), None, share)
        self.allowed[new] = answer.impossible
        return answer

    def _threat(self) -> Floats:
        """Estimate how far each part alone could move the perceptrons against the class."""
        space = self.space
        whole = Region(space, self.row, space.possible, self.target)
        fired = whole.needs <= 0
        classes = np.arange(len(fired)) // space.network.architecture.per_class
        votes, ours = space.votes(fired), classes == self.target
        harm = np.where(ours, -whole.least * fired, whole.most * ~fired)
        distance = np.where(fired, 1 - whole.needs, whole.needs)
        # Of the rivals, those with the most votes matter most.
        nearness = np.exp((votes - np.delete(votes, self.target).max()).clip(max=0) / 2)
        nearness /= nearness.sum() - 1
        threat = np.zeros(len(space.parts))
        weights = np.where(ours, 1, nearness[classes]) / np.sqrt(distance)
        threat[whole.parts[whole.starts[:-1]]] = harm @ weights
        return threat
