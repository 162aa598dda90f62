"""Money, percentages, dates and times are ordered values, however they are written."""

from datetime import date, datetime, timedelta, timezone

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from table_rows import new_rows, values_of, with_column

from bnnsolve.errors import InputError
from bnnsolve.tables import dates

pytestmark = pytest.mark.filterwarnings("error")

RNG = np.random.default_rng(0)
AMOUNTS = np.round(RNG.uniform(-3000, 9000, 40), 2).tolist()
MOMENTS = [datetime(2019, 1, 1) + timedelta(minutes=int(m)) for m in RNG.integers(0, 2 * 10**6, 40)]
DAYS = [(moment.date() - date(1970, 1, 1)).days for moment in MOMENTS]


def german(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


MONEY = {
    "dollars": lambda x: f"${x:,.2f}",
    "sign first": lambda x: "-" * (x < 0) + f"£{abs(x):.2f}",
    "accounting": lambda x: f"(${-x:,.2f})" if x < 0 else f" $ {x:,.2f} ",
    "brackets": lambda x: f"({-x:,.2f})" if x < 0 else f"{x:,.2f}",
    "sign last": lambda x: german(abs(x)) + "-" * (x < 0),
    "euros": lambda x: german(x) + "\u00a0€",
    "french": lambda x: german(x).replace(".", "\u202f").replace("-", "−") + " EUR",
    "swiss": lambda x: f"CHF {x:,.2f}".replace(",", "’"),
    "reais": lambda x: "R$ " + german(x),
    "rupees": lambda x: f"Rs. {x}",
    "kronor": lambda x: german(x) + " kr.",
    "thousands": lambda x: f"${x / 1000:.5f}K" if x > 1000 else f"${x}",
    "percent": lambda x: f"{x}%",
    "spaced percent": lambda x: german(x) + " %",
    "unit": lambda x: f"{x} kg",
    "degrees": lambda x: f"{x}°C",
}


@pytest.mark.parametrize("delimiter", ",;")
@pytest.mark.parametrize("form", MONEY)
def test_an_amount_is_its_number_in_training_and_alone(form, delimiter):
    cells = [*map(MONEY[form], AMOUNTS)]
    encoder = with_column(cells, delimiter=delimiter)
    assert encoder.features[0].span == pytest.approx((min(AMOUNTS), max(AMOUNTS)))
    assert values_of(encoder, cells, delimiter) == pytest.approx(AMOUNTS)
    assert values_of(encoder, AMOUNTS) == AMOUNTS
    assert values_of(encoder, cells[:1], delimiter) == pytest.approx(AMOUNTS[:1])
    assert values_of(encoder, [encoder.features[0].show(-1234.5)]) == [-1234.5]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.234", "2.5"], [1.234, 2.5]),
        (["1.234", "2,5"], [1234, 2.5]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["₹1,23,456", "12,- €"], [123456, 12]),
        (["1.250 €", "950 €", "- €"], [1250, 950, 0]),
        (["$1,250", "$12,000"], [1250, 12000]),
        (["１２", "1e3", "+.5"], [12, 1000, 0.5]),
    ],
)
def test_the_decimal_mark_follows_the_column(cells, numbers):
    assert values_of(with_column(AMOUNTS), cells, ";") == numbers


@pytest.mark.parametrize("cells", [["1,234", "2,500", "7"], ["1.250", "950", "12.000"]])
def test_a_doubtful_decimal_mark_is_settled_by_a_type(cells):
    with pytest.raises(InputError, match=r"line 2.*'x': 'decimal-comma'"):
        with_column(cells, delimiter=";")
    spans = {
        kind: values_of(with_column(cells, delimiter=";", types={"x": kind}), cells[:1])
        for kind in ("decimal-point", "decimal-comma")
    }
    assert max(spans.values())[0] == pytest.approx(1000 * min(spans.values())[0])


def test_percentages_and_fractions_stand_for_each_other():
    assert values_of(with_column([f"{i}%" for i in range(5, 95)]), [0.45, 1]) == [45, 100]
    assert values_of(with_column([i / 100 for i in range(5, 95)]), ["45 %"]) == [0.45]
    assert values_of(with_column(range(5, 95)), ["45%"]) == [45]


@pytest.mark.parametrize(
    "cells", [["3", "3a", "4", "5"], ["1", "2", "3", "5+"], ["A1", "A2", "B1"]]
)
def test_codes_with_digits_are_no_amounts(cells):
    assert with_column(cells * 9).features[0].values == cells


def test_other_units_are_never_converted_in_silence():
    encoder = with_column([f"${x}" for x in AMOUNTS])
    assert "is in €, but training was in $" in encoder.notes(new_rows(encoder, ["€5"]))[0]
    assert "mixes currencies" in with_column([f"{'$€'[x > 0]}{x}" for x in AMOUNTS]).dropped[0]
    with pytest.raises(InputError, match=r"'5 gal' in column 'x' is not .* column's unit"):
        values_of(with_column([f"{x} kg" for x in AMOUNTS]), ["5 gal"])


def test_mixed_units_in_one_column_are_converted_or_refused():
    encoder = with_column([f"{x} {'kg' if i % 3 else 'lb'}" for i, x in enumerate(AMOUNTS)])
    assert values_of(encoder, ["100 lb", "5 kg"]) == pytest.approx([45.359237, 5])
    with pytest.raises(InputError, match="column's unit; convert it from °F"):
        with_column([f"{x} {'°C' if i % 3 else '°F'}" for i, x in enumerate(AMOUNTS)])


def test_times_in_an_unknown_zone_are_compared_with_each_other_only():
    encoder = with_column([f"{moment} MYST" for moment in MOMENTS])
    assert encoder.features[0].title == "x in MYST"
    assert values_of(encoder, ["1970-01-02 00:00 MYST", "1970-01-03"]) == [1, 2]
    with pytest.raises(InputError, match="cannot be compared with times in MYST"):
        values_of(encoder, ["2020-01-02 00:00Z"])
    with pytest.raises(InputError, match=r"MYST' in column 'x' cannot be compared"):
        with_column([f"{moment} UTC" for moment in MOMENTS] + ["2020-01-02 00:00 MYST"])


DATES = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y"),
    *("%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d %b %Y", "%d-%b-%y", "%b %d, %Y", "%d%b%Y"),
    *("%A, %B %dth, %Y", "%d. %B %Y", "%Y年%m月%d日", "%Y-%b-%d"),
]
MOMENT_FORMATS = [
    *("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S.%f", "%m/%d/%Y %I:%M %p", "%d.%m.%Y, %H:%M"),
    *("%a %b %d %H:%M:%S UTC %Y", "%a, %d %b %Y %H:%M:%S GMT", "%Y%m%dT%H:%M"),
]


@pytest.mark.parametrize("pattern", DATES + MOMENT_FORMATS)
def test_a_date_is_its_days_whatever_training_wrote(pattern):
    cells = [moment.strftime(pattern) for moment in MOMENTS]
    exact = [(moment - dates.EPOCH) / timedelta(1) for moment in MOMENTS]
    days = pytest.approx(DAYS if pattern in DATES else exact, abs=1e-6)
    encoder = with_column(cells)
    assert encoder.features[0].form == "date"
    assert [values_of(encoder, [cell])[0] for cell in cells[:12]] + values_of(encoder, cells)[
        12:
    ] == days
    assert values_of(with_column([moment.date() for moment in MOMENTS]), cells) == days


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("5. März 2021", "2021-03-05"),
        ("1er août 2021", "2021-08-01"),
        ("3 de diciembre de 2021", "2021-12-03"),
        ("Mar-21", "2021-03-01"),
        ("2021-03", "2021-03-01"),
        ("Q2 2021", "2021-04-01"),
        ("2021-W09", "2021-03-01"),
        ("2021-03-05T01:00+01:00[Europe/Paris]", "2021-03-05"),
        ("20210305", "2021-03-05"),
        ("44260", "2021-03-05"),
        ("2021-3-5 01:00+02:00", "2021-03-04 23:00:00"),
        ("2021-03-05 05:00 PKT", "2021-03-05"),
        ("2021-03-05 11:00 AEDT", "2021-03-05"),
        ("2021-03-05 7 PM EST", "2021-03-06"),
    ],
)
def test_other_spellings_of_a_date(text, meant):
    encoder = with_column(MOMENTS)
    assert dates.show_date(*values_of(encoder, [text])) == meant


@given(st.datetimes(datetime(1000, 1, 2), datetime(9000, 1, 1)), st.integers(-48, 56))
def test_a_moment_is_the_same_in_every_zone(moment, quarters):
    moment = moment.replace(microsecond=0)
    local = moment.replace(tzinfo=timezone(timedelta())).astimezone(
        timezone(timedelta(minutes=15 * quarters))
    )
    for text in (local.isoformat(), local.strftime("%d %b %Y %H:%M:%S %z")):
        assert dates.read_date(text)[0] == pytest.approx(
            (moment - dates.EPOCH) / timedelta(1), abs=1e-7
        )


def test_day_and_month_in_doubt_are_settled_by_a_type_and_then_by_training():
    cells = [f"{day:02}/{month:02}/2021" for day in range(1, 9) for month in range(1, 6)]
    with pytest.raises(
        InputError, match=r"line 3: '01/02/2021'.*doubt.*'day-first'.*'month-first'"
    ):
        with_column(cells)
    for order, meant in (("day-first", "2021-04-03"), ("month-first", "2021-03-04")):
        encoder = with_column(cells, types={"x": order})
        assert dates.show_date(*values_of(encoder, ["03/04/2021"])) == meant
    encoder = with_column(MOMENTS)
    with pytest.raises(InputError, match="doubt"):
        values_of(encoder, ["03/04/2021"])
    assert encoder.signs(new_rows(encoder, ["03/04/2021"]).typed({"x": "day-first"})).size


def test_a_year_of_two_digits_that_may_come_first_is_asked_about():
    cells = [moment.strftime("%y-%m-%d") for moment in MOMENTS]
    with pytest.raises(InputError, match="year-first"):
        with_column(cells)
    assert values_of(with_column(cells, types={"x": "year-first"}), cells) == DAYS


def test_dates_in_two_orders_are_refused():
    with pytest.raises(InputError, match="is not a date"):
        with_column(
            [m.strftime("%d/%m/%Y" if i % 2 else "%m/%d/%Y") for i, m in enumerate(MOMENTS)]
        )


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["9:05", "13:30:15.5", "12:10 AM", "1:00 p.m."], [32700, 48615.5, 600, 46800]),
        (["1h 30m", "45 min", "2 days", "PT1H2M3S", "P1DT1H"], [5400, 2700, 172800, 3723, 90000]),
        (["1 day, 0:00:01", "0 days 01:00:00", "-1 days +23:00:00"], [86401, 3600, -3600]),
        (["59:30", "1:02:03", "05:00"], [3570, 3723, 300]),
        (["1:23.5", "0:59.25"], [83.5, 59.25]),
    ],
)
def test_a_time_is_its_seconds(cells, seconds):
    encoder = with_column(cells * 3)
    assert values_of(encoder, cells) == seconds
    assert values_of(encoder, [encoder.features[0].show(90061.5)]) == [90061.5]


def test_truth_values_are_numbers():
    encoder = with_column(["TRUE", "FALSE", "false"] * 4)
    assert values_of(encoder, ["True", "0", "yes", "WAHR", "n"]) == [1, 0, 1, 1, 0]


@given(st.text("0123456789:/.- tzpamh+,", max_size=25) | st.text(max_size=9))
def test_any_text_is_a_date_or_time_that_reads_back_or_is_none(text):
    days, seconds = dates.read_date(text)[0], dates.read_time(text)
    if abs(days) < 10**5:
        assert dates.read_date(dates.show_date(days))[0] == pytest.approx(days, abs=1e-6)
    if abs(seconds) < 10**9:
        assert dates.read_time(dates.show_time(seconds)) == pytest.approx(seconds, abs=1e-5)
