"""Users' labels and file names reach a terminal or a spreadsheet as text, and nothing more."""

import shutil

import numpy as np
import pytest
from conftest import bit_rows, lines_of, write

from bnnsolve.printing import as_cell

PRINTED = {
    "\x1b[2Jred": r"\x1b[2Jred",
    "a\rb": r"a\rb",
    "c\u2028d\x85e": r"c\u2028d\x85e",
    "=1+1": "'=1+1",
    "[bold]x": "[bold]x",
}


@pytest.fixture
def labels(cli):
    classes = np.arange(50) % len(PRINTED)
    labels = np.array([*PRINTED])[classes]
    np.savez("t.npz", X=np.eye(len(PRINTED))[classes], y=labels)
    cli("anneal --rounds 4 --noise 0 --data t.npz")
    return labels.tolist()


def test_predict_prints_each_label_as_one_line_of_text(cli, labels):
    finished = cli.run("predict results/best.txt --data t.npz")
    assert finished.out.splitlines() == [PRINTED[label] for label in labels]
    assert "4 label(s) are marked as text" in finished.err
    assert cli.json("predict results/best.txt --data t.npz") == {"labels": labels}


def test_verify_escapes_labels_and_file_names(cli, labels):
    shutil.copy("t.npz", "\x1b[31m.npz")
    finished = cli.run("verify results/best.txt --data", "\x1b[31m.npz")
    assert r"\x1b[2Jred" in finished.out
    assert r"\x1b[31m.npz" in finished.err
    assert all(map(str.isprintable, (finished.out + finished.err).split("\n")))


def test_export_escapes_the_name_of_its_file(cli):
    write("w.txt", lines_of(bit_rows(30, 50)))
    assert cli("export w.txt --output", "a\n\x07.py").startswith("wrote a\\n\\x07.py; ")


def test_a_label_of_two_lines_is_refused(cli):
    write("t.csv", lines_of([[i, '"a\nb"' if i % 2 else "c"] for i in range(9)], ","))
    assert "line 2: 'a\\nb'" in cli.error("anneal --rounds 1 --no-header --data t.csv")


@pytest.mark.parametrize(
    "label",
    ["-1", "+1", "-", "+", "=", "-ve", "-1 (no)", "<=50K", "@home", "(-2,-1]", "a\\b", "字\u200cé"],
)
def test_an_ordinary_label_is_printed_as_it_is(label):
    assert as_cell(label) == label


@pytest.mark.parametrize(
    ("label", "cell"),
    [
        ("=A1", "'=A1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("+cmd|' /c x'!A0", "'+cmd|' /c x'!A0"),
        ("-2+HYPERLINK(1)", "'-2+HYPERLINK(1)"),
        ('"=A1"', '\'"=A1"'),
        ("a;=A1", "a;'=A1"),
    ],
)
def test_a_formula_is_marked_as_text(label, cell):
    assert as_cell(label) == cell
