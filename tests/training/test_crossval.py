"""Cross-validation, and the statistics of its forecast."""

from pathlib import Path

import numpy as np
import pytest
from conftest import bit_rows, lines_of, write

from benchmarks.coverage import coverage
from bnnsolve.training.forecast import Forecast
from bnnsolve.training.metrics import Accuracy

LINE = "crossval --data bits.txt --rounds 2"

pytestmark = pytest.mark.usefixtures("bits")


def test_every_row_is_scored_once(cli):
    out = cli(LINE, "--folds", 4)
    assert out.count("/30 = ") == 4
    assert "/120 = " in out
    assert "on 2,000 new rows, expect" in out
    assert not Path("results").exists()


def test_seeds_add_folds_and_the_cores_change_nothing(cli):
    noise = np.random.default_rng(0).integers(2, size=120)
    write("bits.txt", lines_of([*row[:-1], y] for row, y in zip(bit_rows(), noise, strict=True)))
    once, thrice = cli.json(LINE), cli.json(LINE, "--seeds", 3, "--workers", 3)
    assert thrice == cli.json(LINE, "--seeds", 3, "--workers", 1)
    assert thrice["folds"][:5] == once["folds"] != thrice["folds"][5:10]
    assert thrice["mean"] == pytest.approx(np.mean(thrice["seeds"]))
    assert thrice["deviation"] == pytest.approx(np.std(thrice["folds"], ddof=1))
    # The labels are noise, so only a fold that had been trained on could do well.
    assert thrice["interval"][0] < 50 < thrice["interval"][1]
    assert cli(LINE, "--seeds", 2, "--seed", 7).count("\nseed ") == 2


def test_repeats_are_not_new_rows():
    folds = [Accuracy(correct, 100) for correct in (89, 90, 91)]
    assert Forecast([folds] * 20).interval == pytest.approx(Accuracy(270, 300).interval)


def test_a_perfect_score_promises_no_perfection():
    low, high = Forecast([[Accuracy(50, 50)] * 2]).hidden_range(1000)
    assert 95 < low < 99
    assert high == 100


@pytest.mark.parametrize(
    ("rows", "seeds", "share", "spread"),
    [
        pytest.param(12_000, 2, 0.98, 0.0, id="the hidden rows' luck dominates"),
        pytest.param(200, 10, 0.9, 0.0, id="the training rows' luck dominates"),
        pytest.param(5000, 3, 0.85, 0.03, id="the networks' spread dominates"),
    ],
)
def test_the_ranges_hold_about_19_times_in_20(rows, seeds, share, spread):
    held = coverage(rows, 5, seeds, share, spread, trials=250)
    assert held == pytest.approx([0.955, 0.955], abs=0.04)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--folds 1", "--folds"),
        ("--folds nan", "--folds"),
        ("--folds 1000000000", "too few rows"),
        ("--seeds 0", "--seeds"),
        ("--seeds 1000000000", "the limit is"),
        ("--task-workers 0", "--task-workers"),
        ("--start bits.txt", "may have seen"),
    ],
)
def test_impossible_options_are_refused(cli, options, cause):
    assert cause in cli.error(f"{LINE} {options}")


def test_a_class_of_one_row_is_refused(cli):
    write("bits.txt", lines_of([*bit_rows(), [1] * 9 + [2]]))
    assert "class '2' has too few rows" in cli.error(LINE)


def test_balanced_classes_are_scored_by_the_mean_of_their_recalls(cli):
    rng = np.random.default_rng(0)
    x = rng.random(400).round(3)
    write("t.csv", lines_of(zip(x, (rng.random(400) < x / 4).astype(int), strict=True), ","))
    plain, balanced = (
        cli.json("crossval --data t.csv --rounds 3 --class-weight", name)
        for name in ("none", "balanced")
    )
    assert plain["mean"] == pytest.approx(plain["accuracy"])
    assert balanced["mean"] == pytest.approx(balanced["balanced_accuracy"], abs=1)
    assert balanced["classes"][1]["recall"] > plain["classes"][1]["recall"] + 20
    assert plain["accuracy"] > balanced["accuracy"]
    assert plain["baseline"] == 100 * plain["classes"][0]["rows"] / 400
