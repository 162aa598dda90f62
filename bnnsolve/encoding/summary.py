"""What the user is told about the label, the columns, and what was left out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np

from bnnsolve.encoding.features import Feature, some
from bnnsolve.encoding.labels import Classes, Quantity
from bnnsolve.tables.table import Column, Table

COLUMNS_LISTED = 40  # In a wider table, neighbours of one type are given as a range.


def describe_label(
    name: str, target: Classes | Quantity, table: Table, column: Column
) -> Iterator[str]:
    """Name the label and its classes, and any spellings that were merged."""
    if isinstance(target, Quantity):
        yield f"label: column {name}, a quantity"
        return
    names = target.names
    rest = f"; class 1 is {some(target.rest)}" * bool(target.rest)
    yield f"label: column {name}, {len(names)} classes ({some(names)}){rest}"
    labels = target.encode(table, column)
    classes = np.full(len(column.numbers), -1)
    classes[column.codes] = labels
    merged = [
        f"{text!r} as {names[number]!r}"
        for number, text in sorted(set(zip(classes.tolist(), column.spellings, strict=True)))
        if number >= 0 and text != names[number] and not (target.rest and number)
    ]
    if merged:
        yield f"note: reading labels {some(merged)}"
    if lone := [repr(names[number]) for number in np.flatnonzero(np.bincount(labels) == 1)]:
        yield f"note: a single row has the label {some(lone)}"


def describe_types(features: Sequence[Feature]) -> Iterator[str]:
    """Give a line to each type, with the columns that have it."""
    entries, counts = defaultdict(list), defaultdict[str, int](int)
    for kind, neighbours in groupby(features, lambda feature: feature.type_name):
        run = list(neighbours)
        counts[kind] += len(run)
        if len(features) > COLUMNS_LISTED and len(run) > 2:
            entries[kind].append(f"{run[0].name} to {run[-1].name}")
        else:
            entries[kind] += [feature.title for feature in run]
    for kind, count in counts.items():
        listed = some(entries[kind], COLUMNS_LISTED)
        yield f"type {kind}: {count} column{'s' * (count > 1)} ({listed})"


def describe_losses(features: Sequence[Feature], left_out: Mapping[str, str]) -> Iterator[str]:
    """Name the columns that were left out, and the distinctions that the others do not keep."""
    for reason in dict.fromkeys(left_out.values()):
        names = [name for name in left_out if left_out[name] == reason]
        listed = f"column{'s' * (len(names) > 1)} {some(names, COLUMNS_LISTED)}"
        hint = f"; to use one, give `types={ {names[0]: 'number'}!r}`" * (reason == "identifier")
        yield f"left out as {reason}: {listed}{hint}"
    yield from about_columns([(f.name, loss) for f in features for loss in f.losses], "note: ")


def about_columns(remarks: Sequence[tuple[str, str]], prefix: str = "") -> Iterator[str]:
    """Give a line to each of the first remarks, and one to the columns of all the others."""
    for name, remark in remarks[:8]:
        yield f"{prefix}column {name!r} {remark}"
    if others := list(dict.fromkeys(name for name, _ in remarks[8:])):
        yield f"{prefix}there is more of this kind in {len(others)} column(s): {some(others)}"
