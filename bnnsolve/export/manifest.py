"""What a model file says about itself: enough to build the same model again from its data."""

import base64
import json
import re
from pathlib import Path
from typing import Literal

import msgspec

from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.fitting import Columns
from bnnsolve.errors import InputError
from bnnsolve.files import decode_json, read_bytes
from bnnsolve.network import Kind
from bnnsolve.search.settings import PLAIN, Settings
from bnnsolve.tables.sources import Reference

FORMAT = 2
PIECE = 64  # characters to a line, since some solvers read comments into small buffers
HEAD_BYTES = 10**8


class Recipe(msgspec.Struct, frozen=True, kw_only=True):
    """A recipe has the options that decide a model. Format 1 lacks those that have defaults."""

    label: str | None
    drop: list[str]
    keep: list[str]
    header: bool | None
    per_class: int | None
    batch: int
    seed: int
    margin: int
    symmetry: bool
    types: dict[str, str] = {}
    bias: bool | None = None
    one_vs_rest: str | None = None
    pixel_groups: int | Literal["contest"] | None = None
    network: Kind = "binary"
    price: float | None = None
    max_bytes: int | None = None
    class_weight: Literal["balanced"] | None = None

    @property
    def columns(self) -> Columns:
        """Return the choice of columns."""
        return Columns(**{name: getattr(self, name) for name in vars(Columns())})

    @property
    def settings(self) -> Settings:
        """Return the settings of the search that would solve the same model."""
        shared = {
            name: value
            for name, value in msgspec.structs.asdict(self).items()
            if hasattr(Settings, name)
        }
        return Settings("cpsat", workers=1, blend=0.0, **PLAIN | shared)


class Manifest(msgspec.Struct, frozen=True):
    """A manifest lies in the comments of a model file."""

    format: int
    recipe: Recipe
    data: Reference
    circuit: str  # its checksum
    variables: int  # in the file
    encoder: Encoder | None = None  # Format 1 has none.

    def lines(self) -> list[str]:
        """Return it in Base64, which comments and both forms of CP-SAT's file leave unchanged."""
        text = base64.b64encode(json.dumps(msgspec.to_builtins(self)).encode()).decode()
        return [f"bnnsolve:{text[at : at + PIECE]};" for at in range(0, len(text), PIECE)]

    @staticmethod
    def read(path: Path) -> "Manifest":
        """Read the manifest of a model file in any of the formats."""
        pieces = re.findall(rb"bnnsolve:([A-Za-z0-9+/=]+);", read_bytes(path, HEAD_BYTES))
        if not pieces:
            raise InputError(f"{path}: not a model from bnnsolve encode, or its comments are gone")
        try:
            content = base64.b64decode(b"".join(pieces))
        except ValueError:
            raise InputError(f"{path}: the comments that begin 'bnnsolve:' are damaged") from None
        return decode_json(path, content, Manifest, "model file", FORMAT)[0]
