"""Each parser reads what was written, and reads or clearly refuses what was then mangled."""

import contextlib
import csv
import gzip
import io
import math
import pickle
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from conftest import bit_rows, lines_of, people_rows, write
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from bnnsolve.encoding.examples import Examples
from bnnsolve.encoding.fitting import Columns
from bnnsolve.errors import InputError
from bnnsolve.model import check_shape, format_weights, read_weights
from bnnsolve.tables import cells, distinct, grid, text
from bnnsolve.tables.read import read_table

pytestmark = pytest.mark.filterwarnings("error")

SCRAPS = [
    *"\0\t\n\r\x1b \"',;|.-+%{}?@\\e019\x85\u00a0\u2028\ufeff−٣²É",
    *("", "nan", "inf", "1e999", "1e-320", "9" * 400, "1,234", "NA", '""', "\n\n", "@data"),
]
scraps = st.sampled_from([scrap.encode() for scrap in SCRAPS]) | st.binary(max_size=2)


@st.composite
def mangled(draw, content):
    """Parts are replaced by scraps, left out or repeated."""
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(content)))
        end = start + draw(st.sampled_from([0, 1, 1, 2, 9, len(content)]))
        content = content[:start] + draw(scraps | st.just(content[start:end] * 2)) + content[end:]
    return content


@contextlib.contextmanager
def may_refuse(name):
    try:
        yield
    except InputError as error:
        (message,) = str(error).splitlines()
        assert message.startswith(name)


def cells_of(table):
    by_column = [[column.spelling(code) for code in column.codes] for column in table.columns]
    return [list(row) for row in zip(*by_column, strict=True)]


def npz_bytes(save=np.savez, **content):
    file = io.BytesIO()
    save(file, **content)
    return file.getvalue()


@settings(max_examples=400)
@given(st.text('aé ,,\t""\n\n\u00a0', max_size=30), st.sampled_from(",\t "), st.integers(1, 4))
def test_cells_are_split_as_the_csv_module_splits_them(content, delimiter, lines_in_piece):
    lines = [line + "\n" for line in content.split("\n")]
    tidy = [" ".join(line.split()) + "\n" for line in lines] if delimiter == " " else lines
    reader = csv.reader([*tidy, "end"], delimiter=delimiter, skipinitialspace=True)
    expected, start = [], 1
    for row in reader:
        expected += [(start, row)] * bool("".join(row).strip())
        start = reader.line_num + 1
    *expected, last = expected
    pieces = [
        "".join(lines[first : first + lines_in_piece]).encode()
        for first in range(0, len(lines), lines_in_piece)
    ]
    try:
        rows = grid.split(pieces, delimiter)
    except grid.OpenQuoteError:
        swallowed = any(delimiter in c.partition("\n")[2] for _, row in expected for c in row)
        assert swallowed or last != (len(lines) + 1, ["end"])
    else:
        assert last == (len(lines) + 1, ["end"])
        assert list(zip(rows.lines, rows.rows(len(rows)), strict=True)) == expected


cell_texts = st.text("ab1É字 ,;\"'", min_size=1, max_size=40).map(lambda cell: f"<{cell}>")
finite = st.floats(allow_nan=False, allow_infinity=False)


@given(
    st.lists(st.tuples(finite, st.integers(-999, 10**15), cell_texts), min_size=2, max_size=20),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(1, 200),
)
def test_a_written_table_reads_back(rows, delimiter, line_end, piece):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, lineterminator=line_end).writerows([[*"xyz"], *rows * 2])
    with patch.object(text, "PIECE", piece):
        table = read_table(write("t.csv", file.getvalue()))
    assert table.names == [*"xyz"]
    assert table.lines.tolist() == list(range(2, 2 * len(rows) + 2))
    assert cells_of(table) == [[*map(str, row)] for row in rows * 2]
    for column, written in zip(table.columns[:2], zip(*rows * 2, strict=True), strict=False):
        assert column.numbers[column.codes].tolist() == list(written)
    assert len(table.columns[2].numbers) == len({row[2] for row in rows})


@given(st.lists(st.text("ab", max_size=3).map(lambda end: "x" * 7 + end + "y" * 7), min_size=1))
def test_cells_that_differ_in_one_byte_stay_apart(column):
    table = read_table(write("t.csv", lines_of([[cell, 1] for cell in column], ",")), header=False)
    assert [row[0] for row in cells_of(table)] == column


def test_a_rare_value_is_found_among_a_few_common_ones():
    values = np.arange(5000) % 2
    values[4321] = -7
    firsts, codes = distinct.distinct_numbers(values)
    assert firsts.tolist() == [4321, 0, 1]
    assert np.array_equal(values[firsts][codes], values)


@given(st.lists(st.text("ab\0é", max_size=3), max_size=100))
def test_texts_are_ranked_alphabetically(texts):
    with patch.object(distinct, "AT_ONCE", 1):
        ranks = distinct.alphabetical_ranks(texts)
    assert ranks.tolist() == [sorted(set(texts)).index(text) for text in texts]


number_like = st.lists(st.sampled_from([*SCRAPS, *".,05E_", "12", "345"]), max_size=5).map("".join)


@settings(max_examples=200)
@given(st.lists(number_like | st.text("0123.,-eE ", max_size=8) | st.text(), min_size=1))
def test_a_number_means_the_same_alone_and_among_many(texts):
    np.testing.assert_array_equal(cells.all_readings(texts).T, [*map(cells.readings, texts)])


@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'.", "\u202f,"]))
def test_a_grouped_number_reads_back(cents, marks):
    written = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    readings = cells.readings(written)
    assert [x for x in readings if not math.isnan(x)] == [cents / 100]


@given(arrays(np.int8, array_shapes(min_dims=2, max_dims=2), elements=st.sampled_from([-1, 1])))
def test_weights_read_back(weights):
    assert np.array_equal(read_weights(write("w.txt", format_weights(weights))), weights)


@settings(max_examples=300)
@given(mangled(lines_of(row[:-1] for row in bit_rows(4, 5)).encode()))
def test_mangled_weights_are_what_the_judge_reads_or_are_refused(content):
    Path("w.txt").write_bytes(content)
    with may_refuse("w.txt"):
        weights = read_weights(Path("w.txt"))
        check_shape(Path("w.txt"), weights, 2, (5,))
        with contextlib.suppress(ValueError):  # the judge takes fewer spellings
            judged = [1 if float(cell) > 0 else -1 for cell in content.decode().split()]
            assert weights.ravel().tolist() == judged


@given(arrays(st.sampled_from("?bHqefd"), array_shapes(min_dims=2, max_dims=3)))
def test_an_npz_reads_back(inputs):
    Path("t.npz").write_bytes(npz_bytes(X=inputs, y=np.arange(len(inputs))))
    *columns, _ = read_table(Path("t.npz")).columns
    read = np.column_stack([column.numbers[column.codes] for column in columns])
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(read, inputs.reshape(len(inputs), -1).astype(float))


PEOPLE = [
    [*row[1:4], "acgt"[i % 4 :] + "ttga"[: i % 4], row[4]] for i, row in enumerate(people_rows(8))
]
ARFF = (
    "@relation t\n@attribute 'a b' numeric\n@attribute n integer\n@attribute d date\n"
    "@attribute y {p,'q r'}\n@data\n1.5,2,x,p\n?,3,'y z','q r'\n{0 4,2 x}\n2,2,x,'q r'\n"
)
ARRAYS = {"X": np.arange(8.0).reshape(4, 2), "y": np.array([*"abab"])}
FILES = {
    "bits.txt": lines_of(bit_rows(25, 8)).encode(),
    "people.csv": lines_of(PEOPLE, ",").encode(),
    "quoted.csv": lines_of([[f'"{c}"'.replace(".", ",") for c in r] for r in PEOPLE], ";").encode(),
    "people.csv.gz": gzip.compress(lines_of(PEOPLE, ",").encode(), mtime=0),
    "t.arff": ARFF.encode(),
    "plain.npz": npz_bytes(**ARRAYS),
    "packed.npz": npz_bytes(np.savez_compressed, **ARRAYS),
}


def test_an_arff_file_reads_with_its_sparse_rows_and_missing_cells():
    assert cells_of(read_table(write("t.arff", ARFF))) == [
        ["1.5", "2", "x", "p"],
        ["", "3", "y z", "q r"],
        ["4.0", "0", "x", "p"],
        ["2.0", "2", "x", "q r"],
    ]


@pytest.mark.parametrize("name", FILES)
@settings(max_examples=150)
@given(data=st.data())
def test_a_mangled_table_is_encoded_or_refused(name, data):
    path, columns = Path(name), Columns("-1")
    path.write_bytes(FILES[name])
    trained = Examples.fit(read_table(path), columns).encoder
    path.write_bytes(data.draw(mangled(FILES[name])))
    header = data.draw(st.sampled_from([None, True, False]))
    with may_refuse(name):
        table = read_table(path, header)
        examples = Examples.fit(table, columns)
        assert examples.inputs.shape == (len(table), examples.encoder.width)
        assert pickle.loads(pickle.dumps(table)).fingerprint == table.fingerprint
        assert pickle.loads(pickle.dumps(examples)).fingerprint == examples.fingerprint
    with may_refuse(name):
        table = read_table(path, header, trained.hints)
        assert np.isin(trained.signs(table), (-1, 1)).all()
        assert np.isfinite(trained.reals(table)).all()


odd_arrays = arrays(
    st.sampled_from(["?", "b", "Q", "d", "D", "U2", "S2", "M8[s]", "i,d"]).map(np.dtype),
    array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=4),
)


@settings(max_examples=150)
@given(odd_arrays, st.just(ARRAYS["y"]) | odd_arrays)
def test_an_npz_of_odd_arrays_is_encoded_or_refused(inputs, labels):
    Path("t.npz").write_bytes(npz_bytes(X=inputs, y=labels))
    with may_refuse("t.npz"):
        assert len(Examples.fit(read_table(Path("t.npz")), Columns("-1"))) == len(inputs)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('x,y\n1,a\n2,"b\n3,a\n', "line 3: a quote is never closed"),
        ("x,y\n1,a\n2,b\0\0\0\n", "line 3: a NUL byte"),
    ],
)
def test_damage_that_would_swallow_rows_is_refused(content, cause):
    with pytest.raises(InputError, match=cause):
        read_table(write("t.csv", content))
