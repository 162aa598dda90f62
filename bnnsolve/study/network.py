"""A trained real-valued network, and the JSON file in which `predict` finds it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Singles
from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.labels import Classes, Quantity
from bnnsolve.encoding.stored_encoder import read_encoder
from bnnsolve.errors import InputError
from bnnsolve.files import read_json, write_json
from bnnsolve.shapes import Misfit, between, check, refusing_damage
from bnnsolve.study.settings import ACTIVATIONS
from bnnsolve.tables.table import Table

KIND = "backpropagation"
FORMAT = 1
MATRIX = [[between(-1e30, 1e30)]]
SHAPE = {
    "activation": lambda name: name in ACTIVATIONS,
    "to_hidden": MATRIX,
    "to_output": MATRIX,
    "encoder": {"target": dict},
}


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
        with refusing_damage(path, "network"):
            check(stored, {"format": int})
            if stored["format"] > FORMAT:
                raise InputError(
                    f"{path}: network format {stored['format']} needs a newer bnnsolve"
                )
            check(stored, SHAPE)
            target = Classes if "names" in stored["encoder"]["target"] else Quantity
            encoder = read_encoder(stored["encoder"], target)
            to_hidden = _matrix(stored, "to_hidden", encoder.real_width)
            to_output = _matrix(stored, "to_output", to_hidden.shape[1])
            outputs = len(encoder.classes.names) if target is Classes else 1
            if to_output.shape[1] != outputs:
                raise Misfit(f"does not make {outputs} outputs", "to_output")
        return RealNetwork(to_hidden, to_output, stored["activation"], encoder)


def _matrix(stored: dict[str, Any], key: str, inputs: int) -> Singles:
    """The kernels check no bounds, so a wrong shape would give wrong answers."""
    widths = {*map(len, stored[key])}
    if len(stored[key]) != inputs + 1 or len(widths) != 1 or 0 in widths:
        raise Misfit(f"is no matrix for {inputs} inputs", key)
    return np.array(stored[key], np.float32)
