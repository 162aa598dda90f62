"""The plain model of a batch, as a file for another solver."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from bnnsolve import __version__
from bnnsolve.encoding.examples import Examples
from bnnsolve.errors import InputError
from bnnsolve.export.manifest import FORMAT, Manifest, Recipe
from bnnsolve.files import write_atomically
from bnnsolve.network import Architecture
from bnnsolve.search.limits import check_search
from bnnsolve.search.objective import Objective
from bnnsolve.search.packed import Rows
from bnnsolve.search.size_limit import SizeLimit
from bnnsolve.search.solve import settle
from bnnsolve.search.whole_model import WholeModel, draw_batch
from bnnsolve.solvers import Dialect, formats
from bnnsolve.solvers.circuit import Circuit
from bnnsolve.tables.sources import Source


@dataclass(frozen=True)
class Encoded:
    """An encoded batch is the circuit of a model file, with all that went into it."""

    recipe: Recipe  # with the defaults filled in
    examples: Examples
    architecture: Architecture
    objective: Objective  # on all the rows
    batch: Objective
    model: WholeModel
    circuit: Circuit
    checksum: str

    @staticmethod
    def of(examples: Examples, recipe: Recipe) -> "Encoded":
        """Build the circuit, and sign it with its checksum."""
        rows = Rows.of(examples.inputs, examples.labels, len(examples.encoder.classes.names))
        settings, shape = settle(recipe.settings, examples, rows, None)
        check_search(settings, rows)
        recipe = structs.replace(recipe, per_class=settings.per_class, price=settings.price)
        price = settings.price if shape.kind == "sparse" else 0.0
        objective = Objective(rows, recipe.margin, len(examples), price or 0.0)
        batch = draw_batch(objective, settings)
        limit = SizeLimit.of(recipe.max_bytes, shape, examples.encoder)
        model = WholeModel.of(batch, shape, None, recipe.symmetry, limit)
        if model.goals.room < 0:
            least = (recipe.max_bytes or 0) - model.goals.room
            raise InputError(f"no network is that small; the least is `max_bytes={least}`")
        circuit, digest = model.goals.circuit(), hashlib.sha256()
        for part in (*circuit.gates, [*circuit.goals.items()], circuit.required):
            digest.update(repr(tuple(part)).encode())
        circuit.sign([octet >= 128 for octet in digest.digest()])
        checksum = digest.hexdigest()
        return Encoded(recipe, examples, shape, objective, batch, model, circuit, checksum)

    @property
    def key(self) -> list[str]:
        """Return lines that tell people what the first variables and the cost mean."""
        shape, margin, goals = self.architecture, self.recipe.margin, self.model.goals
        width, each = shape.inputs, self.circuit.choices // shape.perceptrons
        meaning = f"{each} * p + i + 1 is true if weight i of perceptron p is +1"
        cost = f"the shortfall from margin {margin}" if margin else "the number of wrong rows"
        cost += f" in a batch of {self.batch.real_rows}"
        if shape.kind == "sparse":
            meaning += (
                f", {each} * p + i + {width + 1} if it is -1, and {each} * p + i + {2 * width + 1} "
                "if the perceptron needs more than i of its weights to agree with the row"
            )
            cost = f"{goals.scale} times {cost}, plus {goals.price} for each non-zero weight"
        return [
            f"variables 1 to {self.circuit.choices} are the weights: {meaning} "
            f"(both from 0; {shape.per_class} perceptrons a class)",
            f"the cost is {cost}",
        ]

    def write(self, path: Path, source: Source, format: str, dialect: Dialect) -> int:
        """Write the model file, and return the number of its variables."""
        file = formats.open_format(format, self.circuit, dialect, path.suffix)
        encoder, data = self.examples.encoder, source.reference
        manifest = Manifest(FORMAT, self.recipe, data, self.checksum, file.variables, encoder)
        comments = [f"written by bnnsolve {__version__}", *self.key, *manifest.lines()]
        write_atomically(path, file.content(comments))
        return file.variables
