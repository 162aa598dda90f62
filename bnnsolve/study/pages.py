"""A small page setter on Matplotlib, whose fonts fall back glyph by glyph."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import TextToPath

WIDTH, HEIGHT, MARGIN = 8.27, 11.69, 0.75  # A4, in inches
LEADING = 1.4 / 72  # inches for each point of the font's size


@dataclass
class Pages:
    families: list[str]
    lacking: set[str]  # shown by their code points, since an empty box says nothing
    figures: list[Figure] = field(default_factory=list)
    top: float = 0.0  # of the free space, in inches from the foot of the page

    def new_page(self) -> None:
        self.figures.append(Figure((WIDTH, HEIGHT)))
        self.top = HEIGHT - MARGIN

    def heading(self, text: str, size: float = 11.5) -> None:
        self.top -= 0.08
        self.paragraph(text, size, "bold")

    def paragraph(self, text: str, size: float = 9, weight: str = "normal") -> None:
        if self.lacking:
            text = re.sub(f"[{re.escape(''.join(self.lacking))}]+", _code_points, text)
        font = FontProperties(family=self.families, size=size, weight=weight)
        for line in _wrap(text, font):
            self.top -= size * LEADING
            self._put(MARGIN, line, font)
        self.top -= 0.1

    def table(self, rows: Sequence[Sequence[str]]) -> None:
        """The first column is set left and the others right. The first row is the header."""
        ends = [*accumulate(max(map(len, column)) + 2 for column in zip(*rows, strict=True))]
        edges = [MARGIN + (WIDTH - 2 * MARGIN) * end / ends[-1] for end in ends[1:]]
        for number, (name, *values) in enumerate(rows):
            font = FontProperties(
                family=self.families, size=8.5, weight="normal" if number else "bold"
            )
            self.top -= 0.22
            self._put(MARGIN, name, font)
            for edge, value in zip(edges, values, strict=True):
                self._put(edge, value, font, "right")
            if number in (0, len(rows) - 1):
                self.top -= 0.08
                rule = Line2D(
                    [MARGIN / WIDTH, edges[-1] / WIDTH],
                    [self.top / HEIGHT] * 2,
                    color="black",
                    lw=0.6,
                )
                self.figures[-1].add_artist(rule)
        self.top -= 0.1

    def axes(self, sharing: int) -> Axes:
        """One of `sharing` plots in the rest of the page, with room for labels and a comment."""
        height = min(3.0, (self.top - MARGIN) / sharing - 1.3)
        self.top -= height + 0.3
        box = (MARGIN + 0.65) / WIDTH, self.top / HEIGHT, 4.05 / WIDTH, height / HEIGHT
        self.top -= 0.45
        return self.figures[-1].add_axes(box)

    def pdf(self) -> bytes:
        content = io.BytesIO()
        with PdfPages(content, metadata={"Creator": "bnnsolve", "CreationDate": None}) as document:
            for figure in self.figures:
                document.savefig(figure)
        return content.getvalue()

    def _put(self, left: float, text: str, font: FontProperties, align: str = "left") -> None:
        # Users' text stays text: a $ starts no formula.
        self.figures[-1].text(
            left / WIDTH, self.top / HEIGHT, text, fontproperties=font, ha=align, parse_math=False
        )


def _code_points(run: re.Match[str]) -> str:
    return (
        "["
        + " ".join(f"U+{ord(letter):04X}" for letter in run[0][:2])
        + "…" * (len(run[0]) > 2)
        + "]"
    )


def _wrap(text: str, font: FontProperties) -> list[str]:
    measure = TextToPath()

    def fits(line: str) -> bool:
        return bool(
            measure.get_text_width_height_descent(line, font, False)[0] <= 72 * (WIDTH - 2 * MARGIN)
        )

    lines = [""]
    for word in text.split():
        if fits(joined := f"{lines[-1]} {word}".lstrip()):
            lines[-1] = joined
            continue
        lines.append("")
        for piece in [word] if fits(word) else word:
            if not fits(lines[-1] + piece):
                lines.append("")
            lines[-1] += piece
    return [line for line in lines if line]
