"""`verify`, and contest files as people save or damage them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import REPOSITORY, bit_rows, lines_of, write

ROWS = bit_rows(60, 10)
WEIGHTS = np.random.default_rng(1).choice([-1, 1], (30, 10))
CLEAN = lines_of(ROWS)


def with_cell(line, column, cell):
    rows = [list(row) for row in ROWS]
    rows[line - 1][column] = cell
    return lines_of(rows)


@pytest.fixture(autouse=True)
def clean_files(in_empty_folder):
    write("clean.txt", CLEAN)
    write("w.txt", lines_of(WEIGHTS))


def test_verify_prints_what_the_contest_scorer_prints(cli):
    write("w.txt", "1 1\n1 -1\n")
    write("rows.txt", "1 1 0\n1 -1 1\n-1 1 1\n")
    assert cli("verify w.txt --data rows.txt --per-class 1") == (
        "accuracy: 2/3 = 66.67%\n\n"
        "confusion matrix (row: true label, column: predicted label):\n"
        "   1    0\n   1    1\n"
    )


def test_the_classes_come_from_the_weights(cli):
    write("zeros.txt", lines_of(row for row in ROWS if row[-1] == 0))
    assert (
        cli.json("verify w.txt --data zeros.txt --per-class 10")["confusion"][1:] == [[0] * 3] * 2
    )


SAME_ROWS = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "byte-order mark": "\ufeff" + CLEAN,
    "no final newline": CLEAN.rstrip(),
    "blank lines": "\n \n" + CLEAN.replace("\n", "\n\n"),
    "padding": "".join(f" {line.replace(' ', '   ')} \t\n" for line in CLEAN.splitlines()),
    "tabs": lines_of(ROWS, "\t"),
    "a tab before the label": CLEAN.replace(" 0\n", "\t0\n").replace(" 1\n", "\t1\n"),
    "commas": lines_of(ROWS, ","),
    "commas and spaces": lines_of(ROWS, ", "),
    "header": lines_of([[*(f"x{i}" for i in range(10)), "label"], *ROWS]),
    "numbered header": lines_of([range(11), *ROWS], ","),
    "zeros for minus ones": CLEAN.replace("-1", "0"),
    "floats": lines_of([[f"{cell:.3e}" for cell in row] for row in ROWS]),
}


@pytest.mark.parametrize("variant", SAME_ROWS)
def test_a_saved_file_reads_as_the_clean_one(cli, variant):
    write("saved.txt", SAME_ROWS[variant])
    assert cli("verify w.txt --data saved.txt") == cli("verify w.txt --data clean.txt")
    saved, clean = (
        cli.json("anneal --rounds 1 --data", name) for name in ("saved.txt", "clean.txt")
    )
    assert saved["weights"] == clean["weights"]


@pytest.mark.parametrize("weights", [WEIGHTS * 0.25, (WEIGHTS > 0).astype(int), WEIGHTS * 7])
def test_weights_become_signs_as_the_judge_makes_them(cli, weights):
    write("other.txt", lines_of(weights))
    assert cli("verify other.txt --data clean.txt") == cli("verify w.txt --data clean.txt")


DAMAGED_ROWS = {
    "line 7: 10 values": with_cell(7, 3, ""),
    "line 1: 10 values": with_cell(1, 3, ""),
    "line 60: 12 values": with_cell(60, 3, "1 1"),
    "line 7: 'oops'": with_cell(7, 3, "oops"),
    "line 1: 'oops'": with_cell(1, 3, "oops"),
    "line 8: 'oops'": with_cell(8, -1, "oops"),
    "line 7: 'NaN'": with_cell(7, 3, "NaN"),
    "line 8: 'nan'": with_cell(8, -1, "nan"),
    "line 7: '2'": with_cell(7, 3, 2),
    "empty": "\n",
}


@pytest.mark.parametrize("command", ["verify w.txt", "anneal --rounds 1"])
@pytest.mark.parametrize("cause", DAMAGED_ROWS)
def test_a_damaged_file_gets_one_line_and_changes_nothing(cli, command, cause):
    write("bad.txt", DAMAGED_ROWS[cause])
    message = cli.error(command, "--data", "bad.txt")
    assert "bad.txt" in message
    assert cause in message
    assert not Path("results").exists()


@pytest.mark.parametrize("command", ["verify", "anneal --rounds 1 --start"])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (lines_of(WEIGHTS.T), "transposed"),
        (lines_of(WEIGHTS[:29]), "cut short"),
        (lines_of(WEIGHTS[:15]), "cut short"),
        (lines_of(WEIGHTS[:, :9]), "width"),
        (lines_of(WEIGHTS[:-1]) + "nan " * 10, "line 30: 'nan'"),
        ("", "empty"),
    ],
)
def test_damaged_weights_get_one_line(cli, command, text, cause):
    write("bad.txt", text)
    assert cause in cli.error(command, "bad.txt", "--data", "clean.txt")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("verify absent.txt", "absent.txt: No such file"),
        ("anneal --data absent.txt", "absent.txt: No such file"),
        ("anneal --data pendigits", "bnnsolve download pendigits"),
        ("verify w.txt", "--data"),
        ("maxsat --solver nope", "unknown solver 'nope'; choose from rc2"),
        ("cpsat --free some", "--free"),
        ("cpsat --time 0", "time must be"),
        ("cpsat --time soon", "--time"),
        ("cpsat --batch 0", "batch must be"),
        ("anneal --holdout 1.5", "--holdout"),
        ("anneal --noise 2", "noise must be"),
        ("nonsense", "nonsense"),
    ],
)
def test_a_bad_option_gets_one_line(cli, line, cause):
    assert cause in cli.error(line)


@pytest.mark.parametrize("value", ["0", "-1", "nan", "9" * 30])
@pytest.mark.parametrize(
    "command", ["verify --data clean.txt", "predict --data clean.txt", "export"]
)
def test_a_senseless_number_of_perceptrons_gets_one_line(cli, command, value):
    assert "--per-class" in cli.error(command, "w.txt", f"--per-class={value}")


def test_a_device_is_not_read_for_ever(cli):
    assert "save the rows to a file" in cli.error("verify w.txt --data /dev/zero")


@pytest.mark.parametrize("engine", ["anneal", "cpsat", "maxsat"])
def test_equal_rows_with_different_labels_follow_their_majority(cli, engine):
    rows = bit_rows(12)
    write("torn.txt", lines_of([*rows * 3, *([*row[:-1], 1 - row[-1]] for row in rows)]))
    cli(engine, "--rounds", 4, "--margin", 0, "--noise", 0, "--blend", 0, "--data", "torn.txt")
    assert cli.json("verify results/best.txt")["correct"] == 36
    assert cli("predict results/best.txt --data torn.txt") == lines_of(r[-1:] for r in rows * 4)


def test_rows_that_all_contradict_each_other_score_one_half(cli):
    write("torn.txt", lines_of([*row[:-1], label] for row in ROWS for label in (0, 1)))
    record = json.loads(cli.run("anneal --rounds 2 --data torn.txt --json").out)
    assert cli.json("verify", record["path"])["accuracy"] == 50


def test_verify_imports_no_heavy_library():
    program = (
        "import sys; from bnnsolve.cli import run; run('verify w.txt --data clean.txt'.split()); "
        "print({'numba', 'ortools', 'pysat', 'sklearn', 'scipy', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).endswith("set()\n")


@pytest.mark.parametrize("name", ["mnist2class", "mnist10class"])
def test_a_shipped_model_scores_as_its_record_says(cli, name):
    weights = REPOSITORY / "models" / f"{name}.txt"
    record = json.loads(weights.with_suffix(".json").read_text())
    assert record["held_out"] is None
    verified = cli.json("verify", weights)  # with no download
    assert (verified["correct"], verified["training_data"]) == (record["training"]["correct"], True)


def test_the_contest_file_is_the_default_once_it_is_there(cli, real_data):
    Path("data").mkdir()
    shutil.copy(real_data / "mnist2_train.txt", "data")
    out = cli("anneal --rounds 10 --holdout 0.2")
    assert out.startswith(f"data: {Path('data/mnist2_train.txt')}, 11846 rows")
    assert json.loads(Path("results/best.json").read_text())["held_out"]["accuracy"] > 97
