"""Each parser reads what was written, and reads or clearly refuses what was then mangled."""

import contextlib
import csv
import gzip
import io
import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from conftest import bit_rows, lines_of, people_rows, write
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from table_rows import cells_of, csv_of

from bnnsolve.encoding.examples import Examples, fingerprint_of
from bnnsolve.encoding.fitting import Columns
from bnnsolve.errors import InputError
from bnnsolve.runs.weights import format_signs, read_weights
from bnnsolve.tables.arrow import strings
from bnnsolve.tables.numerals import Readings
from bnnsolve.tables.read import read_table

pytestmark = pytest.mark.filterwarnings("error")

WEIGHTS = lines_of(row[:-1] for row in bit_rows(4, 5)).encode()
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


def npz_bytes(save=np.savez, **content):
    file = io.BytesIO()
    save(file, **content)
    return file.getvalue()


@given(
    st.lists(st.tuples(*[st.text('aé ,;"\n', max_size=6).map("<{}>".format)] * 3), min_size=1),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_the_csv_module_writes_reads_back(rows, quoting):
    file = io.StringIO()
    csv.writer(file, quoting=quoting).writerows([[*"xyz"], *[[*"123"]] * 101, *rows])
    assert cells_of(read_table(write("t.csv", file.getvalue())))[101:] == [*map(list, rows)]


cell_texts = st.text("ab1É字 ,;\"'", min_size=1, max_size=40).map(lambda cell: f"<{cell}>")
finite = st.floats(allow_nan=False, allow_infinity=False)


@given(
    st.lists(st.tuples(finite, st.integers(-999, 10**15), cell_texts), min_size=2, max_size=20),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_a_written_table_reads_back(rows, delimiter, line_end):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, lineterminator=line_end).writerows([[*"xyz"], *rows * 2])
    table = read_table(write("t.csv", file.getvalue()))
    assert table.names == [*"xyz"]
    assert table.lines.tolist() == list(range(2, 2 * len(rows) + 2))
    assert cells_of(table) == [[*map(str, row)] for row in rows * 2]
    for column, written in zip(table.columns[:2], zip(*rows * 2, strict=True), strict=False):
        assert column.numbers[column.codes].tolist() == list(written)
    assert len(table.columns[2].numbers) == len({row[2] for row in rows})


@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'.", "\u202f,"]))
def test_a_grouped_number_reads_back(cents, marks):
    written = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    readings = np.ravel(Readings.of(strings([written])))
    assert [x for x in readings if not math.isnan(x)] == [cents / 100]


@given(arrays(np.int8, array_shapes(min_dims=2, max_dims=2), elements=st.sampled_from([-1, 1])))
def test_weights_read_back(weights):
    assert np.array_equal(read_weights(write("w.txt", format_signs(weights))), weights)


@settings(max_examples=100)
@given(mangled(WEIGHTS))
def test_mangled_weights_are_what_the_judge_reads_or_are_refused(content):
    assert read_weights(write("w.txt", WEIGHTS.decode())).shape == (4, 5)
    Path("w.txt").write_bytes(content)
    with may_refuse("w.txt"):
        weights = read_weights(Path("w.txt"))
        with contextlib.suppress(ValueError):  # The judge takes fewer spellings.
            judged = [1 if float(cell) > 0 else -1 for cell in content.decode().split()]
            assert weights.shape != (4, 5) or weights.ravel().tolist() == judged


@given(arrays(st.sampled_from("?bHqefd"), array_shapes(min_dims=2, max_dims=2)))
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
    "@relation t\n@attribute 'a b' numeric\n@attribute n integer\n@attribute d date yy\n"
    "@attribute y {p,'q r'}\n@data\n1.5,2,21,p\n?,3,'22','q r'\n{0 4,2 23}\n2,2,21,'q r'\n"
)
TYPED = [[f"{10 + i}/02/2021 1:0{i}", f"${i + 1},200.5", f"{i}h 5m", "ab"[i % 2]] for i in range(8)]
ARRAYS = {"X": np.arange(8.0).reshape(4, 2), "y": np.array([*"abab"])}
FILES = {
    "bits.txt": lines_of(bit_rows(25, 8)).encode(),
    "people.csv": lines_of(PEOPLE, ",").encode(),
    "quoted.csv": lines_of([[f'"{c}"'.replace(".", ",") for c in r] for r in PEOPLE], ";").encode(),
    "people.csv.gz": gzip.compress(lines_of(PEOPLE, ",").encode(), mtime=0),
    "typed.csv": csv_of([["day", "sum", "wait", "y"], *TYPED]).encode(),
    "t.arff": ARFF.encode(),
    "plain.npz": npz_bytes(**ARRAYS),
    "packed.npz": npz_bytes(np.savez_compressed, **ARRAYS),
}


@pytest.mark.parametrize("name", FILES)
def test_a_mangled_table_is_encoded_or_refused(name):
    path, columns, encoded = Path(name), Columns("-1"), []
    path.write_bytes(FILES[name])
    trained = Examples.fit(read_table(path), columns).encoder

    @settings(max_examples=80)
    @given(mangled(FILES[name]), st.sampled_from([None, True, False]))
    @example(FILES[name], None)
    def read(content, header):
        path.write_bytes(content)
        with may_refuse(name):
            table = read_table(path, header)
            examples = Examples.fit(table, columns)
            assert examples.inputs.shape == (len(table), examples.encoder.width)
            assert examples.encoder.describe(table)
            tables = table, pickle.loads(pickle.dumps(table))
            assert len({fingerprint_of(rows, examples.encoder) for rows in tables}) == 1
            encoded.append(content)
        with may_refuse(name):
            table = read_table(path, header, trained.hints)
            assert np.isin(trained.signs(table), (-1, 1)).all()
            assert np.isfinite(trained.reals(table)).all()
            assert all("\n" not in note for note in trained.notes(table))

    read()
    # A checksum refuses nearly every change to an archive, but many a changed text is still valid.
    assert len(set(encoded)) >= (2 if name.endswith((".txt", ".csv", ".arff")) else 1)


odd_arrays = arrays(
    st.sampled_from(["?", "b", "Q", "d", "D", "U2", "S2", "M8[s]", "i,d"]).map(np.dtype),
    array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=4),
)


@given(odd_arrays, st.just(ARRAYS["y"]) | odd_arrays)
@example(*ARRAYS.values())
def test_an_npz_of_odd_arrays_is_encoded_or_refused(inputs, labels):
    Path("t.npz").write_bytes(npz_bytes(X=inputs, y=labels))
    with may_refuse("t.npz") if inputs is not ARRAYS["X"] else contextlib.nullcontext():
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
