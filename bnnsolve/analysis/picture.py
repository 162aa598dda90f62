"""The distribution of a table's certificates as a picture."""

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bnnsolve.analysis.results import Certificates
from bnnsolve.report.picture import STYLE
from bnnsolve.report.style import BLUE, ORANGE, png_of


def certificates_png(result: Certificates) -> bytes:
    """Return the picture as the content of a PNG file."""
    with matplotlib.style.context(["default", STYLE]):
        return png_of(draw(result))


def draw(result: Certificates) -> Figure:
    """Draw how many rows take each number of changes, and the share that survives it."""
    figure, levels = Figure((10, 4), layout="constrained"), result.distribution
    figure.suptitle(f"Certificates of {len(result.rows):,} rows, {result.unproved:,} unproved")
    left, right = figure.subplots(1, 2)
    flips = [level.flips for level in levels]
    left.bar(flips[1:], [level.rows for level in levels[1:]], color=BLUE)
    left.set(title="The fewest changes that alter the class", ylabel="rows")
    left.yaxis.set_major_locator(MaxNLocator(integer=True))
    right.plot(flips, [level.certified for level in levels], "o-", color=BLUE, label="class kept")
    if shares := [x for level in levels if (x := level.certified_accuracy) is not None]:
        right.plot(flips, shares, "s--", color=ORANGE, label="certified accuracy")
    right.set(title="What is proved to survive that many", ylabel="% of rows", ylim=(-2, 102))
    right.legend()
    for axes in (left, right):
        axes.set_xlabel("changes")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(axis="y")
    return figure
