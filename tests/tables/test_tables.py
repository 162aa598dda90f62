"""Ordinary tables, in the forms that people save them in, for training and for `predict`."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from conftest import lines_of, write
from table_rows import BODY, CLEAN, HEADER, ROWS, TRAIN, cells_of, edited, fitted, table

from bnnsolve.encoding.examples import Examples
from bnnsolve.encoding.fitting import Columns
from bnnsolve.errors import InputError
from bnnsolve.tables.read import read_table
from bnnsolve.tables.splits import hold_out, k_folds, sequence_groups

SAME_TABLE = {
    "semicolons and decimal commas": table(edited(2, lambda _, c: str(c).replace(".", ",")), ";"),
    "tabs": table(BODY, "\t"),
    "spaces and quotes": table(edited(3, lambda _, c: f'"{c}"'), " "),
    "quoted": lines_of([[f'"{cell}"' for cell in row] for row in ROWS], ","),
    "title": "Customers, 2026\n\n" + CLEAN,
    "title padded by a spreadsheet": "Customers,,,,\n,,,,\n" + CLEAN,
    "title and an empty last column": "Customers,,,,,\n" + CLEAN.replace("\n", ",\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "a year as the title": "2026,,,,\n" + CLEAN,
    "units": table([["", "years", "m", "", ""], *BODY]),
    "totals": CLEAN + "Total,5000,204,,\n",
    "footnote": CLEAN + "\nSource: our shop\n",
    "two files in one": table(BODY[:50]) + table(BODY[50:]),
    "aligned": table(edited(3, lambda _, c: f'"{c}"'), "   ").replace("\n", " \n"),
    "quotes after a space": lines_of([[f'"{cell}"' for cell in row] for row in ROWS], ", "),
    "sep line": "sep=;\n" + table(BODY, ";"),
    "empty rows": CLEAN.replace("\n", "\n,,,,\n\n"),
    "padded cells": lines_of(ROWS, " , "),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "no header": lines_of(BODY, ","),
    "decomposed accents": CLEAN.replace("É", "E\u0301", 9),
    "full stops": table(edited(3, lambda i, c: c + "." * (i % 2))),
    "mixed case": table(edited(4, lambda i, c: c if i != 7 else c.upper())),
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
        "type number: 2 columns (age, height)",
        "type category: 1 column (city with 3 values)",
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
            "--type height=decimal-comma",
        ),
        (CLEAN.replace("height", "age"), "--label plan", "two columns are called 'age'"),
        (lines_of([HEADER], ","), "--header", "no data rows"),
    ],
)
def test_a_faulty_table_gets_a_clear_error(cli, text, options, cause):
    assert cause in cli.error(
        f"anneal --rounds 1 --network binary {options} --data", write("t.csv", text)
    )


def test_a_doubtful_first_row_is_settled_by_an_option(cli):
    write(
        "t.csv",
        lines_of([[2019, 2020, "kind"], *([i % 9, i % 7, "ab"[i % 2]] for i in range(40))], ","),
    )
    assert "--header or --no-header" in cli.error("anneal --rounds 1 --network binary --data t.csv")
    assert (
        cli.json("anneal --rounds 1 --network binary --data t.csv --header")["data"]["rows"] == 40
    )
    assert cli.json("verify results/best.txt")["rows"] == 40
    assert (
        cli.json("anneal --rounds 1 --network binary --data t.csv --no-header")["data"]["rows"]
        == 41
    )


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
        f"anneal --rounds 3 --network binary --workers 2 --holdout 0.25 {options} --data",
        real_data / name,
    )
    assert result["data"]["rows"] == rows
    assert result["held_out"]["accuracy"] > least


def paint_rows(count=60):
    return [[["red", "blue"][i % 2], i, "big" if i > 30 else "small"] for i in range(count)]


@pytest.mark.parametrize(
    "text", ["red,\nblue,50\n", "green,\nblue,50\n", "colour,size\nred,\nblue,50"]
)
def test_a_first_row_with_an_empty_cell_is_no_title(cli, text):
    write("t.csv", lines_of([["colour", "size", "kind"], *paint_rows()], ","))
    cli("anneal --rounds 2 --network binary --label kind --data t.csv")
    assert cli("predict results/best.txt --data", write("new.csv", text)).split()[1:] == ["big"]
    hollow = cli.run("predict results/best.txt --data", write("new.csv", "red,1\n,\nblue,50"))
    assert "line 2" in hollow.err


def test_an_empty_last_cell_shifts_no_column(cli):
    write("t.csv", lines_of([[int(i > 30), i, i * 7 % 5] for i in range(60)], ","))
    cli("anneal --rounds 2 --network binary --label 0 --data t.csv")
    assert cli("predict results/best.txt --data", write("new.csv", "1,58,\n")) == "1\n"


def test_predict_keeps_the_decimal_mark_of_training(cli):
    write(
        "t.csv",
        "income;kind\n"
        + lines_of([[f"{i}.000,5", "rich" if i > 5 else "poor"] for i in range(1, 12)] * 3, ";"),
    )
    cli("anneal --rounds 2 --network binary --data t.csv")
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
    assert "--header or --no-header" in cli.error("anneal --rounds 1 --network binary --data t.csv")


def test_a_start_file_fixes_the_columns(cli, people):
    cli(TRAIN, people)
    cli(TRAIN, people, "--start", "results/best.txt", "--drop", "name")
    start = "anneal --rounds 1 --data people.csv --start results/best.txt"
    assert "predicts column 'plan'" in cli.error(start, "--label", "city")
    assert "needs column 'age'" in cli.error(start, "--drop", "age")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_the_encodings_of_excel_are_read(encoding):
    rows = [["Straße", "£§"], ["Köln", "€5"], ["Évry", "±3"]]
    Path("t.csv").write_bytes(lines_of(rows, "\t").replace("\n", "\r\n").encode(encoding))
    assert cells_of(read_table(Path("t.csv"), header=False)) == rows


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", bytes(range(256)) * 4, "not a table"),
        ("t.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500), "not a table"),
        ("t.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(50), "not a table"),
        ("t.xlsx", b"a,b", "not an Excel workbook"),
        ("t.parquet", b"a,b", "not a Parquet file"),
        ("t.npz", b"a,b", "not an .npz file"),
        ("t.csv", b"name,age", "no data rows under the header"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_holds_no_table_is_named(name, content, cause):
    Path(name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: {cause}"):
        read_table(Path(name))


def test_an_npz_of_other_arrays_is_named():
    np.savez("t.npz", X=np.eye(4), classes=np.arange(4))
    with pytest.raises(InputError, match="found x, classes"):
        read_table(Path("t.npz"))


def test_cells_may_hold_whole_lines_with_delimiters():
    remark = "a, b, c\nd, e, f, g, h, i"
    rows = read_table(write("t.csv", f'n,remark\n1,ok\n2,"{remark}"\n3,ok\n'))
    assert cells_of(rows) == [["1", "ok"], ["2", remark], ["3", "ok"]]
    assert rows.lines.tolist() == [2, 3, 5]


@pytest.mark.parametrize("names", ["2019,2020,2021,2022", "2021-01,2021-02,2021-03,y", "0,1,2,3"])
def test_a_header_may_be_years_months_or_positions(names):
    body = lines_of(([i / 7, i / 9, i / 11, i % 2] for i in range(40, 70)), ",")
    assert read_table(write("t.csv", f"{names}\n{body}")).names == names.split(",")
    with pytest.raises(InputError, match="is unlike the cells below it"):
        read_table(write("t.csv", f"400.5,410,437,999\n{body}"))


def test_predict_notes_what_is_unlike_the_training_rows(cli, people):
    cli(TRAIN, people)
    new = write("new.csv", "age,height,city\n30,170,Oslo\n40,181,Köln\n")
    notes = cli.run("predict results/best.txt --data", new).err.splitlines()
    assert len(notes) == 2
    assert "'height' lies outside its training range" in notes[0]
    assert "unseen in training, in 1 row(s) ('Oslo')" in notes[1]
