"""Translate between Python's labels, which have types, and a model's classes, which have names."""

import json
from collections.abc import Container
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Ints
from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.labels import Classes, class_order
from bnnsolve.runs.record import Scalar
from bnnsolve.runs.store import StoredModel
from bnnsolve.training.result import Result

Labels = NDArray[Any]


def number_classes(y: Labels) -> tuple[Labels, Ints]:
    """Return the labels in the order that a file would give them, and each row's class number."""
    labels, numbers = np.unique(y, return_inverse=True)
    order = sorted(range(len(labels)), key=lambda number: class_order(str(labels[number])))
    return labels[order], np.argsort(order)[numbers]


def label_name(name: Any, columns: Container[Any]) -> str:
    """Name the label as its series does, so that commands find it in the user's file."""
    free = name if name and isinstance(name, str) else "label"
    while free in columns:
        free += "_"
    return free


def stand_ins(numbers: Ints) -> Labels:
    """Return labels to train on. Python's own could be read as missing ("NA"), or be merged."""
    return np.array([f"class {n:06}" for n in range(numbers.max() + 1)], object)[numbers]


def with_names(encoder: Encoder, labels: Labels) -> Encoder:
    """Return an encoder whose classes are named after the labels."""
    return msgspec.structs.replace(encoder, target=Classes([str(each) or '""' for each in labels]))


def with_labels(result: Result, labels: Labels) -> Result:
    """Return a result that was trained on stand-ins, with its classes under their true names."""
    encoder = with_names(result.model.encoder, labels)
    examples = replace(result.examples, encoder=encoder)
    return replace(result, model=replace(result.model, encoder=encoder), examples=examples)


def storable(labels: Labels) -> list[Scalar]:
    """Return the labels as JSON holds them. Only dates lose their type."""
    return list((labels.astype(str) if labels.dtype.kind in "mM" else labels).tolist())


def labels_of(stored: StoredModel) -> Labels:
    """Return a model's labels as they were saved, or else as a data frame would read them."""
    if stored.record and stored.record.labels:
        return np.array(stored.record.labels)
    names = stored.model.encoder.classes.names
    with suppress(ValueError, RecursionError):
        values = [json.loads(name.lower()) for name in names]
        kinds = {*map(type, values)}
        plain = kinds == {bool} or (kinds <= {int, float} and all(abs(v) < 2**53 for v in values))
        if plain and len({*values}) == len(names):
            return np.array(values)
    return np.array(names)
