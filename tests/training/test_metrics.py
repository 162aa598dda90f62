"""Accuracy, its baseline, and the figures for each class."""

import numpy as np
import pytest
from conftest import lines_of, write

from bnnsolve.training.metrics import Accuracy, ClassScores, Scores


def test_the_interval_is_wilsons():
    assert Accuracy(81, 263).interval == pytest.approx((25.53, 36.62), abs=0.01)


def test_every_figure_follows_from_the_confusion_matrix():
    scores = Scores.of(np.array([[6, 2, 0], [2, 0, 0], [0, 0, 0]]), [*"abc"], commonest=0)
    assert (scores.accuracy, scores.baseline, scores.balanced_accuracy) == (60, 80, 37.5)
    assert scores.classes == [
        ClassScores("a", 8, 75, 75),
        ClassScores("b", 2, 0, 0),
        ClassScores("c", 0, None, None),
    ]


def test_a_model_below_the_baseline_is_called_so(cli):
    write("t.csv", lines_of([[x, "rare" if x < 30 else "usual"] for x in range(100)] * 2, ","))
    write("same.csv", lines_of([[x + 0.25, "usual"] for x in range(40, 100)], ","))
    write("other.csv", lines_of([[x + 0.25, "usual"] for x in range(100)], ","))
    line = "anneal --rounds 2 --data t.csv --test"
    assert "below the baseline" not in cli(line, "same.csv")
    out = cli(line, "other.csv")
    assert "majority baseline 100.00%" in out
    assert "the model is below the baseline" in out
