"""Seeded, stratified splits that keep equal sequences on one side."""

import numpy as np

from bnnsolve.arrays import Floats, Ints
from bnnsolve.encoding.labels import class_keys
from bnnsolve.errors import InputError
from bnnsolve.tables.columns import are_letters
from bnnsolve.tables.distinct import alphabetical_ranks
from bnnsolve.tables.table import Column, Table


def class_strata(table: Table, label: Column) -> Ints:
    return alphabetical_ranks(class_keys(table, label)).take(label.codes)


def sequence_groups(table: Table) -> Ints:
    """A number for each row, equal for rows with the same sequence of letters."""
    sequences = [column.keys_by_row() for column in table.columns if are_letters(column)]
    # A row whose sequence is missing has no twin.
    keys = [" ".join(row).strip() or str(i) for i, row in enumerate(zip(*sequences, strict=True))]
    return alphabetical_ranks(keys) if keys else np.arange(len(table))


def _places(strata: Ints, groups: Ints, seed: int) -> Floats:
    """Each row's place from 0 to 1 in a shuffle of its stratum. A group shares one place."""
    _, first, member, sizes = np.unique(groups, True, True, True)
    order = np.random.default_rng(seed).permutation(len(first))
    places = np.empty(len(first))
    order = order[np.argsort(strata[first[order]], kind="stable")]
    for shuffled in np.split(order, np.flatnonzero(np.diff(strata[first[order]])) + 1):
        rows = sizes[shuffled]
        places[shuffled] = (np.cumsum(rows) - rows / 2) / rows.sum()
    return places[member]


def hold_out(strata: Ints, groups: Ints, fraction: float, seed: int) -> tuple[Ints, Ints]:
    """The rows kept, which include every stratum, and the rows held out."""
    places = _places(strata, groups, seed)
    held = places < fraction
    for stratum in np.setdiff1d(strata, strata[~held]):
        rows = np.flatnonzero(strata == stratum)
        held[groups == groups[rows[places[rows].argmax()]]] = False
    if not held.any():
        raise InputError(f"too few rows ({len(strata)}) to hold out {fraction:.3g} of them")
    return np.flatnonzero(~held), np.flatnonzero(held)


def k_folds(strata: Ints, groups: Ints, folds: int, seed: int) -> list[tuple[Ints, Ints]]:
    """For each fold, the rows outside it and the rows in it."""
    _, first, member = np.unique(groups, True, True)
    if not 2 <= folds <= len(first):
        raise InputError(f"too few distinct rows ({len(first)}) for {folds} folds")
    dealing = np.lexsort((_places(strata, groups, seed)[first], strata[first]))
    fold_of = (np.argsort(dealing) % folds)[member]
    return [(np.flatnonzero(fold_of != k), np.flatnonzero(fold_of == k)) for k in range(folds)]
