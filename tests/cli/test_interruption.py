"""Unwritable folders, full disks, signals and compilation, in the commands that take long."""

import errno
import itertools
import json
import os
import pty
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from conftest import write
from processes import HANG, alive, checkpoint_of, command, wait_for
from stored_runs import STORED

from bnnsolve import BNNClassifier
from bnnsolve.cli.interruption import Interruption
from bnnsolve.cli.progress import COMPILING
from bnnsolve.errors import VerificationError
from bnnsolve.files import written_together
from bnnsolve.progress import Progress, ignore
from bnnsolve.training import checkpoints, restarts
from bnnsolve.training.checkpoints import Checkpoints

NEW_ROWS = "sparse.json --data new.csv"
ENDLESS = "--data bits.txt --time 900 --workers 2"
ENDLESS_STUDY = "study --data bits.txt --hidden 3000 --patience 1000000 --workers 1"

pytestmark = pytest.mark.usefixtures("bits")


@pytest.fixture
def sparse():
    shutil.copy(STORED / "2/table/weights.json", "sparse.json")
    shutil.copy(STORED / "2/table/data.csv", "new.csv")


@pytest.fixture
def prompt_checkpoints(monkeypatch):
    for pause in ("FIRST_PAUSE", "SHORTEST_PAUSE", "LONGEST_PAUSE"):
        monkeypatch.setattr(checkpoints, pause, 0.01)


@pytest.mark.parametrize("out", ["taken", "taken/below"])
@pytest.mark.parametrize("line", [f"cpsat {ENDLESS}", ENDLESS_STUDY])
def test_an_unwritable_folder_fails_before_the_search(cli, line, out):
    write("taken", "a file")
    assert f"cannot write to {out}" in cli.error(line, "--out", out)


@pytest.mark.parametrize(
    "line", ["cpsat --free all --batch 100000000", "anneal --label nothing", "study --rate 50"]
)
def test_a_failed_run_leaves_no_empty_folder(cli, line):
    Path("mine").mkdir()
    assert cli.run(line, "--data", "bits.txt", "--out", "mine/new/deep").status == 1
    assert list(Path("mine").iterdir()) == []


@pytest.mark.parametrize("room_at_the_end", [True, False])
def test_a_full_disk_does_not_end_the_search(cli, monkeypatch, prompt_checkpoints, room_at_the_end):
    refusals, searched, search = [], [], restarts._task

    def fsync(_file):
        if not (searched and room_at_the_end):
            refusals.append(True)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def search_until_refused(*arguments):
        outcome = search(*arguments)
        wait_for(lambda: len(refusals) > 2)
        searched.append(not outcome.interrupted)
        return outcome

    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr(restarts, "_task", search_until_refused)
    status, _, err = cli.run("anneal --data bits.txt --rounds 2")
    assert searched == [True]
    assert err.count("a checkpoint failed (No space left on device)") == 1
    if room_at_the_end:
        assert status == 0
        assert cli.json("verify results/best.txt")["rows"] == 120
    else:
        assert status == 1
        assert err.endswith("No space left on device; no weights were saved\n")
        assert not Path("results").exists()


@pytest.fixture
def fill_the_disk(monkeypatch):
    def fill(room_for=0):
        files = itertools.count()

        def fsync(_file):
            if next(files) >= room_for:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        monkeypatch.setattr(os, "fsync", fsync)

    return fill


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        (f"certify {NEW_ROWS} --output old.json", "48 proved"),
        (f"predict {NEW_ROWS} --output old.csv", ""),
        ("export sparse.json --output old.h", ""),
    ],
)
def test_a_full_disk_leaves_an_earlier_output_as_it_was(cli, sparse, fill_the_disk, line, shown):
    cli(line)
    before = contents()
    fill_the_disk()
    status, out, err = cli.run(line)
    assert (status, contents()) == (1, before)
    assert err.endswith(f"{line.split()[-1]}: No space left on device\n")
    assert shown in out


def test_a_full_disk_leaves_a_saved_classifier_as_it_was(sparse, fill_the_disk):
    model, before = BNNClassifier.load(STORED / "2/bits"), contents()
    fill_the_disk()
    with pytest.raises(OSError, match=r"sparse\.json"):
        model.save("sparse.json")
    assert contents() == before


def test_files_that_belong_together_are_replaced_together_or_not_at_all(fill_the_disk):
    files = {write(name, "old"): "new" for name in ("a", "b", "c")}
    before = contents()
    fill_the_disk(room_for=2)
    with pytest.raises(OSError, match="'c'"), written_together(files):
        pass
    assert contents() == before


def test_ctrl_c_keeps_earlier_certificates(cli, sparse, monkeypatch):
    line = f"certify {NEW_ROWS} --workers 1 --output all.json"
    cli(line)
    before = Path("all.json").read_bytes()

    def press_ctrl_c(interruption, _listener):
        interruption.searching = True
        return lambda _event: interruption._handle(signal.SIGINT, None)

    monkeypatch.setattr(Interruption, "watching", press_ctrl_c)
    assert cli.run(line).status == 130
    assert Path("all.json").read_bytes() == before
    assert len(json.loads(Path("all.partial.json").read_text())["rows"]) == 1


def test_an_improvement_just_after_a_save_is_saved_although_no_more_news_comes(prompt_checkpoints):
    saves = []
    saver = Checkpoints(lambda: saves.append(True), ignore, threading.Event())
    with saver.running():
        for count in (1, 2):
            saver.hear(Progress(0, "search", best=count))
            wait_for(lambda count=count: len(saves) == count)


def test_slow_saves_of_large_data_are_not_put_off():
    assert checkpoints.pause_after(2.5) + 2 * 2.5 < 10


def test_a_checkpoint_that_the_verifier_refuses_ends_the_run(prompt_checkpoints):
    def refuse():
        raise VerificationError

    stop = threading.Event()
    with pytest.raises(VerificationError), Checkpoints(refuse, ignore, stop, True).running():
        assert stop.wait(HANG)


def test_a_killed_run_continues_from_its_checkpoint(cli):
    with command(f"anneal {ENDLESS} --restarts 2") as process:
        weights = checkpoint_of(process, lambda record: len(record["search"]["history"]) > 1)
        process.kill()
    saved = cli.json("verify", weights)["correct"]
    resumed = cli.json("anneal --data bits.txt --rounds 1 --start", weights)
    assert resumed["search"]["stages"][0]["correct"] == saved


@pytest.mark.parametrize(
    "line",
    [
        f"maxsat --start random --restarts 5 {ENDLESS}",
        f"crossval --engine cpsat --start random {ENDLESS}",
        ENDLESS_STUDY,
    ],
)
def test_ctrl_c_leaves_no_process_and_no_empty_folder(cli, line):
    with command(line) as process:
        if "study" in line:
            process.stdout.readline()
            busy_since = process.cpu_times().user
            wait_for(lambda: process.cpu_times().user > busy_since + 1)
        elif "crossval" in line:
            wait_for(lambda: sum(child.cpu_times().user for child in process.children()) > 2)
        else:
            checkpoint_of(process, lambda record: len(record["restarts"]["runs"]) == 2)
        children = process.children(recursive=True)
        process.send_signal(signal.SIGINT)
        out, _ = process.communicate(timeout=HANG)
    assert process.returncode == 130
    assert "Traceback" not in out
    wait_for(lambda: not alive(children))
    assert Path("results").exists() == ("maxsat" in line)
    if "maxsat" in line:
        assert (out.count("unfinished"), out.count("interrupted")) == (2, 1)
        assert cli.json("verify results/best.txt")["rows"] == 120


def test_only_a_run_that_compiles_says_so_even_in_a_pipe(tmp_path):
    script = (
        "from bnnsolve.cli.progress import progress\n"
        "from bnnsolve.jit import scramble\n"
        "with progress(): scramble(1)"
    )
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "capture_output": True}
    cold, warm = (
        subprocess.run([sys.executable, "-c", script], check=True, text=True, **options).stderr
        for _ in range(2)
    )
    assert (cold, warm) == (f"{COMPILING}\n", "")


def test_the_bar_shows_markup_as_text():
    text = "[/bold] :smile: [red]x"
    script = (
        f"from bnnsolve.cli.progress import *\nwith progress() as show: show(Progress(0, {text!r}))"
    )
    screen, terminal = pty.openpty()
    with os.fdopen(screen, "rb", buffering=0) as shown, os.fdopen(terminal, "wb") as stderr:
        env = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
        subprocess.run([sys.executable, "-c", script], check=True, stderr=stderr, env=env)
        assert text.encode() in shown.read(10_000)
