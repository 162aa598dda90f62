"""Submissions are compiled and run, and only what the judge can use becomes one."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import REPOSITORY, bit_rows, lines_of, write

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
BUILDS = {
    "main.py": ([], [sys.executable, "main.py"]),
    "main.c": (["gcc", "-std=c99", *STRICT, "main.c"], ["./a.out"]),
    "main.cpp": (["g++", *STRICT, "main.cpp"], ["./a.out"]),
    "Digits.java": (["javac", "Digits.java"], ["java", "Digits"]),
}


@pytest.fixture
def weights():
    return write("w.txt", lines_of(np.random.default_rng(0).choice([-1, 1], (30, 51))))


@pytest.mark.parametrize("name", BUILDS)
def test_a_submission_prints_the_weights(cli, weights, name):
    cli("export w.txt --output", name)
    build, run = BUILDS[name]
    if build:
        if not shutil.which(build[0]):
            pytest.skip(f"{build[0]} is not installed")
        subprocess.run(build, check=True)
    assert subprocess.check_output(run, text=True) == weights.read_text()


@pytest.mark.parametrize("name", ["mnist2class", "mnist10class"])
def test_a_shipped_submission_prints_the_shipped_weights(name):
    path = REPOSITORY / "models" / f"{name}.py"
    printed = subprocess.check_output([sys.executable, path], text=True)
    assert printed == path.with_suffix(".txt").read_text()


def test_the_ending_decides_the_format(cli, weights):
    cli("export w.txt --output model.H")
    assert "bnn_predict" in Path("model.H").read_text()
    assert "named like a header" in cli.error("export w.txt --format c --output model.h")
    assert cli("export w.txt").startswith('print("')


def test_an_export_does_not_overwrite_its_weights(cli, weights):
    assert "overwrite" in cli.error("export w.txt --output w.txt")


def test_weights_of_another_shape_are_no_submission(cli):
    write("w.txt", lines_of([[1] * 50] * 30))
    assert "--format c-header" in cli.error("export w.txt --output main.py")
    assert not Path("main.py").exists()


@pytest.mark.parametrize("question", ["a table", "another class against the rest", "other labels"])
def test_a_model_of_the_right_shape_for_another_question_is_no_submission(cli, question):
    rows, more = bit_rows(200, 51), []
    if question == "a table":
        rows = [[f"shop {number % 50}", number % 2] for number in range(400)]
        more = ["--no-bias", "--label", -1, "--network", "binary", "--per-class", 15]
    elif question == "other labels":
        rows = [[*row[:-1], ["cat", "dog"][row[-1]]] for row in rows]
    else:
        more = ["--one-vs-rest", 1]
    record = cli.json("anneal --rounds 1 --data", write("t.csv", lines_of(rows, ",")), *more)
    assert record["weights"]["classes"] * record["weights"]["per_class"] == 30
    assert "the judge takes" in cli.error("export results --output main.py")
