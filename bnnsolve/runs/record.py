"""A run's record as a file. Whatever is read here has been checked, and is trusted from then on."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from types import NoneType
from typing import Any

from bnnsolve.data.encoder import Encoder
from bnnsolve.data.features import KINDS, Category, Feature, Letters, Number
from bnnsolve.data.labels import Classes
from bnnsolve.errors import InputError
from bnnsolve.files import json_bytes, read_json
from bnnsolve.runs.shapes import Misfit, Shape, between, check, shape_of

FORMAT = 1
SEAL = "seal"  # in the file only: a checksum of the parts that decide predictions

Record = dict[str, Any]


def _is_digest(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch("[0-9a-f]{64}", value))


COUNT, POSITIVE, PERCENT = between(0, 2**63, int), between(1, 2**63, int), between(0, 100)
WHOLE = between(-(2**63), 2**63, int)
SNAPSHOT = {"stage": str, "seconds": between(0, 1e12), "objective": WHOLE, "correct": COUNT}

# Only what some command reads is required, and only what every release has written.
STANDING: Shape = {
    "status": str,
    "started": str,
    "weights": {
        "sha256": _is_digest,
        "classes": between(2, 2**63, int),
        "per_class": POSITIVE,
        "inputs": POSITIVE,
    },
    "data": {
        "source": str,
        "file": str,
        "sha256": _is_digest,
        "fingerprint": _is_digest,
        "header": bool,
        "sample": bool,
    },
    "training": {
        "correct": COUNT,
        "rows": POSITIVE,
        "robust_accuracy": PERCENT,
        "holdout": (between(0, 1), NoneType),
        "fingerprint": _is_digest,
        "rows_seen": [str],
    },
}
FEATURES = {name: shape_of(kind) for name, kind in KINDS.items()}
DETAILS: Shape = {
    "command": str,
    "settings": {"seed": COUNT},
    "search": {"stages": [SNAPSHOT], "history": [SNAPSHOT]},
    "encoder": {"features": [{"kind": lambda kind: kind in [*KINDS]}], "target": dict},
}


def record_bytes(record: Record) -> bytes:
    return json_bytes(record | {SEAL: _seal(record)})


def read_standing(path: Path) -> Record:
    """A record that is checked only as far as ranking it needs, which is much quicker."""
    record = read_json(path)
    if not isinstance(record, dict) or not POSITIVE(record.get("format")):
        raise InputError(f"{path}: not a bnnsolve record")
    if record["format"] > FORMAT:
        raise InputError(f"{path}: record format {record['format']} needs a newer bnnsolve")
    with _refusing_damage(path):
        check(record, STANDING)
    return record


def read_record(path: Path) -> Record:
    record = read_standing(path)
    with _refusing_damage(path):
        check(record, DETAILS)
        try:
            json.dumps(record, allow_nan=False, ensure_ascii=False).encode(errors="surrogateescape")
        except (ValueError, RecursionError):
            raise Misfit("is not a finite number or valid text", "a value") from None
        _check_network(_read_encoder(record["encoder"]), record["weights"])
        if SEAL in record and record.pop(SEAL) != _seal(record):
            raise Misfit(f"do not match its checksum, {SEAL!r}", "'weights' and 'encoder'")
    return record


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except Misfit as misfit:
        raise InputError(f"{path}: the record is damaged: {misfit}") from None


def _seal(record: Record) -> str:
    # Tools that rewrite JSON may reorder its keys, and write 2.0 as 2.
    parts = json.loads(json.dumps([record["weights"], record["encoder"]]), parse_int=float)
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def _read_encoder(stored: dict[str, Any]) -> Encoder:
    check(stored, shape_of(Encoder, "target", "features"), "encoder")
    check(stored["target"], shape_of(Classes), "encoder", "target")
    for index, feature in enumerate(stored["features"]):
        check(feature, FEATURES[feature["kind"]], "encoder", "features", index)
    try:
        return Encoder.from_json(stored)
    except TypeError:
        raise Misfit("has an unknown key", "encoder") from None


def _check_network(encoder: Encoder, weights: Record) -> None:
    """What holds of every fitted encoder. Records of the first release have no seal to go by."""
    names, inputs = encoder.classes.names, [feature.name for feature in encoder.features]
    if not len(set(names) - {""}) == len(names) == weights["classes"]:
        raise Misfit(f"does not name {weights['classes']} classes", "encoder", "target")
    if not inputs or encoder.constants < 0 or encoder.width != weights["inputs"]:
        raise Misfit(f"does not make {weights['inputs']} inputs", "encoder")
    places = {name: place for place, name in enumerate(encoder.columns)}
    if not (
        len(places) == len(encoder.columns)
        and encoder.label in places.keys() - inputs
        and _ascending([-1, *(places.get(name, -1) for name in inputs)])
    ):
        raise Misfit("do not fit its features and label", "encoder", "columns")
    for index, feature in enumerate(encoder.features):
        if not _is_sound(feature):
            raise Misfit("contradicts itself", "encoder", "features", index)


def _is_sound(feature: Feature) -> bool:
    match feature:
        case Number(deviation=deviation, thresholds=thresholds):
            return deviation > 0 and bool(thresholds) and thresholds == sorted(thresholds)
        case Category(values=values, spellings=spellings):
            return _ascending(values) and set(spellings.values()) <= set(values)
        case Letters(alphabets=alphabets):
            return bool(alphabets) and all(map(_ascending, alphabets))
    return True


def _ascending(values: Sequence[Any]) -> bool:
    return all(earlier < later for earlier, later in pairwise(values))
