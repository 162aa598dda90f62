"""Several runs in one --out."""

import json
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest
import stored_runs
from filelock import FileLock
from stored_runs import enter, robust_of, saved

from bnnsolve.runs import best
from bnnsolve.runs.best import LOCK
from bnnsolve.runs.store import open_model

OUT = Path("results")
BEST = OUT / "best.txt"


def champion():
    return open_model(BEST).record


def test_processes_that_compete_at_once_leave_the_best_of_their_runs():
    with ExitStack() as stack:
        processes = [
            stack.enter_context(
                subprocess.Popen(
                    [sys.executable, stored_runs.__file__, "compete", str(first), "10"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                )
            )
            for first in (0, 10, 20, 30)
        ]
        for process in processes:
            assert process.stdout.readline()
        for process in processes:
            process.stdin.close()
        assert [process.wait() for process in processes] == [0] * 4
    winner = open_model(OUT / str(max(range(40), key=robust_of)) / "weights.txt")
    assert champion() == winner.record
    folders = {path.parent.name for path in OUT.glob("*/weights.txt") if open_model(path).record}
    assert folders == set(map(str, range(40)))


def test_real_training_runs_at_once(bits):
    line = "-m bnnsolve cpsat --start random --rounds 4 --workers 1 --data bits.txt --json --seed"
    processes = [
        subprocess.Popen([sys.executable, *line.split(), str(seed)], stdout=subprocess.PIPE)
        for seed in range(3)
    ]
    runs = [json.loads(process.communicate()[0]) for process in processes]
    assert [open_model(Path(run["path"])).record.settings["seed"] for run in runs] == [0, 1, 2]
    most_robust = max(run["training"]["robust_accuracy"] for run in runs)
    assert champion().training.robust_accuracy == most_robust


def test_a_rival_that_saves_again_after_the_survey_is_ranked_as_it_is_now(monkeypatch):
    saved(1, 99, "running", run=0)
    runner_up, survey = saved(2, 80), best._survey

    def survey_and_be_overtaken(out):
        records = survey(out)
        saved(3, 10, "running", run=0)
        return records

    monkeypatch.setattr(best, "_survey", survey_and_be_overtaken)
    enter(saved(4, 20))
    assert champion() == runner_up.record


@pytest.mark.parametrize("final", [70, 90])
def test_a_checkpoint_that_was_champion_gives_way_when_its_run_ends_worse(final):
    checkpoint, other = saved(1, 99, "running", run=0), saved(2, 80)
    enter(other)
    assert champion() == checkpoint.record
    ended = saved(3, final, run=0)
    assert enter(ended).kept is None
    assert champion() == (ended if final > 80 else other).record


def test_a_checkpoint_whose_folder_is_gone_stays_champion():
    checkpoint = saved(1, 99, "running")
    enter(saved(2, 80))
    shutil.rmtree(checkpoint.path.parent)
    enter(saved(3, 90))
    assert champion() == checkpoint.record


@pytest.mark.parametrize("damage", ["weights", "record", "encoder"])
def test_a_damaged_rival_is_passed_over(damage):
    path, sound = saved(1, 99).path, saved(2, 80)
    record = path.with_suffix(".json")
    if damage == "weights":
        path.write_text(path.read_text().replace("-1", "1", 1))
    else:
        text = record.read_text("utf-8")
        record.write_text(text[:-9] if damage == "record" else text.replace("plus", "pl"), "utf-8")
    enter(saved(3, 20))
    assert champion() == sound.record


def test_few_of_many_runs_are_opened(monkeypatch):
    runs, opened = [saved(number, number) for number in range(30)], []
    enter(runs[-1])
    monkeypatch.setattr(best, "open_model", lambda path: opened.append(path) or open_model(path))
    enter(runs[0])
    assert set(opened) == {BEST, runs[-1].path}


def test_a_run_waits_for_the_lock_until_it_is_told_to_stop(monkeypatch):
    monkeypatch.setattr(best, "PATIENCE", 0.01)
    run, stop, verdicts = saved(1, 90), threading.Event(), []
    waiting = threading.Thread(target=lambda: verdicts.append(enter(run, stop)), daemon=True)
    with FileLock(OUT / LOCK):
        waiting.start()
        waiting.join(0.3)
        assert waiting.is_alive()
        stop.set()
        waiting.join(60)
        assert "locked" in verdicts[0].reason
    assert not BEST.exists()
    enter(saved(2, 10), stop)  # with the lock free, a stopped run takes its turn
    assert champion() == run.record
