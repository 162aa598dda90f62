"""A run's record as a file. Whatever is read here has been checked, and is trusted from then on."""

import hashlib
import json
import re
from pathlib import Path
from types import NoneType
from typing import Any

from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.labels import Classes
from bnnsolve.encoding.stored_encoder import read_encoder
from bnnsolve.errors import InputError
from bnnsolve.files import json_bytes, read_json
from bnnsolve.shapes import Misfit, Shape, between, check, refusing_damage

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
DETAILS: Shape = {
    "command": str,
    "settings": {"seed": COUNT},
    "search": {"stages": [SNAPSHOT], "history": [SNAPSHOT]},
    "encoder": dict,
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
    with refusing_damage(path, "record"):
        check(record, STANDING)
    return record


def read_record(path: Path) -> Record:
    record = read_standing(path)
    with refusing_damage(path, "record"):
        check(record, DETAILS)
        try:
            json.dumps(record, allow_nan=False, ensure_ascii=False).encode(errors="surrogateescape")
        except (ValueError, RecursionError):
            raise Misfit("is not a finite number or valid text", "a value") from None
        _check_network(read_encoder(record["encoder"], Classes), record["weights"])
        if SEAL in record and record.pop(SEAL) != _seal(record):
            raise Misfit(f"do not match its checksum, {SEAL!r}", "'weights' and 'encoder'")
    return record


def refuse_to_replace_stranger(path: Path) -> None:
    try:
        if path.exists():
            read_standing(path)
    except InputError:
        raise InputError(f"the record would overwrite {path}; choose another --output") from None


def _seal(record: Record) -> str:
    # Tools that rewrite JSON may reorder its keys, and write 2.0 as 2.
    parts = json.loads(json.dumps([record["weights"], record["encoder"]]), parse_int=float)
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def _check_network(encoder: Encoder, weights: Record) -> None:
    """Records of the first release have no seal to go by."""
    names = encoder.classes.names
    if not len(set(names) - {""}) == len(names) == weights["classes"]:
        raise Misfit(f"does not name {weights['classes']} classes", "encoder", "target")
    if encoder.width != weights["inputs"]:
        raise Misfit(f"does not make {weights['inputs']} inputs", "encoder")
