"""What a search reports as it goes, and when it ends. The search itself never prints."""

from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from bnnsolve.network import Network
from bnnsolve.search.settings import Settings


class Snapshot(Struct, frozen=True):
    """A snapshot says how good the best network was at one moment."""

    stage: str
    seconds: float
    objective: int
    correct: int  # of the training rows


class KindReport(Struct):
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


class MarginReport(Struct, frozen=True):
    """How many flipped inputs the correct rows of a batch survive."""

    rows: int  # the correct ones of the batch
    flips: int  # of any inputs, which the votes that win these rows survive
    proved: bool  # that one more is impossible


class BatchReport(Struct, frozen=True):
    """The whole-network model. With margin 0 its objective is the correct rows, else their cost."""

    rows: int
    status: str
    objective: int | None = None
    bound: int | None = None
    kept: bool = False
    gap: int | None = None  # between the bound and the weights that the run ends with
    max_margin: MarginReport | None = None


class Proof(Struct, frozen=True):
    """A proof says within what scope nothing better exists, and who showed it."""

    scope: Literal["neighbourhood", "batch", "data"]
    by: str
    statement: str


class SearchReport(Struct, frozen=True, kw_only=True):
    """A report tells what a search did. It is stored as the `search` key of a record."""

    objective_rows: int  # the training rows and the augmented ones
    rows_swept: int = 0  # by the annealer: rows times visits to every perceptron
    stages: list[Snapshot]  # the start, then the end of each stage
    neighbourhoods: list[KindReport] = []
    batch: BatchReport | None = None
    proofs: list[Proof] = []
    history: list[Snapshot]  # the last is that of the result's network


@dataclass(frozen=True)
class SearchResult:
    """A result holds the best network of a search, finished or under way."""

    network: Network
    settings: Settings  # with the defaults filled in
    correct: int  # of the training rows, for the verifier to check
    training_rows: int
    report: SearchReport
    improved: bool = True  # False if the network is still a random or empty start
    interrupted: bool = False
    solver_error: str | None = None  # why the solver failed; the network is the best until then

    @property
    def objective(self) -> int:
        """Return the network's cost on the rows of the objective."""
        return self.report.history[-1].objective

    @property
    def row_word(self) -> str:
        """Return the words for the rows of the objective."""
        return (
            "rows and augmented rows" if self.report.objective_rows > self.training_rows else "rows"
        )
