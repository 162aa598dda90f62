"""What a search reports as it goes, and when it ends. The search itself never prints."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from bnnsolve.arrays import Signs
from bnnsolve.search.proofs import Proof, proofs_of
from bnnsolve.search.settings import Settings


@dataclass(frozen=True)
class Snapshot:
    """The best weights so far."""

    stage: str
    seconds: float
    objective: int
    correct: int  # of the training rows


@dataclass
class KindReport:
    """What the subproblems of one kind of neighbourhood came to."""

    name: str
    size: float
    tried: int = 0
    optimal: int = 0  # for the goals that the solver was given
    exact: int = 0  # of those, the ones that were given every goal
    improving: int = 0
    gain: int = 0
    building_seconds: float = 0.0  # picking the weights and reducing the rows
    solving_seconds: float = 0.0  # in the solver's process


@dataclass(frozen=True)
class MarginReport:
    rows: int  # the correct ones of the batch
    flips: int  # of any inputs, which the votes that win these rows survive
    proved: bool  # that one more is impossible


@dataclass(frozen=True)
class BatchReport:
    """The whole-network model. With margin 0 its objective is the correct rows, else their cost."""

    rows: int
    status: str
    objective: int | None = None
    bound: int | None = None
    kept: bool = False
    gap: int | None = None  # between the bound and the weights that the run ends with
    max_margin: MarginReport | None = None


@dataclass
class Outcome:
    """A search so far."""

    settings: Settings  # with the margin and the noise filled in
    weights: Signs
    training_rows: int
    objective_rows: int  # with the copies
    stages: list[Snapshot]  # the start, then the end of each stage
    history: list[Snapshot]  # the last is that of `weights`
    fraction: float = 0.0  # of the budget
    rows_swept: int = 0  # by the annealer: rows times visits to every perceptron
    neighbourhoods: list[KindReport] = field(default_factory=list)
    batch: BatchReport | None = None
    settled: int = 0  # neighbourhoods of `weights` that are proved to hold nothing better
    interrupted: bool = False

    @property
    def row_word(self) -> str:
        return "rows and copies" if self.objective_rows > self.training_rows else "rows"

    @property
    def proofs(self) -> list[Proof]:
        return [*proofs_of(self)]

    def to_json(self) -> dict[str, Any]:
        return {
            "objective_rows": self.objective_rows,
            "rows_swept": self.rows_swept,
            "stages": [*map(asdict, self.stages)],
            "neighbourhoods": [*map(asdict, self.neighbourhoods)],
            "batch": asdict(self.batch) if self.batch else None,
            "proofs": [proof._asdict() for proof in self.proofs],
            "history": [*map(asdict, self.history)],
        }


SearchResult = Outcome
Listener = Callable[[Outcome], None]
