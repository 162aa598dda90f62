"""Ordinary tables: reading, preprocessing and `predict`."""

import gzip
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from conftest import bit_rows, lines_of, people_rows, write

from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.examples import Examples
from bnnsolve.encoding.fitting import Columns
from bnnsolve.tables.read import read_table
from bnnsolve.tables.splits import hold_out, k_folds, sequence_groups

HEADER, *BODY = ROWS = people_rows()
CLEAN = lines_of(ROWS, ",")
TRAIN = "anneal --rounds 3 --label plan --data"


def fitted(text, label="-1", name="t.csv", **choices):
    return Examples.fit(read_table(write(name, text)), Columns(label, **choices))


def edited(column, change, rows=BODY):
    return [
        [change(i, c) if j == column else c for j, c in enumerate(row)]
        for i, row in enumerate(rows)
    ]


def table(body, delimiter=","):
    return lines_of([HEADER, *body], delimiter)


SAME_TABLE = {
    "semicolons and decimal commas": table(edited(2, lambda _, c: str(c).replace(".", ",")), ";"),
    "tabs": table(BODY, "\t"),
    "spaces and quotes": table(edited(3, lambda _, c: f'"{c}"'), " "),
    "quoted": lines_of([[f'"{cell}"' for cell in row] for row in ROWS], ","),
    "title": "Customers, 2026\n\n" + CLEAN,
    "title padded by a spreadsheet": "Customers,,,,\n,,,,\n" + CLEAN,
    "sep line": "sep=;\n" + table(BODY, ";"),
    "empty rows": CLEAN.replace("\n", "\n,,,,\n\n"),
    "padded cells": lines_of(ROWS, " , "),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "no header": lines_of(BODY, ","),
    "decomposed accents": CLEAN.replace("É", "E\u0301", 9),
    "full stops": table(edited(3, lambda i, c: c + "." * (i % 2))),
    "mixed case": table(edited(4, lambda i, c: c if i % 4 else c.upper())),
}


@pytest.mark.parametrize("variant", SAME_TABLE)
def test_a_saved_table_gives_the_same_examples(variant):
    saved, clean = fitted(SAME_TABLE[variant]), fitted(CLEAN)
    assert np.array_equal(saved.inputs, clean.inputs)
    assert np.array_equal(saved.labels, clean.labels)
    assert saved.encoder.classes.names == ["basic", "plus", "Élite"]


def test_gzip_and_arff_give_the_same_examples():
    Path("t.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    kinds = ["string", "numeric", "numeric", "{Köln,Évry,'New York'}", "{basic,plus,Élite}"]
    attributes = "".join(
        f"@attribute {name} {kind}\n" for name, kind in zip(HEADER, kinds, strict=True)
    )
    write(
        "t.arff",
        f"% note\n@relation t\n{attributes}@data\n"
        + lines_of(edited(3, lambda _, c: f"'{c}'"), ","),
    )
    for name in ("t.csv.gz", "t.arff"):
        assert np.array_equal(
            Examples.fit(read_table(Path(name)), Columns("plan")).inputs, fitted(CLEAN).inputs
        )


def test_images_of_zeros_and_ones_in_an_npz_pass_through():
    rows = np.array(bit_rows(50, 6))
    np.savez("t.npz", X=(rows[:, :6] > 0).reshape(50, 2, 3), y=np.array(["no", "yes"])[rows[:, 6]])
    examples = Examples.fit(read_table(Path("t.npz")), Columns())
    assert np.array_equal(np.column_stack([examples.inputs, examples.labels]), rows)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.234", "2.5"], [1.234, 2.5]),
        (["1.234", "2,5"], [1234, 2.5]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1\u00a0234,5", "−2"], [1234.5, -2]),
    ],
)
def test_the_decimal_mark_follows_the_file(cells, numbers):
    column = read_table(write("t.csv", "x;y\n" + "".join(f"{c};7\n" for c in cells))).columns[0]
    assert column.numbers[column.codes].tolist() == numbers


def test_preprocessing_follows_the_training_rows():
    encoder = fitted("x,colour,y\n1,red,a\n3,blue,b\nNA,red,a\n2,red,b\n").encoder
    new = read_table(write("new.csv", "x,colour\n4,RED\n?,green\n1,\n"))
    deviation = np.std([1, 2, 3])
    expected = [[2 / deviation, 0, 1, 0], [0, 0, 0, 1], [-1 / deviation, 0, 0, 1]]
    assert encoder.reals(new) == pytest.approx(np.array(expected))
    assert encoder.signs(new)[:, :5].tolist() == [
        [1, 1, -1, 1, -1],
        [1, -1, -1, -1, 1],
        [-1, -1, -1, -1, 1],
    ]
    assert encoder.constants > 0
    assert (encoder.signs(new)[:, 5:] == 1).all()
    assert Encoder.from_json(json.loads(json.dumps(encoder.to_json()))) == encoder


def test_a_column_that_is_mostly_zeros_still_gets_its_levels():
    text = lines_of(
        [max(0, i - 950) ** 2 + 0.5, i % 2] for i in np.random.default_rng(0).permutation(1000)
    )
    assert fitted(text).encoder.features[0].width > 10


def test_identifiers_and_free_text_are_left_out_and_sequences_are_not():
    rng = np.random.default_rng(0)
    rows = [
        [
            i + 1,
            rng.integers(10**6),
            f"call me on day {i}",
            rng.integers(10**6),
            "".join(rng.choice([*"ACGT"], 8)),
            i % 2,
        ]
        for i in range(100)
    ]
    text = lines_of([["", "patient_id", "remark", "salary", "gene", "y"], *rows], ",")
    encoder = fitted(text).encoder
    assert list(encoder.left_out) == ["0", "patient_id", "remark"]
    assert [(f.name, f.kind) for f in encoder.features] == [
        ("salary", "number"),
        ("gene", "letters"),
    ]
    assert encoder.features[1].width == 8 * 5
    assert [f.name for f in fitted(text, keep=["1,salary"]).encoder.features] == [
        "patient_id",
        "salary",
    ]
    assert [f.name for f in fitted(text, drop=["GENE"]).encoder.features] == ["salary"]


def test_an_alphabet_of_labels_keeps_its_case():
    letters = [chr(first + i) for first in (65, 97) for i in range(26)]
    assert (
        len(fitted(lines_of([i % 7, letters[i % 52]] for i in range(208))).encoder.classes.names)
        == 52
    )


def test_splits_are_stratified_and_keep_equal_sequences_together():
    rng = np.random.default_rng(0)
    genes = ["".join(rng.choice([*"ACGT"], 12)) for _ in range(100)]
    groups = sequence_groups(
        read_table(write("t.csv", lines_of([[gene, 1] for gene in genes * 2], ",")))
    )
    strata = (np.arange(200) % 10 == 0).astype(int)
    folds = k_folds(strata, groups, 5, 0)
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(200))
    for kept, held in [hold_out(strata, groups, 0.2, 0), *folds]:
        assert np.bincount(strata[held]).tolist() == [36, 4]
        assert not set(kept % 100) & set(held % 100)


def test_the_summary_names_the_label_and_what_is_left_out(cli, people):
    out = cli(TRAIN, people)
    for words in (
        "120 rows",
        "label: column 'plan'",
        "left out as identifier or free text: column name",
    ):
        assert words in out


def test_predict_needs_only_the_weights_and_their_record(cli, people):
    cli(TRAIN, people)
    people.unlink()
    expected = lines_of([row[-1]] for row in BODY)
    for rows in (
        ROWS,
        BODY,
        [r[:-1] for r in ROWS],
        [r[:-1] for r in BODY],
        [[*r[:0:-1], "x"] for r in ROWS],
    ):
        assert (
            cli("predict results/best.txt --data", write("new.csv", lines_of(rows, ",")))
            == expected
        )
    assert cli("predict results/best.txt --data", write("one.csv", "z,79,1.7,Oslo")) == "Élite\n"
    assert "no column 'age'" in cli.error(
        "predict results/best.txt --data", write("n.csv", "height,city\n1.7,Köln")
    )


def test_test_labels_are_matched_or_named(cli, people):
    write("stops.csv", table(edited(4, lambda _, c: c.upper() + ".")))
    assert cli.json(TRAIN, people, "--test", "stops.csv")["held_out"]["accuracy"] > 95
    write("new.csv", table(edited(4, lambda i, c: "gold" if i == 3 else c)))
    assert "new.csv, line 5: 'gold'" in cli.error(TRAIN, people, "--test", "new.csv")


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (CLEAN, "", "--label; the columns are 0 'name', 1 'age'"),
        (CLEAN, "--label price", "no column 'price'"),
        (CLEAN, "--label plan --drop weight", "no column 'weight'"),
        (CLEAN, "--label height", "continuous"),
        (CLEAN, "--label name", "no set of classes"),
        (table(edited(4, lambda *_: "same")), "--label plan", "single class"),
        (
            table(edited(4, lambda i, c: c if i else "")),
            "--label plan",
            "line 2: '' in column 'plan'",
        ),
        (table(edited(1, lambda i, c: c if i != 5 else "old")), "--label plan", "line 7: 'old'"),
        (table(edited(1, lambda i, c: c if i != 5 else "inf")), "--label plan", "line 7: 'inf'"),
        (
            table(edited(4, lambda i, c: c if i != 5 else '"' + c)),
            "--label plan",
            "line 7: a quote",
        ),
        (
            table(edited(2, lambda i, _: f"1,{i:03}"), ";"),
            "--label plan",
            "decimal or a thousands comma",
        ),
        (CLEAN.replace("height", "age"), "--label plan", "two columns are called 'age'"),
        (lines_of([HEADER], ","), "--header", "no data rows"),
    ],
)
def test_a_faulty_table_gets_a_clear_error(cli, text, options, cause):
    assert cause in cli.error(f"anneal --rounds 1 {options} --data", write("t.csv", text))


def test_a_file_that_is_not_utf8_is_named(cli):
    Path("t.csv").write_bytes(CLEAN.encode("cp1252"))
    assert "not UTF-8" in cli.error(TRAIN, "t.csv")


def test_a_doubtful_first_row_is_settled_by_an_option(cli):
    write(
        "t.csv",
        lines_of([[2019, 2020, "kind"], *([i % 9, i % 7, "ab"[i % 2]] for i in range(40))], ","),
    )
    assert "--header or --no-header" in cli.error("anneal --rounds 1 --data t.csv")
    assert cli.json("anneal --rounds 1 --data t.csv --header")["data"]["rows"] == 40
    assert cli.json("verify results/best.txt")["rows"] == 40
    assert cli.json("anneal --rounds 1 --data t.csv --no-header")["data"]["rows"] == 41


@pytest.mark.parametrize(
    ("name", "options", "rows", "least"),
    [
        ("tables/adult.data", "--label 14", 32561, 83),
        ("tables/agaricus-lepiota.data", "--label 0", 8124, 98),
        ("tables/breast-cancer-wisconsin.data", "", 699, 92),
        ("tables/house-votes-84.data", "--label 0", 435, 85),
        ("tables/winequality-red.csv", "", 1599, 50),
        ("splice.data", "--label 0", 3190, 90),
    ],
)
def test_real_tables_train(cli, real_data, name, options, rows, least):
    result = cli.json(
        f"anneal --rounds 8 --workers 2 --holdout 0.25 {options} --data", real_data / name
    )
    assert result["data"]["rows"] == rows
    assert result["held_out"]["accuracy"] > least
    left_out = json.loads(Path("results/best.json").read_text())["encoder"]["left_out"]
    assert ("0" in left_out) == ("cancer" in name)


def paint_rows(count=60):
    return [[["red", "blue"][i % 2], i, "big" if i > 30 else "small"] for i in range(count)]


@pytest.mark.parametrize(
    "text", ["red,\nblue,50\n", "green,\nblue,50\n", "colour,size\nred,\nblue,50"]
)
def test_a_first_row_with_an_empty_cell_is_no_title(cli, text):
    write("t.csv", lines_of([["colour", "size", "kind"], *paint_rows()], ","))
    cli("anneal --rounds 2 --label kind --data t.csv")
    assert cli("predict results/best.txt --data", write("new.csv", text)).split()[1:] == ["big"]
    hollow = cli.run("predict results/best.txt --data", write("new.csv", "red,1\n,\nblue,50"))
    assert "line 2" in hollow.err


def test_an_empty_last_cell_shifts_no_column(cli):
    write("t.csv", lines_of([[int(i > 30), i, i * 7 % 5] for i in range(60)], ","))
    cli("anneal --rounds 2 --label 0 --data t.csv")
    assert cli("predict results/best.txt --data", write("new.csv", "1,58,\n")) == "1\n"


def test_predict_keeps_the_decimal_mark_of_training(cli):
    write(
        "t.csv",
        "income;kind\n"
        + lines_of([[f"{i}.000,5", "rich" if i > 5 else "poor"] for i in range(1, 12)] * 3, ";"),
    )
    cli("anneal --rounds 2 --data t.csv")
    for text in ("income\n9.500\n1.200", "9500,5\n1200,5"):
        assert cli("predict results/best.txt --data", write("new.csv", text)) == "rich\npoor\n"


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("x,y,\n1,2,a\n3,4,b\n5,6,a", ["x", "y", "2"], 3),
        (",0,1,label\n0,7,8,a\n1,9,8,b", ["unnamed 0", "0", "1", "label"], 2),
        ("Survey, spring, Oslo\na,b,c,d,e,f\n1,2,3,4,5,6\n6,5,4,3,2,1", [*"abcdef"], 2),
        ("x y k\n1,5 2,5 a\n3,5 4,5 b", [*"xyk"], 2),
    ],
)
def test_awkward_headers(text, names, rows):
    table = read_table(write("t.csv", text), header=True)
    assert (table.names, len(table)) == (names, rows)


def test_a_header_does_not_become_a_class(cli):
    write("t.csv", "2019,2020,type\n" + lines_of([[i, i % 4, "ab"[i % 2]] for i in range(12)], ","))
    assert "--header or --no-header" in cli.error("anneal --rounds 1 --data t.csv")


def test_a_rare_missing_bit_takes_the_usual_value():
    rows = [[1, *row] for row in bit_rows()]
    examples = fitted(lines_of(edited(0, lambda i, c: c if i != 5 else "NA", rows)))
    assert np.array_equal(examples.inputs, np.array(rows)[:, :-1])


def test_a_start_file_fixes_the_columns(cli, people):
    cli(TRAIN, people)
    cli(TRAIN, people, "--start", "results/best.txt", "--drop", "name")
    start = "anneal --rounds 1 --data people.csv --start results/best.txt"
    assert "predicts column 'plan'" in cli.error(start, "--label", "city")
    assert "needs column 'age'" in cli.error(start, "--drop", "age")


@pytest.mark.parametrize("variant", ["no header", "full stops", "mixed case"])
def test_runs_on_a_resaved_table_compete(variant):
    assert fitted(SAME_TABLE[variant]).fingerprint == fitted(CLEAN).fingerprint


def test_fingerprints_are_those_of_the_first_release():
    rows = [[i * 7 % 23 / 4 - 2, ["?", "b", "B.", "10"][i % 4], "ab"[i % 2]] for i in range(41)]
    table = read_table(write("t.csv", lines_of([[*"xyz"], *rows], ",")))
    assert table.fingerprint[:16] == "16f773ade80e15cc"
    assert Examples.fit(table, Columns("z")).fingerprint[:16] == "3336a588c1c7d88c"


def test_examples_travel_as_bits():
    examples = fitted(lines_of(bit_rows(500, 203)))
    pickled = pickle.dumps(examples)
    assert len(pickled) < examples.inputs.size / 4
    assert np.array_equal(pickle.loads(pickled).inputs, examples.inputs)


def test_damaged_arff_and_npz_files_are_named(cli):
    write(
        "t.arff", "@relation t\n@attribute x date 'yyyy'\n@attribute y {a,b}\n@data\n2,a\n2,b%x\n"
    )
    assert "t.arff, line 6" in cli.error("anneal --data t.arff")
    np.savez("t.npz", X=np.eye(4), classes=np.arange(4))
    assert "found x, classes" in cli.error("anneal --data t.npz")
