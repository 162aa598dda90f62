"""Counted runs give the same bytes, so a change that is meant to alter nothing can be checked."""

import hashlib
from pathlib import Path

import pytest
from stored_runs import STORED

PINS = {
    "anneal --rounds 6 --workers 2": "b99c7cdc5da5ba5f",
    "anneal --rounds 3 --workers 1 --noise 0 --seed 3": "bdf604b30197af86",
    "cpsat --rounds 8 --workers 2 --start random": "d498b37118704ed9",
    "maxsat --rounds 8 --workers 1 --start random": "01beb19de0dacec1",
    "cpsat --plain --batch 30 --per-class 3 --rounds 3 --workers 1": "e66c28653a154862",
}


@pytest.mark.parametrize("line", PINS)
def test_a_counted_run_gives_its_pinned_weights(cli, line):
    cli(line, "--data", STORED / "pinned_rows.txt")
    assert hashlib.sha256(Path("results/best.txt").read_bytes()).hexdigest()[:16] == PINS[line]
