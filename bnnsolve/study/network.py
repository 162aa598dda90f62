"""A trained real-valued network is stored as a JSON file, which `predict` takes."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Singles
from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.labels import Classes
from bnnsolve.files import decode_json
from bnnsolve.study.layers import Layers, outputs_of
from bnnsolve.study.settings import ACTIVATIONS
from bnnsolve.tables.table import Table

KIND = "backpropagation"
FORMAT = 1
MARK = re.compile(rf'"kind"\s*:\s*"{KIND}"'.encode())  # No other stored file has this.

Matrix = list[list[Annotated[float, msgspec.Meta(ge=-1e30, le=1e30)]]]


class NetworkFile(msgspec.Struct, frozen=True):
    """This is the stored form of a network. A matrix has a line for each unit that feeds it."""

    kind: str
    format: int
    activation: str
    to_hidden: Matrix
    to_output: Matrix
    encoder: Encoder

    def __post_init__(self) -> None:
        target, hidden = self.encoder.target, len(self.to_output) - 1
        outputs = len(target.names) if isinstance(target, Classes) else 1
        if self.activation not in ACTIVATIONS:
            raise ValueError(f"its activation {self.activation!r} is unknown")
        if {*map(len, self.to_output)} != {outputs}:
            raise ValueError(f"to_output does not make {outputs} outputs")
        inputs = self.encoder.real_width
        if len(self.to_hidden) != inputs + 1 or {*map(len, self.to_hidden)} != {hidden}:
            raise ValueError(f"to_hidden is no matrix from {inputs} inputs to {hidden} units")


@dataclass(frozen=True)
class RealNetwork:
    """A real network has one hidden layer, and the encoder that makes its inputs."""

    layers: Layers
    activation: str
    encoder: Encoder

    @property
    def bytes(self) -> int:
        """Return the size of the weights and thresholds."""
        return sum(matrix.nbytes for matrix in self.layers)

    def answers(self, inputs: Singles) -> NDArray[Any]:
        """Return class numbers, or quantities in the target's own units."""
        outputs = outputs_of(self.layers, inputs, ACTIVATIONS.index(self.activation))
        return self.encoder.target.decode(outputs)

    def predict(self, table: Table) -> list[str]:
        """Return each row's label or quantity, as text."""
        target, answers = self.encoder.target, self.answers(self.encoder.reals(table))
        if isinstance(target, Classes):
            return [target.names[number] for number in answers]
        return [f"{answer:.9g}" for answer in answers]

    def as_file(self) -> NetworkFile:
        """Return the network as it is stored."""
        to_hidden, to_output = (matrix.tolist() for matrix in self.layers)
        return NetworkFile(KIND, FORMAT, self.activation, to_hidden, to_output, self.encoder)

    @staticmethod
    def open(path: Path) -> "RealNetwork | None":
        """Read a network, or return None if the path is something else, such as a run's record."""
        content = path.read_bytes() if path.suffix == ".json" and path.is_file() else b""
        if not MARK.search(content):
            return None
        stored, _ = decode_json(path, content, NetworkFile, "network", FORMAT)
        layers = Layers(*(np.array(m, np.float32) for m in (stored.to_hidden, stored.to_output)))
        return RealNetwork(layers, stored.activation, stored.encoder)
