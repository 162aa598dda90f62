"""One search, or several from different seeds. The most robust wins; held-out rows have no say."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from bnnsolve.encoding.examples import Examples
from bnnsolve.model import Model
from bnnsolve.network import Network
from bnnsolve.parallel import Link
from bnnsolve.parallel.pool import open_pool
from bnnsolve.progress import Listener, Progress, Stop
from bnnsolve.search.result import SearchResult
from bnnsolve.search.settings import Settings
from bnnsolve.training.dataset import Dataset
from bnnsolve.training.metrics import Accuracy
from bnnsolve.training.result import Restart, Restarts, check_count
from bnnsolve.training.spread import Spread, reseeded

Search = Callable[[Examples, Settings, Network | None, Listener, Stop], SearchResult]


@dataclass
class Searches:
    """The best that is known of each search. One thread may read while others report."""

    dataset: Dataset
    examples: Examples
    settings: Settings
    spread: Spread
    _latest: dict[int, Progress] = field(default_factory=dict)
    _finished: set[int] = field(default_factory=set)
    _scores: dict[int, tuple[SearchResult, float]] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def run(self, search: Search, listener: Listener, stop: Stop) -> None:
        """Run every search to its end, or until `stop` is set."""
        count, start = self.spread.restarts, self.dataset.start
        settings, slots = self.spread.share(self.settings) if count > 1 else (self.settings, 1)
        network = start.model.network if start else None
        tasks = [
            partial(_task, search, self.examples, reseeded(settings, number), network)
            for number in range(count)
        ]

        def hear(number: int, event: Progress) -> None:
            self._note(number, event)
            fraction = sum(each.fraction for each in self._latest.copy().values()) / count
            which = f"restart {number + 1} of {count}, " if count > 1 else ""
            listener(Progress(fraction, which + event.stage, event.best))

        if count == 1 and self.spread.scheduler is None:
            self._collect(0, tasks[0](Link(stop, partial(hear, 0))))
            return
        with open_pool(self.spread.scheduler, slots, stop) as pool:
            for number, result in pool.run(tasks, hear):
                self._collect(number, result)
                hear(number, self._latest[number])
        if not self._latest:  # the stop came before any task had a word to say
            self._collect(0, tasks[0](Link(stop, partial(hear, 0))))

    def best(self) -> tuple[SearchResult, Restarts | None]:
        """Return the winner so far, and an account of the searches if there are several."""
        with self._lock:
            finished = self._finished.copy()
            results = {n: event.best for n, event in sorted(self._latest.items()) if event.best}
        if self.spread.restarts == 1:
            return replace(results[0], interrupted=not finished), None
        runs = [self._entry(n, result, n in finished) for n, result in results.items()]
        chosen = max(runs, key=lambda run: run.robust_accuracy).number  # the first of equals
        faults = [result.solver_error for result in results.values() if result.solver_error]
        winner = replace(
            results[chosen - 1],
            interrupted=len(finished) < self.spread.restarts,
            solver_error=faults[0] if faults else None,
        )
        return winner, Restarts(self.spread.restarts, chosen, runs)

    def _note(self, number: int, event: Progress) -> None:
        """News can come late, or from a search that began again when its worker died."""
        with self._lock:
            newer = event.fraction >= self._latest.get(number, event).fraction
            if event.best and newer and number not in self._finished:
                self._latest[number] = event

    def _collect(self, number: int, result: SearchResult) -> None:
        if self.spread.restarts > 1 and not result.interrupted:  # `train` verifies the winner
            check_count(result.network, self.examples, result.correct)
        with self._lock:
            self._latest[number] = Progress(1.0, "finished", result)
            if not result.interrupted:
                self._finished.add(number)

    def _entry(self, number: int, result: SearchResult, finished: bool) -> Restart:
        if number not in self._scores or self._scores[number][0] is not result:
            ranking = self.dataset.ranking(self.settings.class_weight)
            self._scores[number] = (
                result,
                ranking.score(Model(result.network, self.examples.encoder)),
            )
        accuracy = Accuracy(result.correct, len(self.examples)).percent if finished else None
        seconds, score = result.report.history[-1].seconds, self._scores[number][1]
        return Restart(number + 1, result.settings.seed, finished, seconds, accuracy, score)


def _task(
    search: Search, examples: Examples, settings: Settings, start: Network | None, link: Link
) -> SearchResult:
    return search(examples, settings, start, link.report, link.stop)
