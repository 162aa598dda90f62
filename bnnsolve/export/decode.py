"""From another solver's answer to weights, with the outcome of a search that never ran here."""

from pathlib import Path

from bnnsolve.errors import InputError
from bnnsolve.export.encode import Encoded
from bnnsolve.export.manifest import Manifest
from bnnsolve.model import binary_model
from bnnsolve.search.packed import pack_network
from bnnsolve.search.result import BatchReport, SearchReport, SearchResult, Snapshot
from bnnsolve.search.solve import _with_proofs
from bnnsolve.solvers.answers import NOT_UNSATISFIABLE, BadAnswer, checked, read_answer
from bnnsolve.solvers.circuit import Status
from bnnsolve.tables.sources import Source
from bnnsolve.training.train import Training

STAGE = "decode"


def rebuild(model: Path, manifest: Manifest, data: str | None) -> Encoded:
    source = Source.find(manifest.data, model) if data is None else Source.open(data)
    encoded = Encoded.of(source, manifest.recipe)
    if encoded.checksum != manifest.circuit:
        raise InputError(
            f"{model} is not the model that {source.title} gives; it was made from other rows, "
            "or by another version of bnnsolve"
        )
    return encoded


def decode(encoded: Encoded, variables: int, name: str, text: str) -> Training:
    try:
        solution = checked(read_answer(text), encoded.problem, variables)
        if solution.status is Status.INFEASIBLE:
            raise BadAnswer(NOT_UNSATISFIABLE)
        if not solution.found:
            raise BadAnswer("has no v line, so no solution")
    except BadAnswer as error:
        raise InputError(f"{name} {error}") from None
    weights, objective = encoded.model.apply(solution.chosen), encoded.objective
    network = binary_model(
        weights, len(weights) // objective.rows.classes, encoded.job.training.encoder
    ).network
    scored, batch = objective.score(pack_network(network)), objective.on(encoded.batch)
    cost = batch.score(pack_network(network)).cost
    report = BatchReport(
        batch.real_rows,
        solution.status,
        batch.in_its_unit(cost),
        batch.in_its_unit(solution.bound),
        kept=True,
        gap=cost - solution.bound,
    )
    end = [Snapshot(STAGE, 0.0, scored.cost, scored.correct)]
    rows = objective.real_rows
    outcome = _with_proofs(
        SearchResult(
            network,
            encoded.recipe.settings,
            scored.correct,
            rows,
            SearchReport(objective_rows=rows, stages=end, history=end, batch=report),
        )
    )
    return Training(encoded.job.training, objective.rows, outcome)
