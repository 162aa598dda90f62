"""Cut points follow the labels, lie between values, and are cheap to store."""

import numpy as np
import pytest

from bnnsolve.encoding.cuts import choose_cuts
from bnnsolve.export.cut_points import SHORT, SINGLE, cut_bytes


@pytest.mark.parametrize("kind", ["binary", "sparse"])
def test_one_cut_splits_off_a_rare_class(kind):
    numbers = np.random.default_rng(0).normal(size=(4, 3000))
    labels = (numbers[2] > 2.3).astype(int)
    cuts = choose_cuts(list(numbers), labels, kind)
    assert any(np.array_equal(numbers[2] > cut, labels) for cut in cuts[2])
    assert all(cut_bytes(column) <= SINGLE for column in cuts)


def test_a_cut_is_found_that_matters_only_beside_another():
    first, second = np.random.default_rng(1).random((2, 2000))
    labels = np.where(first > 0.3, second > 0.613, second <= 0.613).astype(int)
    cuts = choose_cuts([first, second], labels, "sparse")
    assert min(abs(cut - 0.613) for cut in cuts[1]) < 0.003


def test_without_labels_the_cuts_are_round_quantiles():
    column = np.random.default_rng(2).random(5000)
    (cuts,) = choose_cuts([column])
    assert np.allclose(cuts, np.arange(1, 25) / 25, atol=0.025)
    assert cut_bytes(cuts) == SHORT


def test_every_cut_parts_the_rows_in_its_own_way():
    rng = np.random.default_rng(3)
    mostly_zero = np.where(rng.random(900) < 0.9, 0, rng.random(900))
    gappy = np.where(rng.random(900) < 0.5, np.nan, rng.integers(50, size=900))
    columns = [mostly_zero, gappy, rng.integers(3, size=900) * 1e300, np.ones(900)]
    cuts = choose_cuts([*columns, np.full(900, np.nan)], rng.integers(300, size=900), "sparse")
    assert [len(found) for found in cuts[2:]] == [2, 0, 0]
    assert len(cuts[0]) > 12
    for column, found in zip(columns, cuts, strict=False):
        above = [np.count_nonzero(column > cut) for cut in [-1, *found, np.inf]]
        assert (np.diff(above) < 0).all()
