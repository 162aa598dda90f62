"""Seeded, stratified splits that keep equal sequences on one side."""

from collections.abc import Sequence

import numpy as np

from bnnsolve.arrays import Floats, Ints
from bnnsolve.encoding.labels import Classes
from bnnsolve.errors import InputError
from bnnsolve.tables import cells
from bnnsolve.tables.columns import are_letters
from bnnsolve.tables.table import Column, Table


def class_strata(table: Table, label: Column) -> Ints:
    """Return a number for each row's class."""
    classes = Classes.fit(table, label)
    return _ranks([*map(cells.loose, classes.names)], classes.names)[classes.encode(table, label)]


def _ranks(*keys: Sequence[str]) -> Ints:
    """Number rows in the alphabetical order of their keys."""
    rows = list(zip(*keys, strict=True))
    ranks = {row: rank for rank, row in enumerate(sorted(set(rows)))}
    return np.array([ranks[row] for row in rows])


def sequence_groups(table: Table) -> Ints:
    """Return a number for each row, which is equal for rows with the same sequence of letters."""
    sequences = [np.array(c.keys, object)[c.codes] for c in table.columns if are_letters(c)]
    # A row whose sequence is missing has no twin.
    keys = [" ".join(row).strip() or str(i) for i, row in enumerate(zip(*sequences, strict=True))]
    return _ranks(keys) if keys else np.arange(len(table))


def _places(strata: Ints, groups: Ints, seed: int) -> Floats:
    """Return each row's place from 0 to 1 in a shuffle of its stratum. A group shares one place."""
    _, first, member, sizes = np.unique(groups, True, True, True)
    order = np.random.default_rng(seed).permutation(len(first))
    places = np.empty(len(first))
    order = order[np.argsort(strata[first[order]], kind="stable")]
    for shuffled in np.split(order, np.flatnonzero(np.diff(strata[first[order]])) + 1):
        rows = sizes[shuffled]
        places[shuffled] = (np.cumsum(rows) - rows / 2) / rows.sum()
    return places[member]


def hold_out(strata: Ints, groups: Ints, fraction: float, seed: int) -> tuple[Ints, Ints]:
    """Return the rows kept, which include every stratum, and the rows held out."""
    places = _places(strata, groups, seed)
    held = places < fraction
    for stratum in np.setdiff1d(strata, strata[~held]):
        rows = np.flatnonzero(strata == stratum)
        held[groups == groups[rows[places[rows].argmax()]]] = False
    if not held.any():
        raise InputError(f"too few rows ({len(strata)}) to hold out {fraction:.3g} of them")
    return np.flatnonzero(~held), np.flatnonzero(held)


def k_folds(strata: Ints, groups: Ints, folds: int, seed: int) -> list[tuple[Ints, Ints]]:
    """Return, for each fold, the rows outside it and the rows in it."""
    _, first, member = np.unique(groups, True, True)
    if not 2 <= folds <= len(first):
        raise InputError(f"too few distinct rows ({len(first)}) for {folds} folds")
    dealing = np.lexsort((_places(strata, groups, seed)[first], strata[first]))
    fold_of = (np.argsort(dealing) % folds)[member]
    return [(np.flatnonzero(fold_of != k), np.flatnonzero(fold_of == k)) for k in range(folds)]
