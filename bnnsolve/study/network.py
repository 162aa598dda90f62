"""A trained real-valued network, and the JSON file in which `predict` finds it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Singles
from bnnsolve.data.encoder import Encoder
from bnnsolve.data.labels import Classes
from bnnsolve.data.table import Table
from bnnsolve.errors import InputError
from bnnsolve.files import read_json, write_json

KIND = "backpropagation"
FORMAT = 1


@dataclass(frozen=True)
class RealNetwork:
    """In each matrix, the last line holds the thresholds: the weights from a unit fixed at -1."""

    to_hidden: Singles
    to_output: Singles
    activation: str
    encoder: Encoder

    @property
    def bits(self) -> int:
        return 32 * (self.to_hidden.size + self.to_output.size)

    def answers(self, inputs: Singles) -> NDArray[Any]:
        """Class numbers, or quantities in the target's own units."""
        from bnnsolve.study.backprop import Layers, outputs_of
        from bnnsolve.study.settings import ACTIVATIONS

        layers = Layers(self.to_hidden, self.to_output)
        return self.encoder.target.decode(
            outputs_of(layers, inputs, ACTIVATIONS.index(self.activation))
        )

    def predict(self, table: Table) -> list[str]:
        target, answers = self.encoder.target, self.answers(self.encoder.reals(table))
        if isinstance(target, Classes):
            return [target.names[number] for number in answers]
        return [f"{answer:.9g}" for answer in answers]

    def write(self, path: Path) -> None:
        content = {
            "kind": KIND,
            "format": FORMAT,
            "activation": self.activation,
            "to_hidden": self.to_hidden.tolist(),
            "to_output": self.to_output.tolist(),
            "encoder": self.encoder.to_json(),
        }
        write_json(path, content)

    @staticmethod
    def open(path: Path) -> "RealNetwork | None":
        """None if the file is something else, such as the weights of a binary network."""
        stored = read_json(path) if path.suffix == ".json" else None
        if not isinstance(stored, dict) or stored.get("kind") != KIND:
            return None
        if stored["format"] > FORMAT:
            raise InputError(f"{path}: network format {stored['format']} needs a newer bnnsolve")
        to_hidden, to_output = (
            np.array(stored[key], np.float32) for key in ("to_hidden", "to_output")
        )
        return RealNetwork(
            to_hidden, to_output, stored["activation"], Encoder.from_json(stored["encoder"])
        )
