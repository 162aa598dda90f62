"""Everything that a user can choose about a search."""

import os
from dataclasses import dataclass, field
from typing import Any, Literal

from bnnsolve.errors import InputError
from bnnsolve.solvers import MAXSAT_SOLVERS, command_of

ENGINES = ("anneal", "cpsat", "maxsat")
DEFAULT_PER_CLASS = 15
MOST_SECONDS = 10**8  # three years; timers overflow not far above
MOST_VOTES = 4000  # votes and margins are added in 16 bits

# One model of the whole network that maximises the correct rows of a batch.
PLAIN: dict[str, Any] = {"free": "all", "margin": 0, "noise": 0.0, "start": "random"}


def all_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass(frozen=True)
class Settings:
    engine: str = "anneal"
    time: float = 60.0
    rounds: int | None = None  # switches the clock off
    seed: int = 0
    workers: int = field(default_factory=all_cores)
    start: str = "anneal"  # "random", or else the name of the given weights
    margin: int | None = None  # None: from the data
    noise: float | None = None  # None: from the data
    blend: float | None = None  # None: from the data
    emphasis: int = 2  # extra copies of borderline rows, where there is blending
    per_class: int = DEFAULT_PER_CLASS
    batch: int = 400
    free: int | Literal["all"] | None = None  # None: adapts
    solver: str = "rc2"  # or the command of an external one
    symmetry: bool | None = None  # break it in a whole network; None: if that is small
    max_margin: bool = False

    def __post_init__(self) -> None:
        if self.engine not in ENGINES:
            raise InputError(f"unknown engine {self.engine!r}; choose from {', '.join(ENGINES)}")
        if self.solver not in MAXSAT_SOLVERS:
            command_of(self.solver)
        if self.max_margin and (self.engine == "anneal" or (self.free, self.margin) != ("all", 0)):
            raise InputError("max-margin is for cpsat and maxsat, with free 'all' and margin 0")
        if not 0 < self.time <= MOST_SECONDS:
            raise InputError(f"time must be above 0 and at most {MOST_SECONDS} s, not {self.time}")
        for name, chance in (("noise", self.noise), ("blend", self.blend)):
            if chance is not None and not 0 <= chance < 1:
                raise InputError(f"{name} must be at least 0 and below 1, not {chance}")
        for name, least, most in (
            ("rounds", 1, 10**9),
            ("seed", 0, 2**63),
            ("workers", 1, 1024),
            ("margin", 0, MOST_VOTES),
            ("emphasis", 0, 100),
            ("per_class", 1, MOST_VOTES),
            ("batch", 1, 10**9),
            ("free", 1, 10**9),
        ):
            value = getattr(self, name)
            if value is None or (name, value) == ("free", "all"):
                continue
            if not (hasattr(value, "__index__") and least <= value <= most):
                raise InputError(
                    f"{name} must be a whole number from {least} to {most}, not {value!r}"
                )

    @property
    def back_end(self) -> str | None:
        return {"anneal": None, "cpsat": "cpsat", "maxsat": self.solver}[self.engine]
