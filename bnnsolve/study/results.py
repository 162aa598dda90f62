"""This module declares the format of a study's results.json."""

import msgspec

from bnnsolve.study.settings import StudySettings

FORMAT = 1


class Data(msgspec.Struct, frozen=True):
    """The data are named by their file, and counted by their parts."""

    file: str
    sha256: str
    test_file: str | None
    label: str
    learning_rows: int
    validation_rows: int
    test_rows: int


class Point(msgspec.Struct, frozen=True):
    """A point is one λ, with its errors at convergence as means over runs or folds."""

    strength: float
    learning_error: float
    validation_error: float


class Tested(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Every model is tested once."""

    test_error: float  # a rate from 0 to 1, or the mean squared error
    normalised_loss: float
    bits: int
    bytes: int | None = None  # since 0.3.0


class TestedNetwork(Tested, frozen=True, kw_only=True):
    """A network that was trained by backpropagation also tells of its training."""

    file: str
    validation_error: float
    mean_validation_error: float | None = None  # over the restarts; since 0.3.0
    epochs: int
    freezing_epoch: int | None = None
    strength: float | None = msgspec.field(default=None, name="lambda")
    search: list[Point] = []


class TestedBaseline(Tested, frozen=True, kw_only=True):
    """A baseline is a model to compare the networks with."""

    model: str


class Difference(msgspec.Struct, frozen=True):
    """A difference between two models' test losses has a mean and an interval."""

    mean: float
    low: float
    high: float


class Comparison(msgspec.Struct, frozen=True):
    """The leader has the least test error, and wins if every interval excludes zero."""

    winner: str | None
    leader: str
    behind_by: dict[str, Difference]


class Results(msgspec.Struct, frozen=True):
    """The results are all the figures of a study."""

    format: int
    bnnsolve: str
    data: Data
    settings: StudySettings
    networks: dict[str, TestedNetwork]
    baselines: dict[str, TestedBaseline]
    chosen: str
    overfits: bool
    comparison: Comparison
