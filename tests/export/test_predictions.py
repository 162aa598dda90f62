"""`predict --output` writes a CSV file whose cells stay text."""

import csv
from pathlib import Path

import pytest
from conftest import lines_of, people_rows, write

LINE = "predict results --data new.csv --output out.csv"
IDS = ["007", "12345678901234567890123", "=1+1", "a,b", "1.50"]


@pytest.fixture(autouse=True)
def trained(cli, people):
    cli("anneal --rounds 3 --data people.csv --label plan")
    header, *rows = people_rows(len(IDS), seed=1)
    rows = [[f'"{name}"', *row[1:-1]] for name, row in zip(IDS, rows, strict=True)]
    write("new.csv", lines_of([header[:-1], *rows], ","))


def written():
    with Path("out.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_by_default_it_has_the_identifiers_the_label_and_the_probabilities(cli):
    cli(LINE)
    rows, labels = written(), cli.json("predict results --data new.csv")["labels"]
    assert [row["name"] for row in rows] == [name.replace("=", "'=") for name in IDS]
    assert [row["prediction"] for row in rows] == labels
    for row in rows:
        chances = {name: float(row[f"probability {name}"]) for name in ("basic", "plus", "Élite")}
        assert sum(chances.values()) == pytest.approx(1, abs=1e-4)
        assert max(chances, key=chances.get) == row["prediction"]


def test_columns_and_scores_can_be_chosen(cli):
    cli(LINE, "--id", "city,age", "--scores", "votes")
    first = written()[0]
    assert [*first] == ["city", "age", "prediction", "votes basic", "votes plus", "votes Élite"]
    assert int(first[f"votes {first['prediction']}"]) == max(map(int, [*first.values()][3:]))


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("--id customer", "no column 'customer'"),
        ("--scores odds", "--scores"),
        ("--output out.xlsx", "ends in .csv"),
        ("--output elsewhere/best.txt", "ends in .csv"),
        ("--output new.csv", "overwrite"),
        ("--output results/best.json", "overwrite"),
    ],
)
def test_a_slip_gets_one_line_and_writes_nothing(cli, more, cause):
    assert cause in cli.error(f"{LINE} {more}")
    assert not Path("out.csv").exists()
