"""Each column gets the type that loses nothing, and only one that says nothing is left out."""

import numpy as np
import pytest
from conftest import lines_of
from table_rows import fitted, new_rows, values_of, with_column

from bnnsolve.errors import InputError

RNG = np.random.default_rng(0)
UNIQUE = RNG.permutation(9000)[:100].tolist()


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("dose", range(0, 500, 5), "number"),
        ("year", range(1900, 2000), "number"),
        ("heat index", UNIQUE, "number"),
        ("Reynolds number", UNIQUE, "number"),
        ("humid", UNIQUE, "number"),
        ("mass", [f"{x:05}" for x in UNIQUE], "number"),
        ("size", ["1", "1.0", "2", "2.5", "3.0", "3"] * 9, "number"),
        ("pets", ["none", "1", "2", "unknown"] * 9, "category"),
        ("area", ["02134", "90210", "10001"] * 9, "category"),
        ("zip", [2134, 90210, 10001] * 9, "category"),
        ("store_id", [*range(30)] * 5, "category"),
        ("shop id", [f"s{i}" for i in range(30)] * 5, "category"),
        ("version", ["3.1", "3.10", "3.2"] * 9, "category"),
        ("release", ["1.2.10", "1.2.9", "2.0.1"] * 9, "category"),
        ("card", [10**16, 10**16 + 1] * 9, "category"),
        ("remark", [f"call me on day {x}" if x % 2 else "" for x in UNIQUE], "category"),
        ("gene", ["".join(RNG.choice([*"ACGT"], 8)) for _ in UNIQUE], "letters"),
    ],
)
def test_a_column_that_may_say_something_is_kept(name, cells, kind):
    feature = with_column(list(cells), name).features[0]
    assert (feature.name, feature.kind) == (name, kind)


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("n", range(1, 101), "identifier"),
        ("", UNIQUE, "identifier"),
        ("Unnamed: 0", UNIQUE, "identifier"),
        ("patient_id", UNIQUE, "identifier"),
        ("Order No.", UNIQUE, "identifier"),
        ("remark", [f"call me on day {x}" for x in UNIQUE], "identifier or free text"),
        ("x", ["5", "5.0"] * 9, "constant"),
        ("x", ["", "NA"] * 9, None),
        ("x", [""] * 9, "constant"),
    ],
)
def test_a_column_that_says_nothing_is_left_out_and_told(name, cells, reason):
    encoder = with_column(list(cells), name)
    lines = [line.partition("; to use one, give `types=")[0] for line in encoder.dropped]
    assert lines == [f"left out as {reason}: column {name or 0}"] * bool(reason)


def test_the_user_keeps_drops_and_types_columns():
    assert with_column(UNIQUE, "id", keep=["0,z"]).left_out == {}
    assert with_column(UNIQUE, "id", types={"ID": "number"}).features[0].name == "id"
    assert [f.name for f in with_column(UNIQUE, drop=["X"]).features] == ["z"]
    assert with_column([1, 2, 3] * 5, types={"0": "category"}).features[0].values == [*"123"]
    with pytest.raises(InputError, match="'colour' is not one of the `types`: number"):
        with_column(UNIQUE, types={"x": "colour"})


@pytest.mark.parametrize(
    "spell",
    [
        lambda i: f"shop {i}",
        lambda i: f"{i:04}".translate(dict(zip(range(48, 58), "abcdefghij", strict=True))),
    ],
)
def test_a_thousand_well_filled_values_are_kept(spell):
    encoder = with_column([spell(i) for i in range(1000)] * 5 + ["solo"])
    assert len(encoder.features[0].values) == 1000
    assert encoder.dropped == ["note: column 'x' has 1 rare value(s), which share one input"]


@pytest.mark.parametrize("gap", ["", "NA", "?", "-", "#DIV/0!", "not tested"])
def test_a_missing_number_has_an_input_of_its_own(gap):
    encoder = with_column([gap if i % 3 else x for i, x in enumerate(UNIQUE)])
    number = encoder.features[0]
    signs = encoder.signs(new_rows(encoder, [gap, number.mean, "null"]))
    assert signs[:, number.width - 1].tolist() == [1, -1, 1]
    assert encoder.conditions[number.width - 1].words() == "x is missing"
    assert encoder.reals(new_rows(encoder, [gap]))[0, 0] == 0


def test_a_stray_word_among_numbers_is_refused_unless_the_type_is_set():
    with pytest.raises(InputError, match=r"line 2: 'tiny' .* is not a number.*'x': 'number'"):
        with_column(["tiny", *UNIQUE])
    encoder = with_column(["tiny", *UNIQUE], types={"x": "number"})
    assert np.isnan(values_of(encoder, ["huge"])).all()
    assert "read as missing" in encoder.dropped[0]


def test_a_column_that_is_mostly_zeros_still_gets_its_levels():
    text = lines_of([max(0, i - 950) ** 2 + 0.5, i % 2] for i in RNG.permutation(1000))
    assert fitted(text).encoder.features[0].width > 10


def test_skipped_rows_have_no_say_in_a_type():
    rows = "id,area,y\n" + lines_of(([i, f"0{i % 3}", i % 2] for i in range(40)), ",")
    encoder = fitted(rows + "id,area,y\nTotal,all,\n").encoder
    assert ([*encoder.left_out], encoder.features[0].values) == (["id"], ["00", "01", "02"])
