"""Draw the panels of a run's picture."""

import math
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from bnnsolve.report.lettering import Lettering
from bnnsolve.report.style import BLUE, GREY, INK, ORANGE
from bnnsolve.report.votes import Votes
from bnnsolve.runs.record import Record
from bnnsolve.search.result import Snapshot
from bnnsolve.training.metrics import Accuracy

STAGE_COLOURS = ("#FBF0D9", "#DDF1EA", "#ECE3F3")
MOST_TICKS = 26
MOST_CLASSES_WITH_COUNTS = 12
LABEL_WIDTH = 22  # in letters
THOUSANDS = "{x:,.0f}"
ROUND = (1, 2, 5, 10)  # steps between ticks


def draw_objective(axes: Axes, record: Record, lettering: Lettering) -> None:
    """Draw the objective against time."""
    history = record.search.history
    _draw_history(axes, history, [entry.objective for entry in history], "{:,}", lettering)
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1, steps=ROUND))
    axes.yaxis.set_major_formatter(THOUSANDS)
    axes.set_title("Objective of the best weights so far (lower is better)")


def draw_accuracy(axes: Axes, record: Record, lettering: Lettering) -> None:
    """Draw the training accuracy against time."""
    rows, history = record.training.rows, record.search.history
    percents = [Accuracy(entry.correct, rows).percent for entry in history]
    _draw_history(axes, history, percents, "{:.2f}%", lettering)
    axes.yaxis.set_major_formatter(FuncFormatter(lambda y, _: f"{y:g}%" if y < 100.001 else ""))
    axes.set_title("Their accuracy on the training rows")


def _draw_history(
    axes: Axes, history: list[Snapshot], values: list[float], form: str, lettering: Lettering
) -> None:
    seconds = [entry.seconds for entry in history]
    axes.plot(seconds, values, color=INK, linewidth=1.4, drawstyle="steps-post")
    # The record's own list of stages lacks one that is still under way.
    ends = {entry.stage: place for place, entry in enumerate(history)}
    began, colours, marks = 0.0, cycle(STAGE_COLOURS), []
    for stage, end in ends.items():
        colour = "white" if stage == "start" else next(colours)
        axes.axvspan(began, seconds[end], color=colour, linewidth=0, zorder=0)
        axes.plot(seconds[end], values[end], "o", color=INK)
        name, value = lettering.fit(stage, LABEL_WIDTH), form.format(values[end])
        label = f"{name}: {value} at {seconds[end]:,.2f} s"
        marks.append(Patch(facecolor=colour, edgecolor=GREY, linewidth=0.5, label=label))
        began = seconds[end]
    # The first step from random weights would flatten all the others. The legend gives its value.
    low, high = min(values[1:], default=0), max(values[1:], default=0)
    if 0 < high - low < abs(values[0] - values[1]):
        axes.set_ylim(low - 0.08 * (high - low), high + 0.08 * (high - low))
    axes.legend(handles=marks, loc="best")
    axes.set_xlim(0, 1.02 * max(seconds) or 1)
    axes.set_xlabel("seconds of search")
    axes.grid(axis="y")


def draw_margins(axes: Axes, votes: Votes) -> None:
    """Draw how many rows have each lead."""
    right = votes.leads >= 0
    for side, colour, word in ((~right, ORANGE, "wrong"), (right, BLUE, "correct")):
        label = f"{word}: {votes.counts[side].sum():,}"
        axes.bar(votes.leads[side], votes.counts[side], 0.85, color=colour)
        axes.fill([], [], color=colour, label=label)  # An empty set of bars has no colour.
    axes.axvline(-0.5, color=GREY, linewidth=0.7, linestyle=":")
    axes.set_xlim(min(votes.leads[0], -1) - 1, max(votes.leads[-1], 0) + 1)
    axes.set_ylim(0, 1.15 * votes.counts.max())  # room for the legend
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=ROUND))
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=ROUND))
    axes.yaxis.set_major_formatter(THOUSANDS)
    axes.set(xlabel="votes that the true class has to spare", ylabel="rows")
    axes.set_title("Vote margins")
    axes.legend(loc="upper left", ncols=2)
    axes.grid(axis="y")


def draw_matrix(axes: Axes, votes: Votes, lettering: Lettering) -> None:
    """Draw the confusion matrix."""
    matrix, count = votes.matrix, len(votes.classes)
    shares = matrix / np.maximum(1, matrix.sum(axis=1, keepdims=True))
    # The root keeps rare mistakes visible beside the diagonal.
    depth, diagonal = PowerNorm(0.5, 0, 1), np.eye(count, dtype=bool)
    for colour, hidden in ((BLUE, ~diagonal), (ORANGE, diagonal)):
        colours = LinearSegmentedColormap.from_list("", ["white", colour])
        cells = np.ma.masked_array(shares, hidden)
        axes.imshow(cells, cmap=colours, norm=depth, aspect="auto", interpolation="auto")
    if count <= MOST_CLASSES_WITH_COUNTS:
        size = min(13, 400 / count / len(f"{matrix.max():,}"), 90 / count)
        for (true, predicted), rows in np.ndenumerate(matrix):
            ink = "white" if shares[true, predicted] > 0.6 else INK if rows else "#BBBBBB"
            axes.text(predicted, true, f"{rows:,}", ha="center", va="center", size=size, color=ink)
    ticks = range(0, count, math.ceil(count / MOST_TICKS))
    labels = lettering.labels(votes.classes, LABEL_WIDTH)[:: ticks.step]
    size = 9 if len(ticks) <= MOST_CLASSES_WITH_COUNTS else 7
    axes.set_yticks(ticks, labels, size=size)
    if len(ticks) * (max(map(len, labels)) + 1) * size <= 550:
        axes.set_xticks(ticks, labels, size=size)
    else:
        axes.set_xticks(ticks, labels, size=size, rotation=40, ha="right", rotation_mode="anchor")
    axes.tick_params(length=0)
    axes.spines[:].set(visible=True, color="#CCCCCC")
    axes.set(xlabel="predicted label", ylabel="true label")
    axes.set_title("Confusion matrix (shaded by share of the true label)")
