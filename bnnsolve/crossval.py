"""Cross-validation: the accuracy to expect on unseen rows, when every row is to train."""

from collections.abc import Iterator

from bnnsolve.arrays import Ints
from bnnsolve.data.examples import Examples
from bnnsolve.data.fitting import Columns, fit_classes
from bnnsolve.data.splits import class_strata, k_folds, sequence_groups
from bnnsolve.data.table import Table
from bnnsolve.errors import InputError


def encode_split(
    table: Table, columns: Columns, kept: Ints, held: Ints
) -> tuple[Examples, Examples]:
    """The encoder is fitted to the kept rows alone."""
    training = Examples.fit(table.take(kept), columns)
    return training, Examples.encode(table.take(held), training.encoder)


def encoded_folds(
    table: Table, columns: Columns, folds: int, seed: int
) -> Iterator[tuple[Examples, Examples]]:
    """Stratified folds, with equal sequences kept together."""
    classes = fit_classes(table, columns)
    strata = class_strata(table, columns.label_in(table))
    splits = k_folds(strata, sequence_groups(table), folds, seed)
    labels = classes.encode(table, columns.label_in(table))
    for kept, _ in splits:
        if absent := set(labels) - set(labels[kept]):
            name = classes.names[absent.pop()]
            raise InputError(f"{table.source}: class {name!r} has too few rows to cross-validate")
    return (encode_split(table, columns, kept, held) for kept, held in splits)
