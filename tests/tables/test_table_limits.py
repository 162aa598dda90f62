"""Data that is too large is refused, with its size and what to do, before it fills the memory."""

import gzip
import io
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from conftest import binary_network, bit_rows, lines_of, write

from bnnsolve import BNNClassifier
from bnnsolve.tables import limits

TRAIN = "anneal --rounds 1 --data"


def peak_bytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_huge_file_is_refused_unread(cli):
    with Path("t.csv").open("wb") as file:
        file.truncate(10**11)  # takes no room on the disk
    assert "100,000 MB or more when unpacked, but the limit is 2,000 MB" in cli.error(
        TRAIN, "t.csv"
    )


def test_unpacking_stops_at_the_limit(cli, monkeypatch):
    monkeypatch.setattr(limits, "MOST_BYTES", 10**6)
    Path("t.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 10**6) * 50)
    np.savez_compressed("t.npz", X=np.zeros((5000, 100)), y=np.zeros(5000))
    assert "t.csv.gz: 1 MB or more" in cli.error(TRAIN, "t.csv.gz")
    assert "t.npz: 4 MB or more" in cli.error(TRAIN, "t.npz")


def test_an_array_that_only_claims_to_be_huge_is_refused(cli):
    header = io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**9, 10**6)}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile("t.npz", "w") as archive:
        archive.writestr("X.npy", header.getvalue())
    assert "t.npz: not an .npz file" in cli.error(TRAIN, "t.npz")


def test_sparse_arff_is_measured_by_the_cells_that_it_stands_for(cli):
    attributes = "".join(f"@attribute a{i} real\n" for i in range(10_000))
    write("t.arff", f"@relation t\n{attributes}@data\n" + "{}\n" * 20_000)
    assert "cells, but the limit is 100,000,000" in cli.error(TRAIN, "t.arff")


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("MOST_ROWS", 119, "120 rows or more, but the limit is 119; use a sample"),
        ("MOST_COLUMNS", 4, "5 columns, but the limit is 4"),
        ("MOST_CELLS", 599, "600 cells, but the limit is 599"),
        ("MOST_INPUTS", 20, "inputs after encoding, but the limit is 20; leave columns out"),
        ("MOST_ENCODED_BYTES", 1000, "; use fewer rows, or leave columns out with --drop"),
    ],
)
def test_a_table_past_a_limit_is_refused(cli, people, monkeypatch, limit, value, cause):
    monkeypatch.setattr(limits, limit, value)
    assert cause in cli.error(TRAIN, people, "--label", "plan")


def test_a_line_without_end_is_refused(cli):
    assert "line 2: longer than" in cli.error(TRAIN, write("t.csv", "1,2\n" + "1," * 6_000_000))


def test_too_many_classes_are_refused(cli):
    rows = np.column_stack([np.arange(100_000) % 7, np.arange(100_000) // 2])
    cause = "50,000 classes, but the limit is 5,000"
    assert cause in cli.error(TRAIN, write("t.csv", lines_of(rows.tolist())))
    write("w.txt", "1\n" * 50_000)
    assert cause in cli.error("export w.txt --per-class 1")
    with pytest.raises(ValueError, match=cause):
        BNNClassifier().fit(rows[:, :1], rows[:, 1])


def test_the_verifier_needs_little_memory_for_a_large_network():
    inputs = np.array(bit_rows(4000), np.int8)
    weights = np.ones((5000, 10), np.int8)
    assert peak_bytes(lambda: binary_network(weights, 1).classify(inputs)) < 40e6
