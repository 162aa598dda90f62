"""The running account of a search, from which its progress events and its result are made."""

from dataclasses import dataclass, field
from typing import Any

from bnnsolve.network import Architecture
from bnnsolve.progress import Listener, Progress
from bnnsolve.search.budget import Budget
from bnnsolve.search.objective import Scored
from bnnsolve.search.packed import Perceptrons, unpack_network
from bnnsolve.search.problem import Problem
from bnnsolve.search.result import SearchReport, SearchResult, Snapshot
from bnnsolve.search.settings import Settings

SPACING = 1.1  # the ratio between the times of neighbouring snapshots


@dataclass
class History:
    """A history remembers the best network so far, and tells the listener of it."""

    architecture: Architecture
    settings: Settings
    problem: Problem
    budget: Budget
    listener: Listener
    best: Scored
    improved: bool  # given weights count as trained
    fraction: float = 0.0
    snapshots: list[Snapshot] = field(default_factory=list)
    stages: list[Snapshot] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)  # further fields of the report

    @staticmethod
    def begin(
        architecture: Architecture,
        settings: Settings,
        problem: Problem,
        budget: Budget,
        listener: Listener,
        first: Perceptrons,
        trained: bool,
    ) -> "History":
        """Return a history whose first stage is the start."""
        scored = problem.objective.score(first)
        history = History(architecture, settings, problem, budget, listener, scored, trained)
        history.note("start", (0, 0), 0, scored)
        history.close_stage()
        return history

    def note(self, stage: str, span: tuple[float, float], fraction: float, best: Scored) -> None:
        """Record `best`, at this fraction of a stage that takes `span` of the whole search."""
        snapshots = self.snapshots
        # The last entry is provisional, until enough time lies between it and the one before.
        provisional = len(snapshots) > 1 and snapshots[-1] not in self.stages
        if provisional and snapshots[-1].seconds < SPACING * snapshots[-2].seconds:
            snapshots.pop()
        correct = self.problem.count_correct(best)
        snapshots.append(Snapshot(stage, round(self.budget.elapsed, 4), best.cost, correct))
        self.improved |= best.cost < self.best.cost or best.cost == 0
        self.best, self.fraction = best, span[0] + fraction * (span[1] - span[0])
        self.listener(Progress(self.fraction, stage, self.result()))

    def close_stage(self) -> None:
        """Mark the latest snapshot as the end of its stage."""
        self.stages.append(self.snapshots[-1])

    def result(self) -> SearchResult:
        """Return the search as it stands. The result does not change as the search goes on."""
        report = SearchReport(
            objective_rows=len(self.problem.objective.rows.labels),
            stages=[*self.stages],
            history=[*self.snapshots],
            **self.details,
        )
        return SearchResult(
            unpack_network(self.best.perceptrons, self.architecture),
            self.settings,
            self.snapshots[-1].correct,
            len(self.problem.augmenter.rows.labels),
            report,
            self.improved,
            self.budget.stop.is_set(),
        )
