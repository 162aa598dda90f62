"""Everything that a user can choose about a search."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

from bnnsolve.errors import InputError
from bnnsolve.solvers import MAXSAT_SOLVERS, command_of

ENGINES = ("anneal", "cpsat", "maxsat")
NETWORKS = ("auto", "binary", "sparse")
DEFAULT_PER_CLASS = 15
DEFAULT_SECONDS = 60.0
MOST_SECONDS = 10**8  # three years; timers overflow not far above
MOST_VOTES = 4000  # votes and margins are added in 16 bits

# One model of the whole network that maximises the correct rows of a batch.
PLAIN: dict[str, Any] = {"free": "all", "margin": 0, "noise": 0.0, "start": "random"}


def all_cores() -> int:
    """Return the number of cores that this process may use, within any container's quota."""
    from joblib import cpu_count  # It is slow to import, and most commands never ask.

    return int(cpu_count())


@dataclass(frozen=True)
class Settings:
    """The options of a search. None leaves the choice to the data."""

    engine: str = "anneal"
    time: float | None = None  # in seconds
    rounds: int | None = None  # counted work, which repeats exactly
    seed: int = 0
    workers: int = field(default_factory=all_cores)
    start: str = "anneal"  # "random", or else the name of the given weights
    margin: int | None = None
    noise: float | None = None
    blend: float | None = None
    emphasis: int = 2  # extra copies of borderline rows, where there is blending
    per_class: int | None = None
    batch: int = 400
    free: int | Literal["all"] | None = None  # None: adapts
    solver: str = "rc2"  # or the command of an external one
    symmetry: bool | None = None  # break it in a whole network; None: if that is small
    max_margin: bool = False
    network: str = "auto"
    max_bytes: int | None = None  # of the tables in the C header
    class_weight: str | None = None  # or "balanced"
    warp: float | None = None  # the strength with which images are distorted
    price: float | None = None  # of a non-zero weight of a sparse network, in votes of one row
    jitter: float | None = None  # how far a sparse network's numbers move, as a share of levels

    def __post_init__(self) -> None:
        if self.engine not in ENGINES:
            raise InputError(f"unknown engine {self.engine!r}; choose from {', '.join(ENGINES)}")
        if self.network not in NETWORKS:
            raise InputError(f"`network` must be {' or '.join(NETWORKS)}, not {self.network!r}")
        if self.class_weight not in (None, "balanced"):
            raise InputError(f"`class_weight` can only be 'balanced', not {self.class_weight!r}")
        if self.solver not in MAXSAT_SOLVERS:
            command_of(self.solver)
        if self.max_margin and (self.engine == "anneal" or (self.free, self.margin) != ("all", 0)):
            raise InputError(
                "`max_margin` is for cpsat and maxsat, with `free='all'` and `margin=0`"
            )
        if self.max_margin and self.network == "sparse":
            raise InputError("`max_margin` is for binary networks only")
        if self.time is not None and not 0 < self.time <= MOST_SECONDS:
            raise InputError(
                f"`time` must be above 0 and at most {MOST_SECONDS} s, not {self.time}"
            )
        for name, limit in (("noise", 1), ("blend", 1), ("jitter", 1), ("warp", 5), ("price", 1e6)):
            value = getattr(self, name)
            if value is not None and not 0 <= value < limit:
                raise InputError(f"`{name}` must be at least 0 and below {limit:.0f}, not {value}")
        for name, least, most in (
            ("rounds", 1, 10**9),
            ("seed", 0, 2**63),
            ("workers", 1, 1024),
            ("margin", 0, MOST_VOTES),
            ("emphasis", 0, 100),
            ("per_class", 1, MOST_VOTES),
            ("max_bytes", 1, 10**12),
            ("batch", 1, 10**9),
            ("free", 1, 10**9),
        ):
            value = getattr(self, name)
            if value is None or (name, value) == ("free", "all"):
                continue
            if not (hasattr(value, "__index__") and least <= value <= most):
                raise InputError(
                    f"`{name}` must be a whole number from {least} to {most}, not {value!r}"
                )

    @property
    def seconds(self) -> float:
        """Return the time limit. Counted rounds have none, unless it is given as well."""
        return self.time or (math.inf if self.rounds else DEFAULT_SECONDS)

    @property
    def back_end(self) -> str | None:
        """Return the name of the exact solver, or None if the annealer works alone."""
        return {"anneal": None, "cpsat": "cpsat", "maxsat": self.solver}[self.engine]
