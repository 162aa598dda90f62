"""Exported code is compiled and run."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from conftest import REPOSITORY, bit_rows, lines_of, people_rows, write

from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.features import Category, Number
from bnnsolve.encoding.labels import Classes
from bnnsolve.export.c_header import c_header
from bnnsolve.model import binary_model

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
BUILDS = {
    "python": ("main.py", [], [sys.executable, "main.py"]),
    "c": ("main.c", ["gcc", "-std=c99", *STRICT, "main.c"], ["./a.out"]),
    "cpp": ("main.cpp", ["g++", *STRICT, "main.cpp"], ["./a.out"]),
    "java": ("Main.java", ["javac", "Main.java"], ["java", "Main"]),
}


def build_and_run(language):
    _, build, run = BUILDS[language]
    if build:
        if not shutil.which(build[0]):
            pytest.skip(f"{build[0]} is not installed")
        subprocess.run(build, check=True)
    return subprocess.check_output(run, encoding="utf-8")


@pytest.mark.parametrize("language", BUILDS)
def test_a_submission_prints_the_weights(cli, language):
    weights = write("w.txt", lines_of(np.random.default_rng(0).choice([-1, 1], (30, 51))))
    cli("export w.txt --format", language, "--output", BUILDS[language][0])
    assert build_and_run(language) == weights.read_text()


@pytest.mark.parametrize("name", ["mnist2class", "mnist10class"])
def test_a_shipped_submission_prints_the_shipped_weights(name):
    printed = subprocess.check_output(
        [sys.executable, REPOSITORY / "models" / f"{name}.py"], text=True
    )
    assert printed == (REPOSITORY / "models" / f"{name}.txt").read_text()


def test_weights_from_the_sample_are_refused(cli):
    cli("anneal --rounds 1")
    assert "bnnsolve download mnist2class" in cli.error("export results/best.txt --output main.py")
    assert not Path("main.py").exists()


def test_an_export_does_not_overwrite_its_weights(cli):
    write("w.txt", lines_of([[1] * 51] * 30))
    assert "overwrite" in cli.error("export w.txt --output w.txt")


def predictions_in_c(cli, language, numbers, texts):
    def literal(value):
        return "NAN" if value == "" else str(value)

    cli("export results/best.txt --format c-header --output bnn.h")
    lines = ["#include <math.h>", "#include <stdio.h>", '#include "bnn.h"', "int main(void) {"]
    for row, words in zip(numbers, texts, strict=True):
        quoted = "".join(json.dumps(word, ensure_ascii=False) + ", " for word in words)
        lines.append("{ const double n[] = {" + ", ".join(map(literal, row)) + "};")
        lines.append("const char *t[] = {" + quoted + "0}; puts(bnn_labels[bnn_predict(n, t)]); }")
    write(BUILDS[language][0], "\n".join([*lines, "}\n"]))
    return build_and_run(language)


@pytest.mark.parametrize("language", ["c", "cpp"])
def test_the_header_predicts_a_table_as_predict_does(cli, language):
    rng = np.random.default_rng(0)

    def rows(seed):
        header, *body = people_rows(seed=seed)
        # Random labels make the prediction depend on every input.
        labels = ["*/ \\ ??/ $x", "Élite", "%s"]
        body = [[*row[1:4], "".join(rng.choice([*"ACGT"], 6)), rng.choice(labels)] for row in body]
        return [[*header[1:4], "gene", "plan"], *body]

    write("train.csv", lines_of(rows(0), ","))
    cli("anneal --rounds 2 --data train.csv --label plan")
    header, *unseen = rows(1)
    for number, (column, cell) in enumerate(
        [(0, ""), (2, "Oslo"), (2, " new  YORK. "), (3, "?"), (3, "acgNNt")] * 8
    ):
        unseen[number][column] = cell
    write("new.csv", lines_of([header, *unseen], ","))
    in_c = predictions_in_c(
        cli, language, [row[:2] for row in unseen], [row[2:4] for row in unseen]
    )
    assert in_c == cli("predict results/best.txt --data new.csv")
    assert len(set(in_c.splitlines())) == 3


@pytest.mark.parametrize("language", ["c", "cpp"])
def test_labels_and_column_names_stay_text_in_the_header(language):
    texts = ['"); oops("', "a\\", "*/ /* //", "??/", "a\n#error\r", "\x1b1É", "$labels", "a\x007"]
    features = [Number(text, 0.0, 1.0, [0.5]) for text in texts]
    features += [Category(text, [text], {}) for text in texts]
    encoder = replace(Encoder.for_bits(1, 2), target=Classes(texts), features=features)
    write(
        "bnn.h", c_header(binary_model(np.ones((len(texts), encoder.width), np.int8), 1, encoder))
    )
    arrays = ["bnn_labels", "bnn_number_columns", "bnn_text_columns"]
    prints = [
        f'for (int i = 0; i <= {len(text.encode())}; i++) printf("%02x", {name}[{n}][i] & 255);'
        for name in arrays
        for n, text in enumerate(texts)
    ]
    lines = ["#include <stdio.h>", '#include "bnn.h"', "int main(void) {", *prints, "}\n"]
    write(BUILDS[language][0], "\n".join(lines))
    assert bytes.fromhex(build_and_run(language)).decode() == "\0".join([*texts * 3, ""])


@pytest.mark.parametrize("width", [32, 70])
def test_the_header_breaks_ties_as_predict_does(cli, width):
    Path("results").mkdir()
    write("results/best.txt", lines_of(np.random.default_rng(1).choice([-1, 1], (45, width))))
    rows = [row[:-1] for row in bit_rows(100, width)]
    write("rows.txt", lines_of(rows))
    assert predictions_in_c(cli, "c", rows, [[]] * 100) == cli(
        "predict results/best.txt --data rows.txt"
    )
