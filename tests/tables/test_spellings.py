"""Distinct values stay distinct, and a stray spelling reads as the usual one."""

import numpy as np
import pytest
from conftest import write
from table_rows import csv_of, fitted, new_rows, with_column

from bnnsolve.errors import InputError
from bnnsolve.tables.read import read_table


def labelled(labels, **choices):
    return fitted(csv_of([["x", "y"], *([i % 7, y] for i, y in enumerate(labels))]), **choices)


def chosen(encoder, cells):
    """Return the words of the one condition that each cell meets."""
    signs = encoder.signs(new_rows(encoder, cells))[:, : encoder.features[0].width]
    assert ((signs > 0).sum(axis=1) == 1).all()
    return [encoder.conditions[number].predicate for number in signs.argmax(axis=1)]


DISTINCT = [
    ["AA", "Aa", "aa"],
    ["AABB", "aabb"],
    ["hed", "hId", "hid"],
    ["3.1", "3.10", "3.2"],
    ["01", "1", "2"],
    ["9007199254740992", "9007199254740993"],
    ["AS", "EU", "NA"],
    ["Africa", "NA"],
    ["A", "a", "B", "b"],
]


@pytest.mark.parametrize("values", DISTINCT)
def test_distinct_values_stay_distinct(values):
    examples = labelled(values * 20)
    assert examples.encoder.classes.names == values
    assert examples.labels.tolist() == [*range(len(values))] * 20
    assert chosen(with_column(values * 20), values) == values


def test_a_rare_value_stays_distinct_where_letter_case_matters():
    assert labelled(["AA", "Aa"] * 99 + ["aa"]).encoder.classes.names == ["AA", "Aa", "aa"]


@pytest.mark.parametrize(
    ("usual", "stray"),
    [("yes", "YES"), ("Y", "y"), ("yes", "yes."), ("Köln", "Ko\u0308ln"), ("plus", "ｐlus")],
)
def test_a_stray_spelling_reads_as_the_clean_file(usual, stray):
    clean, slipped = [usual, "N"] * 30, [stray, "N", *[usual, "N"] * 29]
    assert labelled(slipped).encoder == labelled(clean).encoder
    assert np.array_equal(labelled(slipped).labels, labelled(clean).labels)
    assert chosen(with_column(slipped), slipped) == clean


@pytest.mark.parametrize("labels", [["yes", "YES", "no"] * 20, ["AA"] * 90 + ["aa", "B"] * 4])
def test_a_label_in_doubt_is_settled_by_a_type(labels):
    with pytest.raises(InputError, match=r"'y': 'category'.*'y': 'caseless'"):
        labelled(labels)
    assert len(labelled(labels, types={"y": "category"}).encoder.classes.names) == 3
    assert len(labelled(labels, types={"y": "caseless"}).encoder.classes.names) == 2


@pytest.mark.parametrize("labels", [["yes", "no"] * 40, ["Y", "N"] * 40, [1, 2] * 3])
def test_a_stray_na_among_labels_is_missing(labels):
    with pytest.raises(InputError, match=r"'NA' in column 'y' is missing.*'category'"):
        labelled([*labels, "NA"])
    assert "NA" in labelled([*labels, "NA"], types={"y": "category"}).encoder.classes.names


def test_na_is_a_value_and_a_blank_is_missing_and_neither_is_unseen():
    encoder = with_column(["NA", "", "ZA"] * 9)
    other = "a rare or unseen value"
    assert chosen(encoder, ["NA", "?", "null", "za", "DE"]) == [
        "NA",
        "missing",
        "missing",
        "ZA",
        other,
    ]
    assert chosen(with_column(["NA", "ZA"] * 9), [""]) == [other]


def test_new_rows_may_spell_a_value_otherwise_if_only_one_fits():
    assert chosen(with_column(["02134", "90210"] * 9), ["2134", "90210.0"]) == ["02134", "90210"]
    assert chosen(with_column(["yes", "no"] * 9), ["TRUE", "0", "No."]) == ["yes", "no", "no"]
    assert "unseen" in chosen(with_column(["AA", "aa"] * 9), ["Aa"])[0]


def test_one_class_against_the_rest_takes_labels_or_class_numbers():
    def classes(encoder, labels):
        text = csv_of([["x", "y"], *([1, label] for label in labels)])
        return encoder.targets(read_table(write("new.csv", text))).tolist()

    sevens = labelled([*range(10)] * 5, one_vs_rest="7")
    assert sevens.encoder.classes.names == ["7", "not 7"]
    assert sevens.labels.tolist() == [int(digit != 7) for digit in range(10)] * 5
    assert classes(sevens.encoder, [0, 1, 7, 11]) == [1, 1, 0, 1]
    assert classes(sevens.encoder, [0, 1, 0]) == [0, 1, 0]
    assert classes(labelled([0, 1] * 5, one_vs_rest="1").encoder, [0, 1]) == [1, 0]
    assert labelled([*range(3)] * 5, one_vs_rest="0").encoder.classes.names == ["0", "1"]
    with pytest.raises(InputError, match="`one_vs_rest` is 'c', but the labels are 'a', 'b'"):
        labelled([*"ab"] * 5, one_vs_rest="c")
