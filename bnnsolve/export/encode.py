"""A batch's model as a file."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bnnsolve import __version__
from bnnsolve.arrays import Ints
from bnnsolve.export.manifest import FORMAT, Manifest, Recipe
from bnnsolve.files import write_atomically
from bnnsolve.runs.job import Job
from bnnsolve.search.limits import check_search
from bnnsolve.search.objective import Objective
from bnnsolve.search.whole_model import WholeModel, draw_batch
from bnnsolve.solvers import Dialect, formats
from bnnsolve.solvers.circuit import Circuit
from bnnsolve.tables.sources import Source
from bnnsolve.training.train import packed_rows


@dataclass(frozen=True)
class Encoded:
    recipe: Recipe
    job: Job
    objective: Objective  # on all the rows
    batch: Ints
    model: WholeModel
    problem: Circuit
    checksum: str

    @staticmethod
    def of(source: Source, recipe: Recipe) -> "Encoded":
        settings, job = recipe.settings, Job.prepare(source, recipe.columns, recipe.header)
        rows = packed_rows(job.training)
        check_search(settings, rows)
        objective = Objective(rows, recipe.margin, len(job.training))
        batch = draw_batch(len(job.training), recipe.batch, recipe.seed)
        shape = rows.classes * recipe.per_class, rows.width
        model = WholeModel.of(objective.on(batch), np.ones(shape, np.int8), recipe.symmetry, True)
        problem, digest = model.goals.subproblem(), hashlib.sha256()
        for part in (*problem.gates, [*problem.goals.items()], problem.required):
            digest.update(repr(tuple(part)).encode())
        problem.sign([octet >= 128 for octet in digest.digest()])
        return Encoded(recipe, job, objective, batch, model, problem, digest.hexdigest())

    @property
    def key(self) -> list[str]:
        """For people: what the first variables and the cost mean."""
        (lines, width), recipe = self.model.weights.shape, self.recipe
        cost = f"shortfall from margin {recipe.margin}" if recipe.margin else "number of wrong rows"
        return [
            f"variables 1 to {lines * width} are the weights: {width} * p + i + 1 is true if "
            f"weight i of perceptron p is +1 (both from 0; {recipe.per_class} perceptrons a class)",
            f"the cost is the {cost} in a batch of {len(self.batch)}",
        ]

    def write(self, path: Path, format: str, dialect: Dialect) -> int:
        """Returns the number of variables in the file."""
        problem, source = self.problem, self.job.source
        file = formats.open_format(format, problem, dialect, path.suffix)
        data = {"source": source.address, "file": source.path.name, "sha256": source.sha256}
        manifest = Manifest(FORMAT, self.recipe, data, self.checksum, file.variables)
        comments = [f"written by bnnsolve {__version__}", *self.key, *manifest.lines()]
        write_atomically(path, file.content(comments))
        return file.variables
