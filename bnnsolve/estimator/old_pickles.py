"""Open the classifiers that bnnsolve 0.2.0 pickled, which had no other way to keep one.

Their pickles name modules that are gone. Those get stand-ins whose objects only hold attributes,
from which a record is then made.
"""

import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import msgspec
import numpy as np

from bnnsolve.encoding.encoder import Encoder
from bnnsolve.estimator.labels import Labels, label_name, storable, with_names
from bnnsolve.model import Model
from bnnsolve.network import Architecture, Network
from bnnsolve.runs.record import FORMAT, Data, Record, StoredNetwork, Training, record_bytes
from bnnsolve.runs.recording import weights_of
from bnnsolve.runs.store import StoredModel
from bnnsolve.search.result import SearchReport
from bnnsolve.training.dataset import UNKNOWN_ROWS

GONE = {
    "bnnsolve.data.encoder": ["Encoder"],
    "bnnsolve.data.features": ["Bit", "Number", "Category", "Letters"],
    "bnnsolve.data.labels": ["Classes"],
    "bnnsolve.search.outcome": ["Outcome", "Snapshot", "KindReport", "BatchReport", "MarginReport"],
    "bnnsolve.solvers.subproblem": ["Status"],
}
NO_DIGEST = "0" * 64
VERSIONS = {"bnnsolve": "0.2.0"}  # The records that 0.2.0 wrote itself also list its libraries.


def install_stand_ins() -> None:
    """Make the old names importable. A pickle imports the classifier before any of them."""
    for place, names in GONE.items():
        module = sys.modules[place] = ModuleType(place)
        for name in names:
            setattr(module, name, str if name == "Status" else type(name, (), {}))


def migrated(network: Any, outcome: Any, classes: Labels, named: bool) -> StoredModel:
    """Return the model of an old `network_`. It is `named` if its columns had names."""
    old = network.encoder
    inputs = old.columns[:-1]
    label = label_name(None, inputs)
    features = [vars(each) | {"kind": type(each).__name__.lower()} for each in old.features]
    changes = {"columns": [*inputs, label], "label": label, "named": named, "features": features}
    encoder = with_names(msgspec.convert(_plain(vars(old) | changes), Encoder), classes)
    perceptrons, width = network.weights.shape
    shape = Architecture(len(classes), perceptrons // len(classes), width)
    model = Model(Network(shape, network.weights), encoder)
    correct, rows = int(outcome.history[-1].correct), outcome.training_rows
    record = Record(
        format=FORMAT,
        status="finished",
        started="",
        weights=weights_of(model),
        data=Data("", "X", None, NO_DIGEST, rows, named),
        training=Training(correct, rows, 100 * correct / rows, 0, None, NO_DIGEST, [UNKNOWN_ROWS]),
        settings=_plain(outcome.settings),
        command="",
        held_out=None,
        versions=VERSIONS,
        search=msgspec.convert(_plain(outcome), SearchReport),
        encoder=encoder,
        labels=storable(classes),
        network=StoredNetwork.of(model.network),
    )
    return StoredModel(Path(), model, record, record_bytes(record))


def _plain(value: Any) -> Any:
    """Return stand-ins and NumPy's values as JSON would hold them."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, list):
        return [*map(_plain, value)]
    fields = getattr(value, "__dict__", value)
    return {k: _plain(v) for k, v in fields.items()} if isinstance(fields, dict) else value


def was_migrated(record: Record | None) -> bool:
    """Say whether a record was made from an old pickle, even if it has been saved since."""
    return bool(record and record.versions == VERSIONS)


def as_then_read(X: Any) -> Any:
    """Return rows as 0.2.0 read them: a frame's times are seconds, and True is 1."""
    if not hasattr(X, "iloc"):
        return _cells(X) if isinstance(X, np.ndarray) and X.dtype.kind in "bO" else X
    rows = X.copy()
    for place, (_, series) in enumerate(X.items()):
        if series.dtype.kind in "mM":
            seconds = series.to_numpy(f"{series.dtype.kind}8[s]").astype(np.int64)
            rows.isetitem(place, np.where(series.isna(), np.nan, seconds))
        elif series.dtype.kind in "bO":
            rows.isetitem(place, _cells(series.to_numpy(object)))
    return rows


_cells = np.frompyfunc(lambda cell: int(cell) if isinstance(cell, bool | np.bool_) else cell, 1, 1)
