"""Several searches, of which the most robust wins."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest
from conftest import bit_rows, lines_of, write

from bnnsolve.training import restarts

LINE = "anneal --data bits.txt --rounds 1 --per-class 3 --network binary"

pytestmark = pytest.mark.usefixtures("bits")


def test_the_most_robust_of_the_single_runs_is_kept(cli):
    singles = [cli.json(LINE, "--workers", 1, "--seed", n) for n in range(4, 9)]
    robust = [single["training"]["robust_accuracy"] for single in singles]
    record = cli.json(LINE, "--restarts", 5, "--seed", 4)
    runs, winner = record["restarts"]["runs"], robust.index(max(robust))
    assert [run["robust_accuracy"] for run in runs] == robust != robust[::-1]
    assert [run["accuracy"] for run in runs] == [one["training"]["accuracy"] for one in singles]
    assert (record["restarts"]["chosen"], record["settings"]["seed"]) == (winner + 1, 4)
    assert record["weights"] == singles[winner]["weights"]
    assert singles[0]["restarts"] is None

    out = cli(LINE, "--restarts", 5, "--seed", 4, "--workers", 1)
    assert "restart 5 (seed 8): training accuracy" in out
    assert f"kept: restart {winner + 1} of 5" in out


def test_held_out_rows_choose_no_restart(cli):
    write("a.txt", lines_of(bit_rows(seed=1)))
    write("b.txt", lines_of([*row[:-1], 1 - row[-1]] for row in bit_rows(seed=1)))
    a, b = (cli.json(LINE, "--restarts", 4, "--test", name) for name in ("a.txt", "b.txt"))
    assert a["weights"] == b["weights"]
    assert a["held_out"]["correct"] + b["held_out"]["correct"] == 120


@pytest.mark.parametrize("line", [f"{LINE} --restarts 2", "crossval --data bits.txt --rounds 1"])
def test_what_a_task_claims_is_verified(cli, monkeypatch, line):
    honest = restarts._task

    def task(search, examples, settings, *more):
        result = honest(search, examples, settings, *more)
        return replace(result, correct=result.correct - 1) if settings.seed else result

    monkeypatch.setattr(restarts, "_task", task)
    assert "the verifier" in cli.run(line).err
    assert not Path("results/best.txt").exists()


@pytest.mark.parametrize("value", ["0", "-1", "nan", "1000000000"])
@pytest.mark.parametrize("name", ["--restarts", "--holdout"])
def test_impossible_options_are_refused(cli, name, value):
    assert name in cli.error(LINE, name, value)
    assert not Path("results").exists()


def test_a_cluster_needs_its_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert '".[cluster]"' in cli.error(LINE, "--scheduler", "127.0.0.1:1")
