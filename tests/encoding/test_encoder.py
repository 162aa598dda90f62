"""A fitted encoder: its inputs, its bias, what it says, and how it is stored."""

import json
import pickle

import msgspec
import numpy as np
import pytest
from conftest import bit_rows, lines_of, write
from table_rows import BODY, CLEAN, edited, fitted, table, with_column

from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.examples import Examples, fingerprint_of
from bnnsolve.encoding.features import Category, Number
from bnnsolve.encoding.fitting import Columns
from bnnsolve.errors import InputError
from bnnsolve.tables.read import read_table


def zeros_and_ones(width):
    return np.maximum(bit_rows(120, width), 0).tolist()


def test_the_inputs_follow_the_training_rows():
    encoder = fitted("x,colour,y\n1,red,a\n3,blue,b\nNA,red,a\n2,red,b\n").encoder
    new = read_table(write("new.csv", "x,colour\n4,RED\n?,green\n1,\n"))
    deviation = np.std([1, 2, 3])
    expected = [[2 / deviation, 0, 1, 0], [0, 0, 0, 1], [-1 / deviation, 0, 0, 1]]
    assert encoder.reals(new) == pytest.approx(np.array(expected))
    holding = [
        [test.words() for test, sign in zip(encoder.conditions, row, strict=True) if sign > 0]
        for row in encoder.signs(new)
    ]
    other, bias = "colour is a rare or unseen value", ["always"] * encoder.constants
    assert holding == [
        ["x is above 1.5", "x is above 2.5", "colour is red", *bias],
        ["x is above 1.5", "x is missing", other, *bias],
        [other, *bias],
    ]
    assert encoder.parts == {("x", None): slice(0, 3), ("colour", None): slice(3, 6)}


@pytest.mark.parametrize(
    ("cells", "words"),
    [(["$1", "$2"], "$1.5"), (["1%", "2%"], "1.5%"), (["2021-03-04", "2021-03-05"], "2021-03-04")],
)
def test_a_cut_point_is_told_in_the_units_of_its_column(cells, words):
    assert with_column(cells * 5).conditions[0].words(False) == f"x is at most {words}"


@pytest.mark.parametrize("rows", [bit_rows, lambda _, width: zeros_and_ones(width)])
@pytest.mark.parametrize(
    ("width", "bias", "biased"),
    [(5, None, True), (50, None, True), (51, None, False), (5, False, False), (51, True, True)],
)
def test_only_the_contest_goes_without_a_bias_unless_the_user_asks(rows, width, bias, biased):
    examples = fitted(lines_of(rows(120, width)), bias=bias)
    assert bool(examples.encoder.constants) == biased != examples.encoder.passes_through
    assert examples.encoder.is_contest == (width == 51 and not biased)
    assert np.array_equal(examples.inputs[:, :width], np.array(bit_rows(120, width))[:, :-1])


def test_a_single_two_is_a_count_among_zeros_and_ones_and_a_slip_among_signs():
    def with_two(rows):
        return lines_of(edited(0, lambda i, cell: 2 if i == 5 else cell, rows))

    assert fitted(with_two(zeros_and_ones(6))).encoder.features[0].thresholds == [0.5, 1.5]
    trained = fitted(lines_of(zeros_and_ones(6))).encoder
    assert trained.signs(read_table(write("new.csv", with_two(zeros_and_ones(6)))))[5, 0] == 1
    with pytest.raises(InputError, match="line 6: '2' in column 0 is not -1 or 1"):
        fitted(with_two(bit_rows(120, 51)))


def test_a_rare_missing_bit_has_an_input_but_in_the_contest_takes_the_usual_value():
    def with_gap(rows):
        return fitted(lines_of(edited(0, lambda i, cell: "NA" if i == 5 else cell, rows)))

    rows = [[1, *row] for row in bit_rows(120, 50)]
    assert np.array_equal(with_gap(rows).inputs, np.array(rows)[:, :-1])
    assert with_gap(zeros_and_ones(6)).inputs[:, 1].tolist() == [-1] * 5 + [1] + [-1] * 114


def test_a_wide_table_is_described_in_ranges():
    rows = np.random.default_rng(0).integers(0, 3, (30, 301))
    encoder = fitted(lines_of(rows), types={"100": "category"}).encoder
    assert encoder.describe(read_table(write("t.csv", lines_of(rows))))[1:] == [
        "type number: 299 columns (0 to 99, 101 to 299)",
        "type category: 1 column (100 with 3 values)",
    ]


def test_an_encoder_is_stored_whole_and_checked_when_it_is_read():
    encoder = fitted(CLEAN).encoder
    stored = json.loads(msgspec.json.encode(encoder))
    assert msgspec.convert(stored, Encoder) == encoder
    backwards = [stored["features"][0] | {"thresholds": [2, 1]}]
    for damage in ({"label": "age"}, {"features": []}, {"features": backwards}, {"target": {}}):
        with pytest.raises(msgspec.ValidationError):
            msgspec.convert(stored | damage, Encoder)


def test_features_of_0_2_0_keep_their_meaning():
    rows = read_table(write("t.csv", "x,k\nNA,NA\n01,AA.\n7,3.10\n"), header=True)
    number, category = Number("x", 5, 1, [4]), Category("k", ["3.1", "aa"], {})
    assert number.bits(rows, rows.columns[0]).tolist() == [[True], [False], [True]]
    assert category.bits(rows, rows.columns[1]).argmax(axis=1).tolist() == [2, 1, 0]


def test_the_fingerprint_covers_names_and_values_but_no_cut_points():
    def fingerprint(text, kind="binary"):
        rows = read_table(write("t.csv", text))
        return fingerprint_of(rows, Examples.fit(rows, Columns("-1"), kind).encoder)

    clean = fingerprint(CLEAN)
    assert clean == fingerprint(CLEAN, "sparse") == fingerprint(table(BODY, ";").replace(".", ","))
    changes = [("Köln", "Bonn"), ("height", "weight"), ("plan", "tier"), ("plus", "pro")]
    others = [CLEAN.replace(*change) for change in changes] + [
        table(edited(1, lambda _, c: 12 * c))
    ]
    assert len({clean, *map(fingerprint, others)}) == 6


def test_examples_travel_as_bits():
    examples = fitted(lines_of(bit_rows(500, 203)))
    pickled = pickle.dumps(examples)
    assert len(pickled) < examples.inputs.size / 4
    assert np.array_equal(pickle.loads(pickled).inputs, examples.inputs)
