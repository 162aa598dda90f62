"""These are the choices that a user has about a study."""

import math
from dataclasses import dataclass, field
from typing import Literal

from bnnsolve.errors import InputError
from bnnsolve.search.settings import all_cores

ACTIVATIONS = ("tanh", "logistic", "relu")
OUTPUTS = ("softmax", "linear")
TASKS = ("classification", "regression")
LIMITS = {
    "hidden": (1, 10_000),
    "batch": (1, 10**9),
    "patience": (1, 10**6),
    "restarts": (1, 1000),
    "runs": (1, 1000),
    "binary_rounds": (1, 10**6),
    "seed": (0, 2**63),
    "workers": (1, 1024),
}


@dataclass(frozen=True)
class StudySettings:
    """These are the options of a study. None leaves the choice to the data."""

    task: str | None = None  # None: from the target
    train_size: int | None = None
    test_size: float = 0.2  # where there is no test file
    hidden: int = 20
    activation: str = "tanh"
    output: str | None = None  # None: softmax for classes, linear for a quantity
    batch: int = 16
    rate: float | None = None  # per example; None: from the size of the inputs
    momentum: float = 0.8
    patience: int = 50  # epochs, at least
    restarts: int = 10
    runs: int = 3  # for each λ, unless there are folds
    folds: int | Literal["loo"] | None = None
    binary_rounds: int | None = None  # of annealing; None: from the number of rows
    seed: int = 0
    workers: int = field(default_factory=all_cores)

    def __post_init__(self) -> None:
        for name, choices in (("task", TASKS), ("activation", ACTIVATIONS), ("output", OUTPUTS)):
            if (value := getattr(self, name)) not in (None, *choices):
                raise InputError(f"unknown {name} {value!r}; choose from {', '.join(choices)}")
        for name, (least, most) in LIMITS.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise InputError(f"`{name}` must be from {least} to {most:,}, not {value}")
        if self.rate is not None and not 0 < self.rate < math.inf:
            raise InputError(f"`rate` must be above 0, not {self.rate}")
        if not 0 <= self.momentum < 1:
            raise InputError(f"`momentum` must be at least 0 and below 1, not {self.momentum}")
        if not 0 < self.test_size < 1:
            raise InputError(f"`test_size` is a fraction above 0 and below 1, not {self.test_size}")
        if self.folds not in (None, "loo") and not (
            isinstance(self.folds, int) and self.folds >= 2
        ):
            raise InputError(f"`folds` is a number from 2, or 'loo', not {self.folds!r}")
