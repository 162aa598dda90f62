"""A trained model: everything that it takes to label a user's rows."""

from dataclasses import dataclass

from bnnsolve.arrays import Floats, Ints, Signs
from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.examples import Examples
from bnnsolve.network import Network
from bnnsolve.tables.table import Table
from bnnsolve.training.calibration import Calibration


@dataclass(frozen=True)
class Model:
    """A network with the encoder that turns a user's rows into its inputs."""

    network: Network
    encoder: Encoder
    calibration: Calibration | None = None  # None for bare weights, and for models of 0.2.0

    @property
    def suits_the_judge(self) -> bool:
        """Say whether the model has the contest's shape, its inputs and its classes."""
        shape = self.network.architecture
        numbered = self.encoder.classes.names == [*map(str, range(shape.classes))]
        return shape.suits_the_judge and self.encoder.is_contest and numbered

    def predict(self, table: Table) -> list[str]:
        """Return each row's label."""
        names, inputs = self.encoder.classes.names, self.encoder.signs(table)
        return [names[number] for number in self.network.classify(inputs).tolist()]

    def probabilities(self, inputs: Signs) -> Floats:
        """Return the probability of each class, for each encoded row."""
        calibration = self.calibration or Calibration.assumed(self.network.architecture)
        return calibration.probabilities(self.network.votes(inputs))

    def confusion_matrix(self, examples: Examples) -> Ints:
        """Count the rows by their true class (down) and their predicted class (across)."""
        return self.network.confusion_matrix(examples.inputs, examples.labels)

    def count_correct(self, examples: Examples) -> int:
        """Count the rows that get their own label."""
        return int(self.confusion_matrix(examples).trace())
