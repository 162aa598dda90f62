"""--restarts, and the pool of cores that runs them."""

import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest
from conftest import bit_rows, lines_of, write
from processes import HANG

from bnnsolve.errors import InputError
from bnnsolve.parallel import Stop
from bnnsolve.parallel.pool import open_pool
from bnnsolve.training import train as training

LINE = "anneal --data bits.txt --rounds 1 --per-class 3"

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
    honest = training.search

    def search(rows, groups, settings, *more):
        outcome = honest(rows, groups, settings, *more)
        return replace(outcome, weights=-outcome.weights) if settings.seed else outcome

    monkeypatch.setattr(training, "search", search)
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


def test_a_single_run_loads_neither_joblib_nor_dask():
    script = (
        f"import sys, bnnsolve.cli as cli; assert cli.run({LINE.split()}) == 0; "
        "assert not {'joblib', 'dask'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, timeout=HANG)


@pytest.mark.parametrize("slots", [1, 3])
def test_a_pool_fills_its_slots_and_no_more(slots):
    together, threads = threading.Barrier(slots, timeout=HANG), set()

    def task(_link):
        threads.add(threading.current_thread())
        together.wait()

    with open_pool(None, slots, Stop()) as pool:
        assert sorted(dict(pool.run([task] * 12))) == [*range(12)]
    assert len(threads - {threading.main_thread()}) == slots


def test_a_failure_stops_the_other_tasks_and_waits_for_them():
    begun, ended = threading.Event(), []

    def patient(link):
        begun.set()
        stopped = link.stop.wait(HANG)
        time.sleep(0.05)
        ended.append(stopped)

    def failing(_link):
        begun.wait(HANG)
        raise InputError("no")

    with pytest.raises(InputError), open_pool(None, 2, Stop()) as pool:
        list(pool.run([patient, failing]))
    assert ended == [True]
