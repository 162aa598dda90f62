"""Reading an encoder from a file that may be damaged."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.features import KINDS, Category, Feature, Letters, Number
from bnnsolve.encoding.labels import Classes, Quantity
from bnnsolve.shapes import Misfit, check, shape_of

FEATURES = {name: shape_of(kind) for name, kind in KINDS.items()}


def read_encoder(stored: Any, target: type[Classes | Quantity]) -> Encoder:
    """One that holds together as every fitted encoder does."""
    check(
        stored, {"features": [{"kind": lambda kind: kind in [*KINDS]}], "target": dict}, "encoder"
    )
    check(stored, shape_of(Encoder, "target", "features"), "encoder")
    check(stored["target"], shape_of(target), "encoder", "target")
    for index, feature in enumerate(stored["features"]):
        check(feature, FEATURES[feature["kind"]], "encoder", "features", index)
    try:
        encoder = Encoder.from_json(stored)
    except TypeError:
        raise Misfit("has an unknown key", "encoder") from None
    inputs = [feature.name for feature in encoder.features]
    if not inputs or encoder.constants < 0:
        raise Misfit("makes no inputs", "encoder")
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
    return encoder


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
