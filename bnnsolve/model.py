"""A binary network, and the contest's file format: a line of signs for each perceptron."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bnnsolve.arrays import Ints, Signs, to_signs
from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.examples import Examples
from bnnsolve.errors import InputError
from bnnsolve.network import Architecture, Network
from bnnsolve.tables import limits
from bnnsolve.tables.delimited import read_delimited
from bnnsolve.tables.table import Table


@dataclass(frozen=True)
class Model:
    """A network with the encoder that turns a user's rows into its inputs."""

    network: Network
    encoder: Encoder

    def predict(self, table: Table) -> list[str]:
        """Return each row's label."""
        names, inputs = self.encoder.classes.names, self.encoder.signs(table)
        return [names[number] for number in self.network.classify(inputs).tolist()]

    def confusion_matrix(self, examples: Examples) -> Ints:
        """Count the rows by their true class (down) and their predicted class (across)."""
        return self.network.confusion_matrix(examples.inputs, examples.labels)

    def count_correct(self, examples: Examples) -> int:
        """Count the rows that get their own label."""
        return int(self.confusion_matrix(examples).trace())


def binary_model(weights: Signs, per_class: int, encoder: Encoder) -> Model:
    shape = Architecture(len(encoder.classes.names), per_class, encoder.width)
    return Model(Network(shape, weights), encoder)


def read_weights(path: Path) -> Signs:
    """Any number becomes its sign, as the judge has it: +1 above 0, and otherwise -1."""
    table = read_delimited(path)
    for column in table.columns:
        table.reject(column, np.isnan(column.numbers), "is not a weight")
    return to_signs(np.column_stack([column.numbers[column.codes] > 0 for column in table.columns]))


def format_weights(weights: Signs) -> str:
    lines = b"".join(row.tobytes() + b"\n" for row in weights > 0)
    return lines.replace(b"\1", b"1 ").replace(b"\0", b"-1 ").replace(b" \n", b"\n").decode()


def weights_digest(weights: Signs) -> str:
    return hashlib.sha256(format_weights(weights).encode()).hexdigest()


def check_shape(path: Path, weights: Signs, per_class: int, widths: tuple[int, ...] = ()) -> None:
    """`widths` are the numbers of inputs that the data may have, the likeliest first."""
    lines, width = weights.shape

    def whole_classes(count: int) -> bool:
        return count % per_class == 0 and count >= 2 * per_class

    fits = whole_classes(lines) and (not widths or width in widths)
    shape = f"{path}: {lines} lines of {width} weights"
    if not fits and whole_classes(width) and (not widths or lines in widths):
        raise InputError(f"{shape}; the file looks transposed, since each line is one perceptron")
    if not whole_classes(lines):
        raise InputError(
            f"{shape}, but two or more classes of {per_class} perceptrons take {2 * per_class}, "
            f"{3 * per_class}, ... lines; the file is cut short, or needs another --per-class"
        )
    if not fits:
        raise InputError(f"{shape}, but the width of the data is {widths[0]} inputs")
    limits.check_classes(path, lines // per_class, "give the right --per-class")
