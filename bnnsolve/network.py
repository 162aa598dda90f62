"""A network: its shape and its weights. It knows nothing of tables or files."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bnnsolve import verify
from bnnsolve.arrays import Ints, Signs

Kind = Literal["binary", "sparse"]


@dataclass(frozen=True)
class Architecture:
    """The shape of a network. Its perceptrons are numbered class by class."""

    classes: int
    per_class: int
    inputs: int
    kind: Kind = "binary"

    @property
    def perceptrons(self) -> int:
        """Return the number of perceptrons in all the classes together."""
        return self.classes * self.per_class

    @property
    def shape(self) -> tuple[int, int]:
        """Return the shape of the weights: a line for each perceptron, a column for each input."""
        return self.perceptrons, self.inputs

    @property
    def suits_the_judge(self) -> bool:
        """Say whether this is the shape of the contest's two-class or ten-class network."""
        return self in CONTEST_ARCHITECTURES


CONTEST_INPUTS = 51
CONTEST_PER_CLASS = 15
CONTEST_ARCHITECTURES = [Architecture(n, CONTEST_PER_CLASS, CONTEST_INPUTS) for n in (2, 10)]


@dataclass(frozen=True, eq=False)
class Network:
    """Perceptrons that vote for their class. Every method takes inputs of -1 and +1.

    A binary perceptron has weights of -1 and +1, and fires if `w · x > 0`. A sparse one may also
    have weights of 0. It reads an input of -1 as 0, and fires if `w · x` reaches its threshold.
    """

    architecture: Architecture
    weights: Signs
    thresholds: Ints | None = None  # one for each perceptron of a sparse network

    def __post_init__(self) -> None:
        assert self.weights.shape == self.architecture.shape
        assert (self.thresholds is None) == (self.architecture.kind == "binary")

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Network)
            and self.architecture == other.architecture
            and np.array_equal(self.weights, other.weights)
            and np.array_equal(self.needs, other.needs)
        )

    @property
    def needs(self) -> Ints:
        """Return how many of its non-zero weights each perceptron needs the inputs to agree with.

        This states both kinds of perceptron as a rule: "at least k of these conditions hold".
        """
        if self.thresholds is None:
            return np.full(len(self.weights), self.architecture.inputs // 2 + 1)
        return np.asarray(self.thresholds + np.count_nonzero(self.weights < 0, axis=1))

    def votes(self, inputs: Signs) -> Ints:
        """Count, for each row and class, the perceptrons that fire."""
        return np.concatenate([*verify.vote_blocks(self, inputs)])

    def classify(self, inputs: Signs) -> Ints:
        """Return each row's class number."""
        return verify.predict(self, inputs)

    def confusion_matrix(self, inputs: Signs, labels: Ints) -> Ints:
        """Count the rows by their true class (down) and their predicted class (across)."""
        return verify.confusion_matrix(self, inputs, labels)
