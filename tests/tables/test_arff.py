"""ARFF is read as Weka reads it."""

import re

import numpy as np
import pytest
from conftest import write
from table_rows import cells_of

from bnnsolve.encoding.examples import Examples
from bnnsolve.encoding.fitting import Columns
from bnnsolve.errors import InputError
from bnnsolve.tables.read import read_table

HEADER = """% A comment, with @attribute in it
@RELATION 'my table'
@attribute 'a b' INTEGER [0,9]
@Attribute\tday date "dd/MM/yy 'at' HH:mm"
@attribute "it's" string
@attribute y{ hid,hId , NA,'?', 'q, \\'r\\' %'} % a comment
@data
"""
DATA = """0.3,'02/01/21 at 10:00',x,hid,
?\t?\t'y z'\thId % a comment

{0 4, 3 NA}, {2.5}
{}
1e1,?,?,'?',{0}
2,?,"",'q, \\'r\\' %'
"""


def test_every_kind_of_row_is_read():
    table = read_table(write("t.arff", HEADER + DATA))
    assert table.names == ["a b", "day", "it's", "y"]
    assert cells_of(table) == [
        ["0.3", "2021-01-02 10:00:00", "x", "hid"],
        ["", "", "y z", "hId"],
        ["4", "1970-01-01", "", "NA"],
        ["0", "1970-01-01", "", "hid"],
        ["10", "", "", "?"],
        ["2", "", "", "q, 'r' %"],
    ]
    assert table.lines.tolist() == [8, 9, 11, 12, 13, 14]
    examples = Examples.fit(table, Columns())
    assert examples.row_weights.tolist() == [1, 1, 2.5, 1, 0, 1]
    assert examples.encoder.classes.names == ["?", "hId", "hid", "NA", "q, 'r' %"]
    assert examples.encoder.features[1].form == "date"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + "1,?,x,HID", "line 8: 'HID' in column 'y' is not one of the declared values"),
        (HEADER + "one,?,x,hid", "line 8: 'one' in column 'a b' is not a number"),
        (HEADER + "1,2021,x,hid", "line 8: '2021' in column 'day' is not a date"),
        (HEADER + "1,?,hid", "line 8: 3 values, but there are 4 attributes"),
        (HEADER + "{4 1}", "line 8: '4' is not the index"),
        (HEADER + "1,?,x,hid,{-1}", "line 8: a row's weight"),
        (HEADER, "no data rows"),
        ("@attribute bag relational", "line 1: attribute 'bag' must be numeric"),
        ("a,b\n1,2", "line 1: expected @attribute or @data"),
    ],
)
def test_a_fault_is_named_with_its_line(text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read_table(write("t.arff", text))


SUITE = {
    "anneal": (898, 5),
    "balance.scale": (625, 3),
    "breast.w": (699, 2),
    "car": (1728, 4),
    "cmc": (1473, 3),
    "colic": (368, 2),
    "credit.a": (690, 2),
    "credit.g": (1000, 2),
    "diabetes": (768, 2),
    "glass": (214, 6),
    "heart.statlog": (270, 2),
    "hypothyroid": (3772, 4),
    "ionosphere": (351, 2),
    "kr.vs.kp": (3196, 2),
    "letter": (20000, 26),
    "nursery": (12960, 5),
    "page.blocks": (5473, 5),
    "segment": (2310, 7),
    "sick": (3772, 2),
    "sonar": (208, 2),
    "soybean": (683, 19),
    "spambase": (4601, 2),
    "tic-tac-toe": (958, 2),
    "vehicle": (846, 4),
    "vowel": (990, 11),
    "waveform5000": (5000, 3),
}


@pytest.mark.parametrize("name", SUITE)
def test_the_suite_reads_with_its_declared_rows_and_classes(real_data, name):
    examples = Examples.fit(read_table(real_data / "suite" / f"{name}.arff"), Columns())
    assert (len(examples), len(np.unique(examples.labels))) == SUITE[name]
