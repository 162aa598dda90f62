"""Checking JSON against a declared shape.

A shape is a type, a rule (a function that says whether a value will do), a dict of shapes for an
object that may have further keys, `[shape]` for a list, or a tuple of alternatives.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from bnnsolve.errors import InputError

Shape = Any
LARGEST = 1e300  # sums and differences of such numbers are still finite


class Misfit(Exception):
    """The place in the JSON, as keys and indices, and what is wrong there."""

    def __init__(self, fault: str, *place: str | int) -> None:
        self.fault, self.place = fault, place

    def __str__(self) -> str:
        return f"{'.'.join(map(str, self.place))} {self.fault}"


@contextmanager
def refusing_damage(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except Misfit as misfit:
        raise InputError(f"{path}: the {what} is damaged: {misfit}") from None


def between(low: float, high: float, kind: type = float) -> Callable[[Any], bool]:
    """Whole numbers count as floats, but true and false count as neither."""
    return lambda value: type(value) in (int, kind) and low <= value <= high


def check(value: Any, shape: Shape, *place: str | int) -> None:
    if isinstance(shape, dict):
        check(value, dict, *place)
        for key, inner in shape.items():
            if key not in value:
                raise Misfit("is missing", *place, key)
            check(value[key], inner, *place, key)
    elif isinstance(shape, list):
        check(value, list, *place)
        for index, entry in enumerate(value):
            check(entry, shape[0], *place, index)
    elif isinstance(shape, tuple):
        if not any(_fits(value, alternative) for alternative in shape[1:]):
            check(value, shape[0], *place)
    elif not (type(value) is shape if isinstance(shape, type) else shape(value)):
        raise Misfit("has an impossible value", *place)


def _fits(value: Any, shape: Shape) -> bool:
    try:
        check(value, shape)
    except Misfit:
        return False
    return True


def shape_of(kind: Any, *without: str) -> dict[str, Shape]:
    """That of a dataclass as `asdict` stores it."""
    hints = get_type_hints(kind)
    return {f.name: _translate(hints[f.name]) for f in fields(kind) if f.name not in without}


def _translate(hint: Any) -> Shape:
    origin, inner = get_origin(hint), [*map(_translate, get_args(hint))]
    if origin is list:
        return inner
    if origin is dict:
        return lambda value: type(value) is dict and _fits([*value.values()], inner[1:])
    if origin is UnionType:
        return tuple(inner)
    return between(-LARGEST, LARGEST) if hint is float else hint
