"""Reading ARFF as Weka does. Spaces and commas both separate values, and % starts a comment."""

import contextlib
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from pathlib import Path

import numpy as np

from bnnsolve.errors import InputError
from bnnsolve.tables import cells, limits
from bnnsolve.tables.delimited import Line, gather
from bnnsolve.tables.layout import ParseHints
from bnnsolve.tables.table import Column, Table, check_names, text_columns
from bnnsolve.tables.utf8 import read_utf8

_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[{}]|%.*|[^\s,{}%]+""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_JAVA_FIELD = re.compile(r"'([^']*)'|([a-zA-Z])\2*")
_STRPTIME = {"yy": "%y", "y": "%Y", "M": "%m", "MMM": "%b", "MMMM": "%B", "EEEE": "%A", "E": "%a"}
_STRPTIME |= {"d": "%d", "D": "%j", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f"}
_STRPTIME |= {"a": "%p", "Z": "%z", "X": "%z", "z": "%Z"}


@dataclass(frozen=True)
class Attribute:
    """An attribute is a declared column."""

    name: str
    kind: str  # It is numeric, string, date or nominal.
    check: Callable[[str], str]  # It returns a value's cell, or raises ValueError.
    omitted: str = ""  # A sparse row that leaves the attribute out has this cell.

    def cell(self, token: str) -> str:
        """Return the cell that a token of the data stands for."""
        try:
            return "" if token == "?" else self.check(_unquoted(token))
        except ValueError:
            wanted = {"numeric": "a number", "date": "a date in the declared format"}
            raise ValueError(
                f"{_unquoted(token)[:60]!r} in column {self.name!r} is not "
                + wanted.get(self.kind, "one of the declared values")
            ) from None


def read_arff(path: Path, hints: ParseHints) -> Table:
    """Read an ARFF file, with its sparse rows and the weights of its rows."""
    text = read_utf8(path, limits.MOST_ARFF_BYTES).decode()
    lines = _token_lines(text)
    attributes: list[Attribute] = []
    for number, (keyword, *rest) in lines:
        with _at(path, number):
            if keyword.lower() == "@attribute":
                attributes.append(_attribute(rest, hints))
            elif keyword.lower() == "@data":
                break
            elif keyword.lower() != "@relation":
                raise ValueError(f"expected @attribute or @data, but found {keyword[:60]!r}")
    if not attributes:
        raise InputError(f"{path}: not valid ARFF, since it declares no attribute")
    check_names(str(path), [attribute.name for attribute in attributes])
    row_count = text.count("\n") - number
    limits.check_arff(path, row_count * len(attributes))
    limits.check_table(path, row_count, len(attributes))

    weights: list[float] = []

    def rows() -> Iterator[Line]:
        for number, tokens in lines:
            with _at(path, number):
                weights.append(_pop_weight(tokens))
                yield Line(number, _cells(tokens, attributes))

    arrays, numbers = gather(rows(), len(attributes))
    if not weights:
        raise InputError(f"{path}: no data rows")
    if not any(weights):
        raise InputError(f"{path}: every row has the weight 0")
    named = {attribute.name: array for attribute, array in zip(attributes, arrays, strict=True)}
    columns = map(_typed, text_columns(named, comma_separated=True)[0], attributes)
    row_weights = np.array(weights) if len(set(weights)) > 1 else None
    return Table(str(path), tuple(columns), numbers, named=True, row_weights=row_weights)


@contextlib.contextmanager
def _at(path: Path, line: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"{path}, line {line}: {error}") from None


def _token_lines(text: str) -> Iterator[Line]:
    for number, line in enumerate(text.split("\n"), 1):
        tokens = _TOKEN.findall(line)
        if tokens and tokens[-1].startswith("%"):
            tokens.pop()
        if tokens:
            yield Line(number, tokens)


def _unquoted(token: str) -> str:
    if token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _attribute(tokens: list[str], hints: ParseHints) -> Attribute:
    if len(tokens) < 2:
        raise ValueError("an attribute needs a name and a type")
    name, kind, rest = _unquoted(tokens[0]), tokens[1].lower(), [*map(_unquoted, tokens[2:])]
    if kind == "{" and "}" in tokens[3:]:
        values = rest[: tokens.index("}", 3) - 2]
        return Attribute(name, "nominal", cache(lambda text: values[values.index(text)]), values[0])
    # Weka ignores a range such as [0,9], and an integer may have a fraction.
    if re.match(r"(numeric|real|integer)\b", kind):
        return Attribute(name, "numeric", _number, "0")
    if kind == "date":
        pattern = _JAVA_FIELD.sub(_strptime_field, rest[0] if rest else "yyyy-MM-dd'T'HH:mm:ss")
        return Attribute(name, kind, cache(lambda text: _date(text, pattern, hints)), "1970-01-01")
    if kind == "string":
        return Attribute(name, kind, str)
    raise ValueError(f"attribute {name!r} must be numeric, string, date or a list in braces")


def _number(text: str) -> str:
    float(text)
    return text


def _strptime_field(field: re.Match[str]) -> str:
    if field[1] is not None:
        return field[1]
    if field[2] not in _STRPTIME:
        raise ValueError(f"the letter {field[2]!r} of a date's format is not supported")
    return _STRPTIME.get(field[0], _STRPTIME[field[2]])


def _date(text: str, pattern: str, hints: ParseHints) -> str:
    """Return a date in ISO's form, unless a model of 0.2.0 may know it as a category or number."""
    if cells.key(text) in hints.values or (
        pattern in ("%Y", "%Y%m", "%Y%m%d") and text.isdecimal()
    ):
        return text
    try:
        return str(datetime.strptime(text, pattern))
    except re.error:
        raise ValueError from None  # The format has a field twice.


def _pop_weight(tokens: list[str]) -> float:
    if len(tokens) < 4 or tokens[-3] != "{" or tokens[-1] != "}":
        return 1.0
    with contextlib.suppress(ValueError):
        if 0 <= (weight := float(tokens[-2])) < math.inf:
            del tokens[-3:]
            return weight
    raise ValueError(f"a row's weight must be a number from 0 up, not {tokens[-2][:60]!r}")


def _cells(tokens: list[str], attributes: list[Attribute]) -> list[str]:
    if tokens[0] != "{":
        if len(tokens) != len(attributes):
            raise ValueError(f"{len(tokens)} values, but there are {len(attributes)} attributes")
        return [*map(Attribute.cell, attributes, tokens)]
    if tokens[-1] != "}" or len(tokens) % 2:
        raise ValueError("a sparse row must be pairs of an index and a value, in braces")
    row = [attribute.omitted for attribute in attributes]
    for index, token in zip(tokens[1:-1:2], tokens[2:-1:2], strict=True):
        if not index.isdecimal() or int(index[:20]) >= len(attributes):
            raise ValueError(f"{index[:60]!r} is not the index of an attribute")
        row[int(index)] = attributes[int(index)].cell(token)
    return row


def _typed(column: Column, attribute: Attribute) -> Column:
    if attribute.kind == "numeric":
        return Column.of(column.name, column.numbers[column.codes])
    return replace(column, declared="category") if attribute.kind == "nominal" else column
