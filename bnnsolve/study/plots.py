"""Draw the study's four plots."""

from collections.abc import Callable
from typing import NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from msgspec.structs import astuple

from bnnsolve.report.style import BLUE, ORANGE, png_of
from bnnsolve.study import prose
from bnnsolve.study.conduct import Study
from bnnsolve.study.convergence import Run
from bnnsolve.study.protocol import PENALTIES

PENALTY_COLOURS = dict(zip(PENALTIES, ("#009E73", "#7B3294"), strict=True))
MOST_POINTS = 600


def unregularised(axes: Axes, study: Study) -> None:
    """Draw the errors of the network with no regularisation."""
    _curves(axes, study.candidates["unregularised"].run, (BLUE, ORANGE))


def early_stopping(axes: Axes, study: Study) -> None:
    """Draw the errors of the run that was stopped early, and mark where."""
    run = study.candidates["early_stopping"].run
    _curves(axes, run, (BLUE, ORANGE))
    epoch = run.freezing_epoch
    axes.axvline(epoch, color="black", linewidth=0.6, linestyle=":")
    axes.plot(
        epoch, run.least_validation_error, "ko", markersize=5, label=f"frozen at epoch {epoch}"
    )


def penalty_search(axes: Axes, study: Study) -> None:
    """Draw the errors at each λ, and mark the best."""
    for name, colour in PENALTY_COLOURS.items():
        points, title = study.candidates[name].search, study.scores[name].title
        strengths, learning, validation = zip(*map(astuple, points), strict=True)
        axes.plot(strengths, learning, ".--", color=colour, linewidth=1, label=f"{title}, learning")
        axes.plot(
            strengths, validation, ".-", color=colour, linewidth=1.3, label=f"{title}, validation"
        )
    strengths, _, errors = zip(
        *(astuple(study.candidates[name].best_point) for name in PENALTIES), strict=True
    )
    axes.plot(strengths, errors, "ko", fillstyle="none", markersize=8, label="best λ")
    axes.set(xscale="log", xlabel="λ")


def best_penalties(axes: Axes, study: Study) -> None:
    """Draw the errors of training with each penalty at its best λ."""
    for name, colour in PENALTY_COLOURS.items():
        _curves(axes, study.candidates[name].run, (colour, colour), f"{study.scores[name].title}, ")


def _curves(axes: Axes, run: Run, colours: tuple[str, str], prefix: str = "") -> None:
    epochs = np.unique(
        [0, run.freezing_epoch, *np.geomspace(1, run.epochs, MOST_POINTS).round()]
    ).astype(int)
    learning, validation = run.curves[epochs].T
    axes.plot(epochs, learning, "--", color=colours[0], linewidth=1, label=f"{prefix}learning")
    axes.plot(epochs, validation, color=colours[1], linewidth=1.3, label=f"{prefix}validation")
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.set_xlim(0, max(1.2 * run.epochs, axes.get_xlim()[1]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda epoch, _: f"{epoch:,.0f}"))
    axes.set_xlabel("epoch")


class Plot(NamedTuple):
    """A plot has its file, its lines, and the comment that follows it in the report."""

    file: str
    title: str
    lines: Callable[[Axes, Study], None]
    comment: Callable[[Study], str]

    def png(self, study: Study) -> bytes:
        """Return the plot as a picture."""
        with matplotlib.style.context(["default", {"font.size": 9, "axes.titlesize": 11}]):
            figure = Figure((8, 3.4))
            self._draw(figure.add_axes((0.085, 0.14, 0.61, 0.77)), study)
            return png_of(figure)

    def _draw(self, axes: Axes, study: Study) -> None:
        self.lines(axes, study)
        axes.set_yscale("log", nonpositive="mask")
        low, high = axes.get_ylim()
        # A learning error that falls to nothing would flatten the validation curve.
        floor = min(candidate.validation_error for candidate in study.candidates.values()) / 1000
        axes.set_ylim(max(low, floor), high)
        few_decades = high / max(low, floor) < 100
        if high / low > 5:
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if few_decades else (1,)))
        else:
            axes.set_yscale("linear")
        axes.yaxis.set_major_formatter(FuncFormatter(lambda error, _: f"{error:g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())
        axes.set_ylabel(prose.error_name(study))
        axes.set_title(self.title, loc="left", fontweight="bold")
        axes.grid(alpha=0.25, linewidth=0.5)
        axes.legend(loc="center left", bbox_to_anchor=(1.01, 0.5), frameon=False)


PLOTS = (
    Plot("plot1.png", "Plot 1. No regularisation", unregularised, prose.on_no_regularisation),
    Plot("plot2.png", "Plot 2. Early stopping", early_stopping, prose.on_early_stopping),
    Plot("plot3a.png", "Plot 3a. The search for λ", penalty_search, prose.on_the_search),
    Plot("plot3b.png", "Plot 3b. Training at the best λ", best_penalties, prose.on_the_penalties),
)
