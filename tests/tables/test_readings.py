"""A cell that could be read in two ways gets the reading that its column and training support."""

import pytest
from table_rows import csv_of, fitted, new_rows, values_of, with_column

from bnnsolve.errors import InputError
from bnnsolve.tables import dates
from bnnsolve.tables.read import read_table

MEASURES = [f"{i / 7:.2f}" for i in range(4, 60)]
WHOLE = range(250, 2000, 25)


@pytest.mark.parametrize("codes", [["1E2", "10E1", "1A2", "2B1"], ["+1", "1", "A", "B"]])
def test_codes_that_are_equal_as_numbers_stay_distinct(codes):
    assert with_column(codes * 9).features[0].values == sorted(codes)
    examples = fitted(csv_of([["x", "y"], *([i % 7, codes[i % 4]] for i in range(40))]))
    assert len(set(examples.labels.tolist())) == 4


@pytest.mark.parametrize(
    ("training", "cell", "value"),
    [
        ([f"{i:,}".replace(",", ".") for i in WHOLE], "1.574", 1574),
        ([f"{i / 100:.3f}" for i in WHOLE] + ["999"], "1.574", 1.574),
        ([f"{i / 100:.2f}%" for i in range(150)], "0.11", 0.11),
        ([f"{i / 100:.2f}%" for i in range(20, 150)], "0.011", 1.1),
        ([f"{i}:{i + 7}" for i in range(15, 50)], "42:22", 2542),
        ([f"{i}:{i + 7}" for i in range(15, 50)], "00:42:22", 2542),
        ([f"{i} g" if i < 1000 else f"{i / 1000:.2f} kg" for i in WHOLE], "9155 g", 9.155),
        (["512 B", *(f"{i} KB" for i in WHOLE), "3 MB"], "1.5 MB", 1500),
        ([f"{i:,.2f} {'DR' if i % 2 else 'CR'}" for i in WHOLE], "1,800.00 DR", -1800),
        ([20210901 + i for i in range(30)], "2021-09-28", 20210928),
    ],
)
def test_a_single_new_cell_is_read_as_training_was(training, cell, value):
    encoder = with_column(training)
    assert values_of(encoder, [cell]) == pytest.approx([value])
    values = values_of(encoder, training)
    assert encoder.features[0].span == (min(values), max(values))
    assert not any("converted" in note for note in encoder.notes(new_rows(encoder, [cell])))


def test_times_in_a_sliver_of_the_training_range_are_noted():
    encoder = with_column([f"{i}:00" for i in range(20)])
    (note,) = encoder.notes(new_rows(encoder, [f"00:{i}:10" for i in range(10, 18)]))
    assert "minutes and seconds" in note


def test_limits_lie_just_beyond_their_bounds_but_bands_are_a_category():
    below, above = values_of(with_column(MEASURES + ["<0.5", ">9"] * 5), ["<0.5", "> 9"])
    assert 0.49 < below < 0.5
    assert 9 < above < 9.01
    assert with_column(["<=50K", ">50K"] * 9).features[0].values == ["<=50K", ">50K"]


def test_several_recurring_words_among_many_numbers_are_missing():
    words = ["blq", "nd", "pending", "qns", "tntc"]
    assert with_column(MEASURES + words + words[:3] * 2).features[0].gaps == words


def test_a_counting_column_is_kept_if_it_names_a_quantity():
    assert with_column(range(1, 81), "day").features[0].span == (1, 80)
    assert "`types={'n': 'number'}`" in with_column(range(1, 81), "n").dropped[0]


def test_births_are_not_in_the_future_but_expiry_dates_are():
    births = with_column([f"01/20/{year}" for year in range(37, 99)])
    assert dates.show_date(births.features[0].span[0]) == "1937-01-20"
    assert dates.show_date(*values_of(births, ["01/20/35"])) == "1935-01-20"
    expiry = with_column([f"01/20/{year}" for year in range(20, 39)])
    assert dates.show_date(expiry.features[0].span[1]) == "2038-01-20"


def test_an_unseen_label_is_not_called_missing(tmp_path):
    (path := tmp_path / "new.csv").write_text("x,z,y\n1,1,none\n2,1,a\n")
    rows = read_table(path)
    with pytest.raises(InputError, match="not one of the network's classes"):
        with_column(MEASURES).classes.encode(rows, rows.columns[2])
