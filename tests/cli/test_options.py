"""Options at and past their limits, closed pipes, and signals while a model is being built."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import bit_rows, lines_of, people_rows, write
from processes import HANG, alive, command, wait_for

from bnnsolve.search import limits

pytestmark = pytest.mark.usefixtures("bits")
WHOLE_NUMBERS = "--rounds --workers --per-class --batch --free --seed --margin --emphasis"
FRACTIONS = "--noise --blend --holdout --time"
MAY_BE_ZERO = "--seed --margin --emphasis --noise --blend"


@pytest.mark.parametrize("value", ["0", "-1", "1e30", str(10**30), "nan", "inf", ""])
@pytest.mark.parametrize("name", [*WHOLE_NUMBERS.split(), *FRACTIONS.split()])
def test_a_training_option_is_handled_or_named(cli, name, value):
    if value == "0" and name in MAY_BE_ZERO.split():
        record = cli.json("anneal --data bits.txt --rounds 1", name, value)
        assert record["settings"][name[2:]] == 0
    else:
        message = cli.error("cpsat --data bits.txt --rounds 1", name, value)
        assert name[2:].replace("-", "") in message.replace("-", "").replace("_", "")


@pytest.mark.parametrize("value", ["-1", str(10**30), "nan"])
@pytest.mark.parametrize("name", ["--batch", "--per-class", "--seed", "--margin"])
def test_an_option_of_encode_is_named(cli, name, value):
    message = cli.error("encode --data bits.txt --output m", name, value)
    assert name[2:].replace("-", "") in message.replace("-", "").replace("_", "")


@pytest.mark.parametrize(
    "more",
    [
        "--rounds 2 --batch 1000000000",
        "--rounds 2 --free 1000000000 --per-class 1 --batch 5",
        "--rounds 1 --margin 4000",
        "--rounds 1 --margin 4000 --free all --batch 20 --per-class 2",
    ],
)
def test_extreme_but_possible_options_give_verified_weights(cli, more):
    record = cli.json(f"cpsat --data bits.txt --workers 1 {more}")
    assert cli.json("verify", record["path"])["correct"] == record["training"]["correct"]


@pytest.mark.parametrize("engine", ["cpsat", "maxsat"])
def test_of_two_contradictory_rows_one_is_right(cli, engine):
    rows = bit_rows(10)
    write("both.txt", lines_of([*rows, *([*row[:-1], 1 - row[-1]] for row in rows)]))
    finished = cli.run(f"{engine} --max-margin --per-class 1 --rounds 5 --data both.txt --json")
    assert "never improved" in finished.err  # every network is as good as any other
    record = json.loads(finished.out)
    assert record["training"]["correct"] == record["search"]["batch"]["bound"] == 10


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("cpsat --free all --batch 1000000", "--batch"),
        ("maxsat --free 1500 --batch 1000000", "--batch"),
        ("encode --batch 20000 --per-class 100 --output m", "--batch"),
        ("cpsat --workers 1024", "--workers"),
    ],
)
def test_what_would_not_fit_is_refused_with_an_estimate(cli, monkeypatch, line, remedy):
    monkeypatch.setattr(limits, "machine_memory", lambda: 16e9)
    message = cli.error(line)
    assert (" GB" in message, remedy in message) == (True, True)


def test_a_network_or_a_formula_past_its_limit_is_refused(cli):
    write("wide.txt", lines_of(bit_rows(4, 2601)))
    assert "--per-class" in cli.error("anneal --data wide.txt --per-class 4000")
    assert "opb" in cli.error("encode --data wide.txt --per-class 1 --output m")


@pytest.mark.parametrize(
    "line",
    [
        "--help",
        "verify results/best.txt",
        "export results --format c-header",
        "anneal --rounds 1 --json",
    ],
)
@pytest.mark.parametrize("sink", ["pipe", "/dev/full"])
def test_output_that_nobody_takes_gives_no_traceback(cli, line, sink):
    cli("anneal --data bits.txt --rounds 1")
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing if sink == "pipe" else sink, "wb") as out:  # noqa: PTH123
        finished = subprocess.run(
            [sys.executable, "-m", "bnnsolve", *line.split()], stdout=out, stderr=subprocess.PIPE
        )
    assert finished.returncode == 1
    assert b"Traceback" not in finished.stderr
    assert b"Exception" not in finished.stderr


def test_a_run_outlasts_the_reader_of_its_progress():
    with command("anneal --data bits.txt --time 6 --noise 0.1") as run:
        run.stdout.readline()
        run.stdout.readline()
        run.stdout.close()
        run.wait(HANG)
    assert json.loads(Path("results/best.json").read_text())["status"] == "finished"


@pytest.mark.parametrize("solver", ["cpsat", "maxsat --solver anytime"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_solver_that_is_building_a_large_model_stops_with_the_run(solver, number):
    with command(f"{solver} --plain --batch 5000 --time 900") as run:
        (building,) = wait_for(lambda: [c for c in run.children() if c.memory_info().rss > 200e6])
        run.send_signal(number)
        assert "Traceback" not in run.communicate(timeout=HANG)[0]
    wait_for(lambda: not alive([building]))
    assert not Path("results/best.txt").exists()  # the weights are still the random start
    if number == signal.SIGINT:
        assert [*Path("results").glob("*/weights.txt")]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_encode_leaves_no_file(number):
    with command("encode --batch 2000 --output out/m") as run:
        wait_for(lambda: [*Path("out").glob(".m.*")])
        run.send_signal(number)
        assert "Traceback" not in run.communicate(timeout=HANG)[0]
    assert (run.returncode, [*Path("out").iterdir()]) == (128 + number, [])


def test_labels_and_names_cannot_steer_the_terminal(cli):
    header, *rows = people_rows()
    rows = [[*row[:-1], f"\x1b[2J[red]{row[-1]}"] for row in rows]
    name = write("a\x1b[1m.csv", lines_of([["\x1b[5mname", *header[1:]], *rows], ","))
    for line in ("anneal --rounds 1", "crossval --rounds 1", "encode --batch 2 --output m"):
        out = cli(line, "--label", "plan", "--data", name)
        assert ("\x1b" in out, "a\\x1b[1m.csv" in out) == (False, True)
    assert "\x1b" not in cli.error("anneal --data", name)


def test_a_containers_limit_counts_as_the_machines_memory(monkeypatch):
    files = [write("unlimited", "max\n"), write("limited", "1000000\n"), Path("absent")]
    monkeypatch.setattr(limits, "CONTAINER_LIMITS", files)
    assert limits.machine_memory() == 1e6
