"""From a result to its record."""

from pathlib import Path

import msgspec

from bnnsolve.export.size import size_in_bytes
from bnnsolve.model import Model
from bnnsolve.runs.record import (
    FORMAT,
    Data,
    HeldOut,
    Record,
    Scalar,
    StoredNetwork,
    Training,
    Weights,
    record_bytes,
)
from bnnsolve.runs.store import StoredModel
from bnnsolve.runs.weights import digest, format_weights
from bnnsolve.training.ranking import VERSION
from bnnsolve.training.result import Result
from bnnsolve.versions import versions


def stored_model(
    result: Result, command: str = "", labels: list[Scalar] | None = None
) -> StoredModel:
    """Return a result's model with its record, ready to be written."""
    model = result.model
    status = "interrupted" if result.search.interrupted else "finished"
    record = Record(
        format=FORMAT,
        status=status if result.finished else "running",
        started=result.started,
        weights=weights_of(model),
        data=_data(result),
        training=_training(result),
        # The seed is the one that the user gave, which also drew the held-out rows.
        settings=msgspec.to_builtins(result.search.settings) | {"seed": result.asked.seed},
        command=command,
        held_out=_held_out(result),
        versions=versions(),
        search=result.search.report,
        encoder=model.encoder,
        restarts=result.restarts,
        selection=result.selection.candidates if result.selection else None,
        calibration=model.calibration,
        labels=labels,
        network=StoredNetwork.of(model.network),
    )
    return StoredModel(Path(), model, record, record_bytes(record))


def weights_of(model: Model) -> Weights:
    """Describe a model's weights for its record."""
    return Weights(
        digest(format_weights(model.network)),
        **vars(model.network.architecture),
        bytes=size_in_bytes(model),
        submittable=model.suits_the_judge,
    )


def ranking_name(result: Result) -> str:
    """Name the way in which a result's robust accuracy was worked out."""
    return f"{VERSION} {result.asked.class_weight or 'unweighted'}"


def _data(result: Result) -> Data:
    dataset, source = result.dataset, result.dataset.source
    table, (_, fingerprint) = dataset.whole or dataset.table, dataset.fingerprints
    if not source:
        return Data("", table.source, None, fingerprint, len(table), table.named)
    header = table.named and not source.known
    where = source.reference
    return Data(where.source, where.file, where.sha256, fingerprint, len(table), header)


def _training(result: Result) -> Training:
    return Training(
        correct=result.search.correct,
        rows=len(result.examples),
        accuracy=result.accuracy.percent,
        robust_accuracy=result.robust_accuracy,
        holdout=result.dataset.holdout,
        fingerprint=result.examples.fingerprint,
        rows_seen=result.rows_seen,
        table=result.dataset.fingerprints[0],
        ranking=ranking_name(result),
        improved=result.improved,
    )


def _held_out(result: Result) -> HeldOut | None:
    scores, source = result.held_out, result.dataset.test_source
    if not scores:
        return None
    return HeldOut(
        **msgspec.structs.asdict(scores),
        file=source.name if source else None,
        sha256=source.sha256 if source else None,
        not_held_out=result.leak,
    )
