"""Several searches from different seeds. The most robust one wins; held-out rows have no say."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from bnnsolve.arrays import Signs
from bnnsolve.encoding.examples import Examples
from bnnsolve.parallel import Link, Stop
from bnnsolve.search.objective import Objective
from bnnsolve.search.packed import Rows
from bnnsolve.search.result import SearchResult
from bnnsolve.search.settings import Settings
from bnnsolve.training.accuracy import Accuracy
from bnnsolve.training.train import (
    Training,
    accuracy_on,
    packed_rows,
    reseeded,
    robust_copies,
    search_task,
    verified,
)


@dataclass
class Restarts:
    """The best that is known of each search. One thread may read while others report."""

    examples: Examples
    settings: Settings  # of the first search
    count: int
    start: Signs | None = None
    latest: dict[int, SearchResult] = field(default_factory=dict)
    finished: set[int] = field(default_factory=set)
    _robust: dict[int, tuple[SearchResult, Accuracy]] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def run(
        self,
        scheduler: str | None,
        slots: int,
        stop: Stop,
        watch: Callable[[int, SearchResult], None],
    ) -> None:
        """`watch` is called, on any thread, whenever more is known of a search."""
        tasks = [
            partial(search_task, self.examples, reseeded(self.settings, number), self.start)
            for number in range(self.count)
        ]

        def listen(number: int, outcome: SearchResult) -> None:
            self.hear(number, outcome)
            watch(number, outcome)

        if self.count == 1 and scheduler is None:  # a plain run does not wait for joblib to load
            self.collect(0, tasks[0](Link(stop, partial(listen, 0))))
            return
        from bnnsolve.parallel.pool import open_pool

        with open_pool(scheduler, slots, stop) as pool:
            # Compile the ranking now. With the searches elsewhere, Ctrl-C would wait for it.
            accuracy_on(self._copies, self.examples.inputs[:1].repeat(self._rows.classes, axis=0))
            for number, outcome in pool.run(tasks, listen):
                self.collect(number, outcome)
                watch(number, outcome)

    def hear(self, number: int, outcome: SearchResult) -> None:
        """News can come late, or from a search that began again when its worker died."""
        with self._lock:
            known = self.latest.get(number, outcome)
            if number not in self.finished and (
                outcome.report.history[-1].objective <= known.report.history[-1].objective
            ):
                self.latest[number] = outcome

    def collect(self, number: int, outcome: SearchResult) -> None:
        if self.count > 1 and not outcome.interrupted:  # the winner is verified when it is saved
            verified(self.examples, outcome)
        with self._lock:
            self.latest[number] = outcome
            if not outcome.interrupted:
                self.finished.add(number)

    @property
    def fraction(self) -> float:
        return (
            sum(
                outcome.report.history[-1].seconds / outcome.settings.seconds
                for outcome in self.latest.copy().values()
            )
            / self.count
        )

    def standing(self) -> tuple[Training, dict[str, Any] | None]:
        """The winner so far, and the record's account of the restarts if there are several."""
        finished, outcomes = self.finished.copy(), dict(sorted(self.latest.copy().items()))
        chosen, account = 0, None
        if self.count > 1:
            robust = {
                number: self._robust_accuracy(number, outcomes[number]) for number in outcomes
            }
            chosen = max(robust, key=robust.__getitem__)  # the first of equals
            account = {
                "asked": self.count,
                "chosen": chosen + 1,
                "runs": [
                    self._entry(number, outcome, number in finished, robust[number])
                    for number, outcome in outcomes.items()
                ],
            }
        # The record keeps the seed that the user gave, which also drew the held-out rows.
        winner = replace(
            outcomes[chosen],
            settings=replace(outcomes[chosen].settings, seed=self.settings.seed),
            interrupted=len(finished) < self.count,
        )
        return Training(self.examples, self._rows, winner), account

    def _entry(
        self, number: int, outcome: SearchResult, finished: bool, robust: Accuracy
    ) -> dict[str, Any]:
        last = outcome.report.history[-1]
        return {
            "number": number + 1,
            "seed": outcome.settings.seed,
            "finished": finished,
            "seconds": last.seconds,
            # Only a finished search's count has been through the verifier.
            "accuracy": Accuracy(last.correct, len(self.examples)).percent if finished else None,
            "robust_accuracy": robust.percent,
        }

    def _robust_accuracy(self, number: int, outcome: SearchResult) -> Accuracy:
        if number not in self._robust or self._robust[number][0] is not outcome:
            self._robust[number] = outcome, accuracy_on(self._copies, outcome.network.weights)
        return self._robust[number][1]

    @cached_property
    def _rows(self) -> Rows:
        return packed_rows(self.examples)

    @cached_property
    def _copies(self) -> Objective:
        return robust_copies(self.examples, self._rows)
