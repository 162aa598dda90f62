"""Counted runs give the same bytes, so a change that is meant to alter nothing can be checked."""

import hashlib
from pathlib import Path

import pytest
from stored_runs import STORED

PINS = {
    "anneal --rounds 6 --workers 2": "46a10d9476df823a",
    "anneal --rounds 3 --workers 1 --noise 0 --seed 3": "1f1e96ac4e976e93",
    "cpsat --rounds 8 --workers 2 --start random": "a078bf427e53c28a",
    "maxsat --rounds 8 --workers 1 --start random": "f450b8444b219f13",
    "cpsat --plain --batch 30 --per-class 3 --rounds 3 --workers 1": "a8025a4e1056c9ec",
}


@pytest.mark.parametrize("line", PINS)
def test_a_counted_run_gives_its_pinned_weights(cli, line):
    cli(line, "--data", STORED / "pinned_rows.txt")
    assert hashlib.sha256(Path("results/best.txt").read_bytes()).hexdigest()[:16] == PINS[line]
