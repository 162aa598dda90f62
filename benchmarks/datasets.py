"""The benchmark's splits. Every method gets the same rows and the same bits."""

import functools
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bnnsolve.crossval import encode_split, encoded_folds
from bnnsolve.data.catalogue import data_folder
from bnnsolve.data.examples import Examples
from bnnsolve.data.fitting import Columns
from bnnsolve.data.readers import array_columns, read_table
from bnnsolve.data.table import Table
from data.make_sample import read_mnist

FOLDS = 5
FOLD_SEED = 2027  # tuning used other folds

Split = tuple[Examples, Examples]


def find(name: str) -> Path:
    found = sorted(data_folder().rglob(name))
    if not found:
        raise FileNotFoundError(f"{name} is not under {data_folder()}")
    return found[0]


@functools.cache
def table(name: str) -> Table:
    return read_table(find(name))


def random_folds(name: str, label: str | None = None) -> Callable[[int], Split]:
    folds = functools.cache(
        lambda: list(encoded_folds(table(name), Columns(label), FOLDS, FOLD_SEED))
    )
    return lambda fold: folds()[fold]


def modulo_fold(fold: int) -> Split:
    rows = table("mnist2_train.txt")
    held = np.arange(len(rows)) % FOLDS == fold
    return encode_split(rows, Columns(), np.flatnonzero(~held), np.flatnonzero(held))


def with_test(training: Table, test: Table, label: str | None = None) -> Split:
    examples = Examples.fit(training, Columns(label))
    return examples, Examples.encode(test, examples.encoder)


def few_adults(draw: int) -> Split:
    rows = np.sort(
        np.random.default_rng([FOLD_SEED, draw]).permutation(len(table("adult.data")))[:280]
    )
    return with_test(table("adult.data").take(rows), table("adult.test"), "14")


def few_rows(name: str, label: str | None, count: int, draw: int) -> Split:
    order = np.random.default_rng([FOLD_SEED, draw]).permutation(len(table(name)))
    return encode_split(table(name), Columns(label), np.sort(order[:count]), np.sort(order[count:]))


@functools.cache
def mnist_table(part: str) -> Table:
    images, digits = read_mnist(Path(os.environ.get("BNNSOLVE_MNIST", data_folder())), part)
    return Table.of(part, array_columns(np.column_stack([images > 127, digits])), named=False)


def few_digits(per_class: int, draw: int) -> Split:
    training = mnist_table("train")
    order = np.random.default_rng([FOLD_SEED, draw]).permutation(len(training))
    digits = training.columns[-1].codes[order]
    rows = np.concatenate([order[digits == digit][:per_class] for digit in range(10)])
    return with_test(training.take(np.sort(rows)), mnist_table("t10k"))


SPLITS: dict[str, Callable[[int], Split]] = {
    "two-class": random_folds("mnist2_train.txt"),
    "two-class modulo 5": modulo_fold,
    "ten-class": random_folds("mnist10_part.txt"),
    "pendigits": lambda _: with_test(table("pendigits.tra"), table("pendigits.tes")),
    "optdigits": lambda _: with_test(table("optdigits.tra"), table("optdigits.tes")),
    "splice": random_folds("splice.data", "0"),
    "adult": lambda _: with_test(table("adult.data"), table("adult.test"), "14"),
    "adult, 280 rows": few_adults,
    **{
        f"{title}, {count} rows": functools.partial(few_rows, name, label, count)
        for title, name, label in (
            ("votes", "house-votes-84.data", "0"),
            ("two-class", "mnist2_train.txt", None),
        )
        for count in (50, 100)
    },
    "MNIST, 10 per class": functools.partial(few_digits, 10),
    "MNIST, 40 per class": functools.partial(few_digits, 40),
    "MNIST": lambda _: with_test(mnist_table("train"), mnist_table("t10k")),
}


@functools.lru_cache(maxsize=FOLDS)
def split(data: str, fold: int) -> Split:
    return SPLITS[data](fold)
