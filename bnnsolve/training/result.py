"""What training returns: a verified model, and how it came about."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct

from bnnsolve.encoding.examples import Examples, row_digests
from bnnsolve.errors import VerificationError
from bnnsolve.model import Model
from bnnsolve.network import Network
from bnnsolve.search.result import SearchResult
from bnnsolve.search.settings import Settings
from bnnsolve.training.dataset import Dataset
from bnnsolve.training.metrics import Accuracy, Scores

if TYPE_CHECKING:
    from bnnsolve.training.selection import Selection


class Candidate(Struct, frozen=True):
    """Settings that validation tried, and how they fared on training rows that were set aside."""

    network: str
    per_class: int | None
    margin: int | None
    noise: float | None
    blend: float | None
    jitter: float | None
    price: float | None
    bytes: int
    accuracy: float
    loss: float  # the least one wins
    chosen: bool = False


class Restart(Struct, frozen=True):
    """One of several searches."""

    number: int  # from 1
    seed: int
    finished: bool
    seconds: float
    accuracy: float | None  # on the training rows; None until the verifier has seen the weights
    robust_accuracy: float


class Restarts(Struct, frozen=True):
    """The searches of a run that has several, and which of them won."""

    asked: int
    chosen: int
    runs: list[Restart]


@dataclass(frozen=True)
class Result:
    """A run, finished or under way. Its model has been through the verifier."""

    dataset: Dataset
    asked: Settings  # as they were given; `search.settings` has the defaults filled in
    examples: Examples
    model: Model
    search: SearchResult
    selection: "Selection | None"
    restarts: Restarts | None
    started: str
    finished: bool  # False for a checkpoint

    @property
    def accuracy(self) -> Accuracy:
        """Return the accuracy on the training rows, which is no estimate of that on others."""
        return Accuracy(self.search.correct, len(self.examples))

    @property
    def robust_accuracy(self) -> float:
        """Return the score by which runs on the same rows are ranked."""
        return self.dataset.ranking(self.asked.class_weight).score(self.model)

    @property
    def improved(self) -> bool:
        """Say whether the weights are more than the random or empty start of a search."""
        return self.search.improved or self.dataset.start is not None

    @property
    def rows_seen(self) -> list[str]:
        """Return the fingerprint of every set of rows that has shaped the weights."""
        start = self.dataset.start
        return sorted({*(start.rows_seen if start else ()), self.examples.fingerprint})

    @property
    def held_out(self) -> Scores | None:
        """Score the held-out rows. A run that is still going never looks at them."""
        if not self._held_out_examples:
            return None
        matrix = self.model.confusion_matrix(self._held_out_examples)
        commonest = int(np.bincount(self.examples.labels).argmax())
        return Scores.of(matrix, self.model.encoder.classes.names, commonest)

    @property
    def leak(self) -> str | None:
        """Say why the held-out rows may not really be held out."""
        if self.finished and self.dataset.held_out and self.dataset.test_source:
            tables = self.dataset.table, self.dataset.held_out
            seen, tested = (set(row_digests(t, self.model.encoder).tolist()) for t in tables)
            # Where few distinct rows are possible, even new ones have all been met before.
            if tested <= seen and (tested == seen or 2 * len(seen) > len(self.examples)):
                return "every one of them is among the training rows"
        if self.dataset.start and len(self.rows_seen) > 1:
            return f"{self.dataset.start.name} may have been trained on them"
        return None

    @cached_property
    def _held_out_examples(self) -> Examples | None:
        table = self.dataset.held_out
        return Examples.encode(table, self.model.encoder) if table and self.finished else None


def check_count(network: Network, examples: Examples, claimed: int) -> None:
    """Have the verifier count the correct rows, and refuse weights whose count is another."""
    counted = int(network.confusion_matrix(examples.inputs, examples.labels).trace())
    if counted != claimed:
        raise VerificationError(
            f"the search counts {claimed} correct rows but the verifier {counted}; "
            "these weights were not written"
        )
