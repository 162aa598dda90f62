"""Draw a run as one picture: the search's progress, the vote margins and the confusion matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from bnnsolve.errors import InputError
from bnnsolve.export.size import size_in_bytes
from bnnsolve.files import refuse_to_overwrite, write_atomically
from bnnsolve.report import panels
from bnnsolve.report.lettering import Lettering
from bnnsolve.report.style import GREY, png_of
from bnnsolve.report.votes import Votes, count_votes
from bnnsolve.runs.store import StoredModel
from bnnsolve.tables.sources import Source

WIDTH, LINE, PROGRESS_HEIGHT, VOTES_HEIGHT = 11.5, 0.23, 3.7, 4.6  # in inches
LINE_WIDTH, HEADING_WIDTH = 140, 90  # in letters
UNFINISHED = "still running, or killed: this is its last checkpoint"
OLD_SAMPLE = "trained on the sample that 0.2.0 embedded, so not for submission"
STYLE = {
    "text.parse_math": False,  # A $ in users' text starts no formula.
    "font.size": 9,
    "figure.constrained_layout.w_pad": 0.12,
    "figure.constrained_layout.h_pad": 0.07,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.alpha": 0.35,
    "grid.linewidth": 0.5,
    "legend.edgecolor": "none",
    "lines.markersize": 4.5,
}


@dataclass(frozen=True)
class Picture:
    """A picture shows a stored model's search, and its votes on some rows."""

    stored: StoredModel
    source: Source | None  # None if the record's data is not to be had
    votes: list[Votes]
    notes: list[str]

    @staticmethod
    def of(stored: StoredModel, data: str | None = None, header: bool | None = None) -> "Picture":
        """Gather whatever can be shown of a run, which may lack either its record or its data."""
        notes = stored.notes
        try:
            source = stored.training_source() if data is None else Source.open(data)
        except InputError as error:
            if data is not None or not _has_history(stored):
                raise
            return Picture(stored, None, [], [f"no margins or matrix, since {error}"])
        if not _has_history(stored):
            notes.append("no progress is shown, since these weights have no record of a search")
        votes, table = count_votes(stored, source, header)
        return Picture(stored, source, votes, [*notes, *stored.model.encoder.notes(table)])

    def write(self, output: Path) -> None:
        """Write the picture as a PNG file."""
        inputs = self.stored.files
        inputs += [self.source.path] if self.source else []
        inputs += [Path(self.stored.record.data.source)] if self.stored.record else []
        write_picture(output, self.png, *inputs)

    def png(self) -> bytes:
        """Return the picture as a PNG file."""
        record = self.stored.record
        texts = [str(self.stored.path), *self._captions(), *map(self._heading, self.votes)]
        texts += [name for votes in self.votes for name in votes.classes]
        texts += [entry.stage for entry in record.search.history] if record else []
        lettering = Lettering.of("".join(texts))
        with matplotlib.style.context(["default", STYLE, {"font.family": lettering.families}]):
            return png_of(self._draw(lettering))

    def _draw(self, lettering: Lettering) -> Figure:
        record, captions = self.stored.record, self._captions()
        heights = [LINE * (2.2 + len(captions))]
        heights += [PROGRESS_HEIGHT] * _has_history(self.stored)
        heights += [VOTES_HEIGHT + _room_for_labels(votes, lettering) for votes in self.votes]
        figure = Figure((WIDTH, sum(heights)), layout="constrained")
        grid = figure.add_gridspec(len(heights), 1, height_ratios=heights)
        bands = (figure.add_subfigure(grid[row]) for row in range(len(heights)))

        top, line = next(bands), LINE / heights[0]
        title = lettering.fit(str(self.stored.path), HEADING_WIDTH - 10)
        top.text(0.01, 1 - 1.5 * line, title, size=14, weight="bold")
        for number, caption in enumerate(captions):
            text = lettering.fit(caption, LINE_WIDTH)
            top.text(0.01, 1 - (2.6 + number) * line, text, color=GREY)
        if record and _has_history(self.stored):
            left, right = _two_panels(next(bands), "The search")
            panels.draw_objective(left, record, lettering)
            panels.draw_accuracy(right, record, lettering)
        for votes, band in zip(self.votes, bands, strict=True):
            left, right = _two_panels(band, lettering.fit(self._heading(votes), HEADING_WIDTH + 15))
            panels.draw_margins(left, votes)
            panels.draw_matrix(right, votes, lettering)
        return figure

    def _captions(self) -> list[str]:
        network, record = self.stored.model.network, self.stored.record
        shape = network.architecture
        facts = [
            f"{shape.perceptrons} {shape.kind} perceptrons of {shape.inputs} inputs",
            *[f"{np.count_nonzero(network.weights):,} non-zero weights"] * (shape.kind == "sparse"),
            f"{shape.classes} classes",
            f"{size_in_bytes(self.stored.model):,} bytes",
        ]
        if not record:
            return ["  ·  ".join(facts), *self.notes]
        facts.append(f"robust accuracy {record.training.robust_accuracy:.2f}%")
        status = {"running": [UNFINISHED], "finished": []}.get(record.status, [record.status])
        sample = [OLD_SAMPLE] * self.stored.from_sample
        return [
            record.command or "trained in Python",
            "  ·  ".join(facts),
            *status,
            *sample,
            *self.notes,
        ]

    def _heading(self, votes: Votes) -> str:
        assert self.source
        accuracy = votes.accuracy
        return (
            f"{self.source.name}: {accuracy.percent:.2f}% correct of {accuracy.rows:,} {votes.rows}"
        )


def write_picture(output: Path, draw: Callable[[], bytes], *inputs: Path) -> None:
    """Draw a picture and write it, but never over one of the files that it is drawn from."""
    refuse_to_overwrite(output, *inputs)
    # This also keeps a slip from overwriting some other run, or best.txt.
    if output.suffix.lower() != ".png":
        raise InputError(f"{output}: the picture is a PNG file, so its name must end in .png")
    write_atomically(output, draw())


def _has_history(stored: StoredModel) -> bool:
    return bool(stored.record and stored.record.search.history)


def _room_for_labels(votes: Votes, lettering: Lettering) -> float:
    """Return the inches that slanted labels take under the matrix."""
    return 0.04 * max(map(len, lettering.labels(votes.classes, panels.LABEL_WIDTH)))


def _two_panels(band: SubFigure, heading: str) -> tuple[Axes, Axes]:
    band.suptitle(heading, x=0.01, ha="left", size=11.5, weight="bold")
    left, right = band.subplots(1, 2)
    return left, right
