"""What a model file says about itself: enough to build the same model again from its data."""

import base64
import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from bnnsolve.encoding.fitting import Columns
from bnnsolve.errors import InputError
from bnnsolve.files import read_bytes
from bnnsolve.search.settings import PLAIN, Settings
from bnnsolve.shapes import Misfit, check, shape_of

FORMAT = 1
PIECE = 64  # characters to a line, since some solvers read comments into small buffers
HEAD_BYTES = 10**7


@dataclass(frozen=True)
class Recipe:
    """The options that decide a model."""

    label: str | None
    drop: list[str]
    keep: list[str]
    header: bool | None
    per_class: int
    batch: int
    seed: int
    margin: int
    symmetry: bool

    @property
    def columns(self) -> Columns:
        return Columns(self.label, self.drop, self.keep)

    @property
    def settings(self) -> Settings:
        shared = {name: getattr(self, name) for name in ("per_class", "batch", "seed", "margin")}
        return Settings("cpsat", workers=1, blend=0.0, **PLAIN | shared)


@dataclass(frozen=True)
class Manifest:
    format: int
    recipe: Recipe
    data: dict[str, str]  # source, file and sha256, as in a run's record
    circuit: str  # the checksum of the subproblem
    variables: int  # in the file

    def lines(self) -> list[str]:
        """Base64 passes unchanged through comments, and through either form of CP-SAT's file."""
        text = base64.b64encode(json.dumps(asdict(self)).encode()).decode()
        return [f"bnnsolve:{text[at : at + PIECE]};" for at in range(0, len(text), PIECE)]

    @staticmethod
    def read(path: Path) -> "Manifest":
        pieces = re.findall(rb"bnnsolve:([A-Za-z0-9+/=]+);", read_bytes(path, HEAD_BYTES))
        if not pieces:
            raise InputError(
                f"{path}: not a model from `bnnsolve encode`, or its comments are gone"
            )
        try:
            stored = json.loads(base64.b64decode(b"".join(pieces)))
            check(stored, {"format": int})
            if stored["format"] <= FORMAT:
                check(stored, {"recipe": shape_of(Recipe), "circuit": str, "variables": int})
                check(stored, {"data": {"source": str, "file": str, "sha256": str}})
                return Manifest(**stored | {"recipe": Recipe(**stored["recipe"])})
        except (Misfit, ValueError, TypeError, RecursionError):
            raise InputError(f"{path}: the comments that begin `bnnsolve:` are damaged") from None
        raise InputError(f"{path}: model format {stored['format']} needs a newer bnnsolve")
