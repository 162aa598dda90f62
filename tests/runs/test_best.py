"""Run folders, best.txt, held-out figures and signals."""

import json
import shutil
import signal
import sys
from pathlib import Path

import pytest
from conftest import bit_rows, lines_of, people_rows, write
from processes import HANG, checkpoint_of, command

from bnnsolve import files

BEST = Path("results/best.txt")
GOOD = "anneal --rounds 3 --data bits.txt"
POOR = "cpsat --rounds 3 --free 2 --start random --data bits.txt"

pytestmark = pytest.mark.usefixtures("bits")


def weights_of(result):
    return Path(result["path"]).read_text()


def test_the_three_commands_need_no_download_and_give_a_submission(cli):
    for line in ("cpsat --batch 400 --rounds 2", "maxsat --solver rc2 --rounds 2"):
        out = cli(line, "--workers", 2)
        assert "60000 rows" in out
        for words in ("balanced classes", "after the warm start", "after the solver", "size: "):
            assert words in out
    assert cli.json("verify", BEST)["balanced_accuracy"] > 96
    assert cli("export results --output main.py").startswith("wrote main.py")


def test_the_record_tells_how_the_weights_came_about(cli):
    cli(GOOD, "--seed", 5)
    record = json.loads(BEST.with_suffix(".json").read_text())
    assert (record["format"], record["settings"]["seed"]) == (2, 5)
    assert record["data"]["sha256"] == files.checksum(Path("bits.txt"))
    assert record["weights"]["sha256"] == files.checksum(BEST)
    assert record["held_out"] is None
    assert {"numba", "ortools"} < set(record["versions"])
    assert record["search"]["history"][-1]["correct"] == cli.json("verify", BEST)["correct"]


def test_a_worse_run_never_replaces_a_better_one(cli):
    cli(POOR)
    good = cli.json(GOOD)
    assert "an earlier run" in cli(POOR, "--seed", 1)
    assert BEST.read_text() == weights_of(good)


def test_the_champion_returns_after_a_run_on_other_data(cli):
    good = cli.json(GOOD)
    write("other.txt", lines_of(bit_rows(seed=1)))
    other = cli.json("anneal --rounds 1 --data other.txt")
    assert BEST.read_text() == weights_of(other)
    cli(POOR)
    assert BEST.read_text() == weights_of(good)


def test_a_best_without_a_run_folder_still_competes(cli):
    good = cli.json(GOOD)
    weights = weights_of(good)
    shutil.rmtree(Path(good["path"]).parent)
    assert "which is kept as results/kept-" in cli(GOOD, "--per-class", 2)
    cli(POOR)
    assert BEST.read_text() == weights


def test_a_holdout_run_leaves_weights_from_all_the_rows_alone(cli):
    poor = cli.json(POOR)
    assert "what it held before" in cli(GOOD, "--holdout", 0.2)
    assert BEST.read_text() == weights_of(poor)


@pytest.mark.parametrize("earlier_run", [False, True])
@pytest.mark.parametrize("text", [lines_of([[1] * 9] * 30), "notes, not weights"])
def test_a_best_with_no_record_is_kept(cli, text, earlier_run):
    BEST.parent.mkdir()
    if earlier_run:
        cli(GOOD)
    BEST.write_text(text)
    cli(POOR)
    assert [path.read_text() for path in Path("results").glob("kept-*/weights.txt")] == [text]
    assert cli.json("verify", BEST)["rows"] == 120


def test_verify_stops_when_the_data_has_changed_or_gone(cli, bits):
    cli(GOOD)
    write("bits.txt", lines_of(bit_rows(seed=1)))
    assert "has changed" in cli.error("verify", BEST)
    bits.unlink()
    assert "is missing" in cli.error("verify", BEST)


def test_a_record_from_a_later_version_is_named(cli):
    cli(GOOD)
    write("results/best.json", '{"format": 99}')
    assert "newer bnnsolve" in cli.error("verify", BEST)


def test_test_rows_steer_nothing(cli):
    write("a.txt", lines_of(bit_rows(seed=1)))
    write("b.txt", lines_of([*row[:-1], 1 - row[-1]] for row in bit_rows(seed=1)))
    a, b = (cli.json(GOOD, "--test", name) for name in ("a.txt", "b.txt"))
    assert (a["weights"], a["training"]) == (b["weights"], b["training"])
    assert a["held_out"]["correct"] + b["held_out"]["correct"] == 120


def test_a_figure_is_not_called_held_out_if_the_rows_may_have_been_seen(cli):
    on_all, on_part = cli.json(GOOD), cli.json(GOOD, "--holdout", 0.25)
    assert (on_part["training"]["rows"], on_part["held_out"]["rows"]) == (90, 30)
    assert "held-out accuracy" in cli(GOOD, "--holdout", 0.25, "--start", on_part["path"])
    tainted = cli.json(GOOD, "--holdout", 0.25, "--start", on_all["path"])
    for more in (
        ("--holdout", 0.25, "--start", on_all["path"]),
        ("--holdout", 0.25, "--start", tainted["path"]),
        ("--holdout", 0.25, "--start", on_part["path"], "--seed", 1),
        ("--test", "bits.txt"),
        ("--test", write("reversed.txt", lines_of(bit_rows()[::-1]))),
    ):
        out = cli(GOOD, *more)
        assert "not held out" in out
        assert "held-out accuracy" not in out


def recoded(rows, old, new):
    return [[new if cell == old else cell for cell in row] for row in rows]


PEOPLE = people_rows()
OTHER_MEANINGS = {
    "a category is recoded": recoded(PEOPLE, "Köln", "Kiel"),
    "a label is renamed": recoded(PEOPLE, "plus", "premium"),
    "two names are swapped": [["name", "height", "age", "city", "plan"], *PEOPLE[1:]],
    "the unit changes": [PEOPLE[0], *([n, 12 * age, *rest] for n, age, *rest in PEOPLE[1:])],
}


@pytest.mark.parametrize("change", OTHER_MEANINGS)
@pytest.mark.parametrize("more", ["", "--holdout 0.2"])
def test_the_same_bits_with_another_meaning_do_not_compete(cli, people, change, more):
    line = "anneal --rounds 3 --network binary --label plan --data"
    first = cli.json(line, people)
    out = cli(line, write("new.csv", lines_of(OTHER_MEANINGS[change], ",")), *more.split())
    assert "on people.csv" in out
    assert f"which is kept as {first['path']}" in out
    assert out.endswith("holds this run's weights\n")
    assert cli.json("verify", BEST, "--data", "new.csv")["accuracy"] > 90


@pytest.mark.parametrize("more", ["--per-class 3", "--network sparse", "--drop 7", "--bias"])
def test_what_cannot_be_submitted_never_displaces_what_can(cli, more):
    write("rows.txt", lines_of(bit_rows(200, 51)))
    fit = cli.json("cpsat --rounds 3 --start random --data rows.txt")
    assert "can be submitted" in cli(f"anneal --rounds 3 --data rows.txt {more}")
    assert BEST.read_text() == weights_of(fit)


@pytest.mark.parametrize(
    ("more", "key", "most"), [("--per-class 1", "per_class", 1), ("--max-bytes 12", "bytes", 12)]
)
def test_best_has_what_the_last_run_asked_for(cli, more, key, most):
    assert cli.json(GOOD, "--network", "binary")["weights"][key] > most
    cli(GOOD, *more.split())
    assert json.loads(BEST.with_suffix(".json").read_text())["weights"][key] <= most


def test_a_start_that_no_search_improved_never_becomes_best(cli):
    finished = cli.run("cpsat --start random --time 1e-9 --data bits.txt")
    assert finished.status == 1
    assert "never improved" in finished.err
    assert not BEST.exists()
    for weights in Path("results").glob("*/weights.json"):
        record = json.loads(weights.read_text())
        record["training"]["robust_accuracy"] = 100
        weights.write_text(json.dumps(record))
    assert cli.json(POOR)["best"]["holds"] == "this run's weights"


def test_a_failed_write_leaves_the_old_file(monkeypatch):
    path = write("kept.txt", "old")
    monkeypatch.setattr(files.os, "fsync", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        files.write_atomically(path, "new")
    assert path.read_text() == "old"
    assert not list(Path().glob(".kept*"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(
    ("line", "number"),
    [
        ("anneal", signal.SIGINT),
        ("cpsat --start random", signal.SIGTERM),
        ("maxsat --start random", signal.SIGINT),
    ],
)
def test_a_run_saves_as_it_goes_and_stops_on_a_signal(cli, line, number):
    with command(line, "--data", "bits.txt", "--time", 900) as process:
        checkpoint_of(process)
        process.send_signal(number)
        out, _ = process.communicate(timeout=HANG)
    assert process.returncode == 128 + number
    assert "interrupted" in out
    assert "Traceback" not in out
    assert cli.json("verify", BEST)["rows"] == 120
