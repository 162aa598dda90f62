"""A run's record: the one declaration of its format. What is read here has been checked."""

import hashlib
import json
import re
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from bnnsolve.encoding.encoder import Encoder
from bnnsolve.errors import InputError
from bnnsolve.files import decode_json, json_bytes
from bnnsolve.network import Architecture, Kind, Network
from bnnsolve.search.result import SearchReport
from bnnsolve.training.calibration import Calibration
from bnnsolve.training.metrics import Scores
from bnnsolve.training.result import Candidate, Restarts

FORMAT = 2
SEAL = "seal"  # in the file only: a checksum of the keys that decide predictions
SEALED = {1: ("weights", "encoder"), 2: ("weights", "encoder", "calibration")}
SYMBOLS = b"-0+"  # of the weights -1, 0 and +1

Digest = Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]
Count = Annotated[int, Meta(ge=0, le=2**62)]
Positive = Annotated[int, Meta(ge=1, le=2**62)]
Percent = Annotated[float, Meta(ge=0, le=100)]
Scalar = str | int | float | bool | None


class Weights(Struct, frozen=True):
    """The network's shape, and the checksum of its weights file."""

    sha256: Digest
    classes: Annotated[int, Meta(ge=2)]
    per_class: Positive
    inputs: Positive
    kind: Kind = "binary"
    bytes: int | None = None  # of the constant tables in the C header
    submittable: bool | None = None  # None in format 1, which has only the shape to go by

    @property
    def architecture(self) -> Architecture:
        """Return the shape as the one value that the rest of the package uses."""
        return Architecture(self.classes, self.per_class, self.inputs, self.kind)


class StoredNetwork(Struct, frozen=True):
    """The weights themselves, which make a record a whole model."""

    weights: list[Annotated[str, Meta(pattern="^[-0+]+$")]]  # a symbol for each input
    thresholds: list[Annotated[int, Meta(ge=-(2**30), le=2**30)]] | None

    @staticmethod
    def of(network: Network) -> "StoredNetwork":
        """Spell out a network."""
        lines = np.frombuffer(SYMBOLS, np.uint8)[network.weights + 1]
        thresholds = None if network.thresholds is None else network.thresholds.tolist()
        return StoredNetwork([line.tobytes().decode() for line in lines], thresholds)

    def fits(self, shape: Architecture) -> bool:
        """Say whether these are the weights and thresholds of a network of that shape."""
        expected = shape.perceptrons if shape.kind == "sparse" else None
        return (
            len(self.weights) == shape.perceptrons
            and {*map(len, self.weights)} == {shape.inputs}
            and (None if self.thresholds is None else len(self.thresholds)) == expected
        )

    def network(self, shape: Architecture) -> Network:
        """Turn the symbols back into a network."""
        symbols = np.frombuffer("".join(self.weights).encode(), np.uint8).reshape(shape.shape)
        weights = (symbols == SYMBOLS[2]).astype(np.int8) - (symbols == SYMBOLS[0])
        thresholds = None if self.thresholds is None else np.array(self.thresholds, np.int64)
        return Network(shape, weights, thresholds)


class Data(Struct, frozen=True):
    """Where the rows came from. Rows that were given in Python have no source or checksum."""

    source: str
    file: str
    sha256: Digest | None
    fingerprint: Digest  # of all the rows, however their file was saved
    rows: Positive
    header: bool
    sample: bool = False  # the rows that 0.2.0 embedded, whose inputs are not the judge's


class Training(Struct, frozen=True):
    """The training rows, and how the weights fare on them."""

    correct: Count
    rows: Positive
    accuracy: Percent
    robust_accuracy: Percent
    holdout: Annotated[float, Meta(ge=0, le=1)] | None
    fingerprint: Digest  # of the encoded rows
    rows_seen: list[str]
    table: Digest | None = None  # of the typed columns and labels, whatever the cut points
    ranking: str = ""  # robust accuracies can be compared only if this is the same
    improved: bool = True  # False while the weights are the random start of the search


class HeldOut(Scores, frozen=True):
    """The figures on the held-out rows."""

    file: str | None = None
    sha256: str | None = None
    not_held_out: str | None = None  # why the weights may have seen these rows


class Standing(Struct, frozen=True):
    """The part of a record that ranks its run, which is much quicker to read than the whole."""

    format: Positive
    status: str
    started: str
    weights: Weights
    data: Data
    training: Training
    settings: dict[str, Any]  # every option, as the release that made the run called it

    @property
    def suits_the_judge(self) -> bool:
        """Say whether the weights can be submitted to the contest."""
        if self.weights.submittable is not None:
            return self.weights.submittable
        return self.weights.architecture.suits_the_judge and not self.data.sample


class Record(Standing, frozen=True):
    """How a model came about and, from format 2 on, the whole model."""

    command: str
    held_out: HeldOut | None
    versions: dict[str, str]
    search: SearchReport
    encoder: Encoder
    restarts: Restarts | None = None
    selection: list[Candidate] | None = None  # what validation compared
    calibration: Calibration | None = None
    labels: list[Scalar] | None = None  # the classes as Python gave them to the estimator
    network: StoredNetwork | None = None

    def __post_init__(self) -> None:
        # Records of the first release have no seal to go by.
        shape, names = self.weights.architecture, self.encoder.classes.names
        if not len(set(names) - {""}) == len(names) == len(self.labels or names) == shape.classes:
            raise ValueError(f"its encoder does not name {shape.classes} classes")
        if self.encoder.width != shape.inputs:
            raise ValueError(f"its encoder does not make {shape.inputs} inputs")
        if not (self.network.fits(shape) if self.network else shape.kind == "binary"):
            raise ValueError("its network has another shape than its weights")


def record_bytes(record: Record) -> bytes:
    """Return a record as JSON, with its seal."""
    content = msgspec.to_builtins(record)
    return json_bytes(content | {SEAL: _seal(content)})


def read_standing(path: Path) -> Standing:
    """Read as much of a record as ranking its run needs."""
    return decode_json(path, path.read_bytes(), Standing, "record", FORMAT)[0]


def decode_record(path: Path, content: bytes) -> Record:
    """Check the content of the record at `path`, and return it."""
    record, raw = decode_json(path, content, Record, "record", FORMAT)
    if SEAL in raw and raw[SEAL] != _seal(raw):
        keys = ", ".join(map(repr, SEALED[record.format]))
        raise InputError(
            f"{path}: the record is damaged: {keys} do not match its checksum, {SEAL!r}"
        )
    return record


def _seal(content: dict[str, Any]) -> str:
    parts = [content.get(key) for key in SEALED[content["format"]]]
    # Tools that rewrite JSON may reorder its keys, and write 2.0 as 2.
    text = json.dumps(parts)
    if content["format"] > 1:
        text = re.sub(r"-0\.0\b", "0.0", text)  # and -0.0 as 0
    plain = json.loads(text, parse_int=float)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()
