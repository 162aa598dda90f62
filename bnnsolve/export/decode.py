"""From another solver's answer to a verified model. The answer takes the place of a search."""

from dataclasses import replace
from pathlib import Path

from bnnsolve.encoding.examples import Examples
from bnnsolve.errors import InputError
from bnnsolve.export.encode import Encoded
from bnnsolve.export.format_one import encoder_of_format_one
from bnnsolve.export.manifest import Manifest
from bnnsolve.export.size import size_in_bytes
from bnnsolve.model import Model
from bnnsolve.search.packed import pack_network, unpack_network
from bnnsolve.search.proofs import with_proofs
from bnnsolve.search.result import BatchReport, SearchReport, SearchResult, Snapshot
from bnnsolve.solvers.answers import NOT_UNSATISFIABLE, BadAnswer, checked, read_answer
from bnnsolve.solvers.circuit import Solution, Status
from bnnsolve.tables.sources import Source
from bnnsolve.training.dataset import Dataset, Start
from bnnsolve.training.result import Result
from bnnsolve.training.train import train

STAGE = "decode"


def decode(path: Path, manifest: Manifest, source: Source, name: str, answer: str) -> Result:
    """Check an answer, called `name`, to the model file at `path`, and return its result."""
    recipe = manifest.recipe
    dataset = Dataset.read(source, recipe.columns, recipe.header)
    encoder = manifest.encoder or encoder_of_format_one(dataset.table, dataset.columns)
    encoded = Encoded.of(Examples.encode(dataset.table, encoder), recipe)
    if encoded.checksum != manifest.circuit:
        raise InputError(
            f"{path} is not the model that {source.title} gives; it was made from other rows, "
            "or by another version of bnnsolve"
        )
    solution = _solution(encoded, manifest.variables, name, answer)
    network = unpack_network(encoded.model.apply(solution.chosen), encoded.architecture)
    model = Model(network, encoder)
    if recipe.max_bytes and (size := size_in_bytes(model)) > recipe.max_bytes:
        raise InputError(f"{name} gives a model of {size} bytes, more than {recipe.max_bytes}")
    # As a start, the model also fixes the encoder.
    dataset = replace(dataset, start=Start(model, name, rows_seen=()))
    return train(dataset, recipe.settings, search=lambda *_: _score(encoded, solution, model))


def _solution(encoded: Encoded, variables: int, name: str, answer: str) -> Solution:
    try:
        solution = checked(read_answer(answer), encoded.circuit, variables)
    except BadAnswer as error:
        raise InputError(f"{name} {error}") from None
    if solution.status is Status.INFEASIBLE:
        raise InputError(f"{name} {NOT_UNSATISFIABLE}")
    if not solution.found:
        raise InputError(f"{name} has no v line, so no solution")
    return solution


def _score(encoded: Encoded, solution: Solution, model: Model) -> SearchResult:
    """Say how the answer's network does on the batch and on all the rows."""
    perceptrons, batch, rows = pack_network(model.network), encoded.batch, len(encoded.examples)
    cost, bound = batch.score(perceptrons).cost, encoded.model.goals.unscaled(solution.bound)
    value, limit = batch.in_its_unit(cost), batch.in_its_unit(bound)
    found = BatchReport(batch.real_rows, solution.status, value, limit, True, cost - bound)
    scored = encoded.objective.score(perceptrons)
    end = [Snapshot(STAGE, 0.0, scored.cost, scored.correct)]
    report = SearchReport(objective_rows=rows, stages=end, history=end, batch=found)
    settings = encoded.recipe.settings
    return with_proofs(SearchResult(model.network, settings, scored.correct, rows, report))
