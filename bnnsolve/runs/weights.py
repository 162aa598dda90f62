"""The weights file. A binary network's is in the judge's format: a line of signs a perceptron."""

import hashlib
from pathlib import Path

import numpy as np

from bnnsolve.arrays import Signs, to_signs
from bnnsolve.errors import InputError
from bnnsolve.network import Architecture, Network
from bnnsolve.tables import limits
from bnnsolve.tables.delimited import read_delimited

# The judge reads 0 as -1, so no part of a sparse network's file is a bare line of numbers.
SPARSE_HEADING = "bnnsolve sparse network, format 1"


def format_weights(network: Network) -> str:
    """Return the text of a network's weights file."""
    if network.thresholds is None:
        return format_signs(network.weights)
    lines = [SPARSE_HEADING]
    for perceptron, weights in enumerate(network.weights):
        terms = [f"{'+' if weights[i] > 0 else '-'}x{i}" for i in np.flatnonzero(weights)]
        voted = perceptron // network.architecture.per_class
        lines.append(f"class {voted}: {' '.join(terms) or 0} >= {network.thresholds[perceptron]}")
    return "\n".join(lines) + "\n"


def format_signs(weights: Signs) -> str:
    """Return weights of -1 and +1 as the judge reads them."""
    # Each weight takes three bytes, and a +1 then gives up the empty place of its sign.
    cells = np.empty((*weights.shape, 3), np.uint8)
    cells[..., 0], cells[..., 1], cells[..., 2] = (weights < 0) * np.uint8(ord("-")), *b"1 "
    cells[:, -1, 2] = ord("\n")
    return cells.tobytes().translate(None, b"\0").decode()


def digest(text: str) -> str:
    """Return the checksum by which a record names its weights file."""
    return hashlib.sha256(text.encode()).hexdigest()


def read_weights(path: Path) -> Signs:
    """Read binary weights. Any number above 0 is +1 and any other is -1, as on the judge."""
    table = read_delimited(path)
    for column in table.columns:
        table.reject(column, np.isnan(column.numbers), "is not a weight")
    return to_signs(np.column_stack([column.numbers[column.codes] > 0 for column in table.columns]))


def bare_network(path: Path, weights: Signs, per_class: int) -> Network:
    """Give weights that have no record their shape, which only the number of lines can tell."""
    lines, width = weights.shape
    classes, rest = divmod(lines, per_class)
    if rest or classes < 2:
        shape = f"{path}: {lines} lines of {width} weights"
        if width % per_class == 0 and width >= 2 * per_class:
            raise InputError(f"{shape}; the file looks transposed, since a line is one perceptron")
        raise InputError(
            f"{shape}, but two or more classes of {per_class} perceptrons take {2 * per_class}, "
            f"{3 * per_class}, ... lines; the file is cut short, or needs another `per_class`"
        )
    limits.check_classes(path, classes, "give the right `per_class`")
    return Network(Architecture(classes, per_class, width), weights)
