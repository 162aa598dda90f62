"""Kills, full disks and unwritable folders never part weights from their record."""

import errno
import io
import json
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import combinations, count
from pathlib import Path

import pytest
import stored_runs
from msgspec import structs
from stored_runs import enter, made_up, rewrite, saved

from bnnsolve import files
from bnnsolve.errors import InputError
from bnnsolve.runs.best import LOCK
from bnnsolve.runs.record import record_bytes
from bnnsolve.runs.store import open_model
from bnnsolve.runs.weights import format_weights

OUT = Path("results")
BEST, RECORD = OUT / "best.txt", OUT / "best.json"

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, limits and users")


@contextmanager
def before_each_file_operation(hook):
    """Watches the interpreter's own calls, so it misses no way of touching a file."""

    def watch(_frame, event, function):
        if event == "c_call" and (
            function.__module__ in (os.name, "io", "_io")
            or isinstance(getattr(function, "__self__", None), io.IOBase)
        ):
            hook(function.__name__)

    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(None)


def contents(drafts=True):
    paths = [path for path in OUT.rglob("*") if path.is_file() and path.name != LOCK]
    return {p: p.read_bytes() for p in paths if drafts or p.suffix in (".txt", ".json")}


def restore(state):
    now = contents()
    for path in now.keys() - state.keys():
        path.unlink()
    for path, content in state.items():
        if now.get(path) != content:
            path.parent.mkdir(exist_ok=True)
            Path("new").write_bytes(content)
            Path("new").replace(path)


def states_during(action, drafts=True):
    """All that a kill can leave on the disk."""
    states = [contents(drafts)]

    def note(_):
        if (state := contents(drafts)) != states[-1]:
            states.append(state)

    with before_each_file_operation(note):
        action()
    note(None)
    return states


def assert_among(stored, allowed):
    assert (stored.model.network, stored.record) in [
        (each.model.network, each.record) for each in allowed
    ]


def assert_sound(*allowed):
    """To bnnsolve, and to a program that knows only the two visible files."""
    assert_among(open_model(BEST), allowed)
    if RECORD.exists():
        assert json.loads(RECORD.read_bytes())["weights"]["sha256"] == files.checksum(BEST)


@pytest.mark.parametrize("change", ["weights", "record only"])
def test_a_crash_at_any_file_operation_leaves_the_old_pair_or_the_new(change):
    old, third = made_up(BEST, 1), made_up(BEST, 3)
    new = {
        "weights": made_up(BEST, 2),
        "record only": made_up(BEST, 1, robust=60),
    }[change]
    rewrite(old)
    states = states_during(partial(rewrite, new))
    assert len(states) >= 5
    assert_sound(new)
    assert set(contents()) == {BEST, RECORD}
    for state in states:
        restore(state)
        assert_sound(old, new)
        survivor = open_model(BEST)
        for second_crash in states_during(partial(rewrite, third), drafts=False):
            restore(second_crash)
            assert_sound(survivor, third)
        restore(state)
        rewrite(third)
        assert set(contents()) == {BEST, RECORD}


def test_a_crash_while_best_is_replaced_loses_nothing_and_the_next_run_tidies_up():
    stranger = made_up(BEST, 1, robust=10)  # in no run's folder
    rewrite(stranger)
    good = saved(2, 90)
    states = states_during(lambda: enter(good))
    assert any(RECORD not in state for state in states)
    for state in states:
        restore(state)
        assert_sound(stranger, good)
        enter(saved(3, 20))
        assert_sound(good)
        assert RECORD.exists()
        (kept,) = OUT.glob("kept-*/weights.txt")
        assert_among(open_model(kept), [stranger])


def test_a_run_that_was_killed_in_the_middle_of_a_checkpoint_still_competes():
    first = saved(1, 80, "running", run=0)
    second = made_up(first.path, 2, 90, "running", run=0)
    for state in states_during(partial(rewrite, second), drafts=False):
        restore(state)
        enter(saved(3, 20))
        assert_sound(first, second)


def test_a_reader_finds_a_whole_pair_wherever_the_writer_overtakes_it():
    pairs = [made_up(BEST, number) for number in range(3)]
    rewrite(pairs[0])
    states = states_during(lambda: [rewrite(pair) for pair in pairs[1:]], drafts=False)
    for earlier, later in combinations(states, 2):
        for moment in count():
            restore(earlier)
            calls = count()

            def overtake(name, calls=calls, moment=moment, later=later):
                if name in ("open", "stat") and next(calls) == moment:
                    restore(later)

            with before_each_file_operation(overtake):
                stored = open_model(BEST)
            assert_among(stored, pairs)
            if next(calls) <= moment:
                break


def test_a_full_disk_at_any_step_is_blamed_on_the_users_file():
    old, new = made_up(BEST, 1), made_up(BEST, 2)
    rewrite(old)
    before, failed = contents(), set()
    for moment in count():
        restore(before)
        calls, refused = count(), []

        def refuse(name, calls=calls, moment=moment, refused=refused):
            if name in ("open", "write", "flush", "fsync", "replace") and next(calls) == moment:
                refused.append(name)
                raise OSError(errno.ENOSPC, "No space left on device")

        try:
            with before_each_file_operation(refuse):
                rewrite(new)
        except OSError as error:
            assert error.filename in (str(BEST), str(RECORD))
        if not refused:
            break
        failed.update(refused)
        assert_sound(old, new)
        assert refused == ["replace"] or contents() == before
    assert failed == {"open", "write", "flush", "fsync", "replace"}


@posix_only
def test_a_record_that_does_not_fit_on_the_disk_changes_nothing():
    import resource

    enter(saved(1, 10))
    better, limits = saved(2, 90), resource.getrlimit(resource.RLIMIT_FSIZE)
    before = contents()
    resource.setrlimit(
        resource.RLIMIT_FSIZE, (len(format_weights(better.model.network)), limits[1])
    )
    try:
        with pytest.raises(OSError, match=r"'results/best\.json'"):
            enter(better)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents() == before


@posix_only
def test_an_unwritable_folder_changes_nothing_and_stays_readable():
    old, new, user = made_up(BEST, 1), made_up(BEST, 2), os.geteuid()
    rewrite(old)
    before = contents()
    Path().chmod(0o755)
    OUT.chmod(0o555)
    os.seteuid(user or 65534)  # root may write anywhere
    try:
        with pytest.raises(PermissionError, match=r"'results/best\.txt'"):
            rewrite(new)
        assert_sound(old)
    finally:
        os.seteuid(user)
        OUT.chmod(0o755)
    assert contents() == before


@posix_only
def test_real_kills_and_a_real_reader_beside_the_writer():
    pairs, rng = [made_up(BEST, number) for number in range(3)], random.Random(0)
    command = [sys.executable, stored_runs.__file__, "rewrite_for_ever"]
    for _ in range(8):
        with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
            try:
                assert writer.stdout.readline()
                for _ in range(rng.randrange(1, 60)):
                    assert_among(open_model(BEST), pairs)
            finally:
                writer.kill()
        assert writer.returncode == -signal.SIGKILL
        assert_sound(*pairs)
    rewrite(pairs[0])
    assert set(contents()) == {BEST, RECORD}


@posix_only
def test_a_killed_training_run_verifies_plots_and_continues(cli, people):
    line = "anneal --data people.csv --label plan --workers 1"
    command = [sys.executable, "-m", "bnnsolve", *line.split(), "--time", "900"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while not (found := list(OUT.glob("*/weights.txt"))):
                assert process.poll() is None
                time.sleep(0.001)
        finally:
            process.kill()
    record = open_model(found[0]).record
    assert record.status == "running"
    assert cli.json("verify", found[0])["correct"] == record.training.correct
    cli("plot", found[0].parent)
    continued = cli.json(line, "--rounds", 1, "--start", found[0])
    assert continued["search"]["history"][0]["correct"] == record.training.correct


def test_old_drafts_of_killed_runs_are_cleared_but_not_those_being_written():
    (OUT / "killed").mkdir(parents=True)
    old, young, foreign = (
        OUT / "killed" / f".weights.txt.{tag}" for tag in ("a" * 32, "b" * 32, "swp")
    )
    for path in (old, young, foreign):
        path.touch()
    for path in (old, foreign):
        os.utime(path, (0, 0))
    enter(saved(1, 50))
    assert set((OUT / "killed").iterdir()) == {young, foreign}


def test_weights_cannot_take_the_name_of_their_record():
    with pytest.raises(InputError, match="name of the record"):
        rewrite(made_up("model.json", 1))


@posix_only
def test_only_an_ordinary_file_is_replaced():
    os.mkfifo("pipe")
    with pytest.raises(InputError, match="not an ordinary file"):
        files.write_atomically(Path("pipe"), "text")
    assert Path("pipe").is_fifo()


def test_a_file_name_that_is_not_utf8_survives_in_a_record():
    stored = made_up(BEST, 1)
    record = structs.replace(stored.record, command="bnnsolve anneal --data caf\udce9.csv")
    assert_sound(rewrite(replace(stored, record=record, content=record_bytes(record))))
