"""The defaults of a sparse network, and what a limit on its size means for either kind."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.features import Number
from bnnsolve.errors import InputError
from bnnsolve.export.size import size_in_bytes
from bnnsolve.model import Model
from bnnsolve.network import Architecture, Network
from bnnsolve.search.limits import MOST_WEIGHTS
from bnnsolve.search.packed import Rows
from bnnsolve.search.schedule import novelty
from bnnsolve.search.settings import DEFAULT_PER_CLASS, Settings

MOST_PERCEPTRONS, LEAST_PER_CLASS = 16_000, 4  # of a default network with many classes
ROOMY_BYTES = 180  # for each class; a tighter limit lowers the number of perceptrons in step
FEW_ROWS = 1000  # beyond this, rows lie closer together and need less jitter
MANY_ROWS = 10_000  # beyond this a batch is a sample, so the price keeps pace with the rows
SMALL_CLASS = 100  # rows; a class with fewer could not pay a higher price for any rule


class Style(NamedTuple):
    """A style is a way to size and regularise a sparse network."""

    price: float
    margin: float  # as a share of the perceptrons of a class
    noise: float = 0.0
    jitter: float = 0.0
    blend: float = 0.0
    per_class: int = 30


# The first is the default. The others suit crisp rules, intricate borders, noisy labels, and few
# rows of many weak columns.
STYLES = (
    Style(price=0.7, margin=0.25, jitter=0.03, blend=0.4),
    Style(price=0.6, margin=0.15),
    Style(price=0.35, margin=0.18, jitter=0.03, per_class=60),
    Style(price=2.5, margin=0.3),
    Style(price=0.7, margin=0.25, noise=0.15, jitter=0.1),
)


def with_style(settings: Settings, style: Style, encoder: Encoder, rows: Rows) -> Settings:
    """Fill in whatever the user left open for a sparse network."""
    per_class = settings.per_class
    if per_class is None:
        room = min(1, (settings.max_bytes or math.inf) / (ROOMY_BYTES * rows.classes))
        affordable = min(MOST_PERCEPTRONS, MOST_WEIGHTS // rows.width)
        most = max(LEAST_PER_CLASS, affordable // rows.classes)
        per_class = min(most, math.ceil(style.per_class * room))
    has_numbers = any(isinstance(feature, Number) for feature in encoder.features)
    # Regularisation is for the sake of unseen rows, so a full truth table needs next to none.
    unseen = novelty(rows)
    # A request for no noise is a request for the plain rows.
    augmented = 0.0 if settings.noise == 0 else unseen
    spacing = min(1, math.sqrt(FEW_ROWS / len(rows.labels)))
    plenty = max(1, len(rows.labels) / max(MANY_ROWS, SMALL_CLASS * rows.classes))
    defaults: dict[str, Any] = {
        "noise": round(style.noise * augmented, 3),
        "jitter": round(style.jitter * augmented * has_numbers * spacing, 3),
        "blend": round(style.blend * augmented * (len(rows.labels) <= MANY_ROWS), 3),
        "price": round(style.price * max(0.1, unseen) * plenty, 3),
        "margin": max(1, round(style.margin * per_class)),
    }
    left_open = {name: value for name, value in defaults.items() if getattr(settings, name) is None}
    return replace(settings, network="sparse", per_class=per_class, **left_open)


def binary_size(encoder: Encoder, per_class: int) -> int:
    """Return the bytes of a binary network, which do not depend on its weights."""
    shape = Architecture(len(encoder.classes.names), per_class, encoder.width)
    return size_in_bytes(Model(Network(shape, np.ones(shape.shape, np.int8)), encoder))


def within_size(settings: Settings, encoder: Encoder) -> Settings:
    """Return settings whose network can fit in `max_bytes`, or refuse with the least that can."""
    if settings.max_bytes is None:
        return settings
    if settings.network == "sparse":
        shape = Architecture(len(encoder.classes.names), 1, encoder.width, "sparse")
        empty = Network(shape, np.zeros(shape.shape, np.int8), np.ones(shape.perceptrons, np.int64))
        least = size_in_bytes(Model(empty, encoder))
    else:
        choices = [settings.per_class] if settings.per_class else range(DEFAULT_PER_CLASS, 0, -1)
        for per_class in choices:
            if (least := binary_size(encoder, per_class)) <= settings.max_bytes:
                return replace(settings, per_class=per_class)
    if least > settings.max_bytes:
        raise InputError(
            f"`max_bytes={settings.max_bytes}` is too small: the smallest {settings.network} "
            f"network for these rows takes {least:,} bytes"
        )
    return settings
