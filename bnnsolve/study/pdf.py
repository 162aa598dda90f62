"""Lay out the study's report as a PDF file."""

from fpdf import FPDF, FontFace
from matplotlib.font_manager import FontProperties, findfont

from bnnsolve.report.lettering import Lettering
from bnnsolve.report.style import BASE_FONT
from bnnsolve.study import prose
from bnnsolve.study.conduct import Study
from bnnsolve.study.plots import PLOTS

MARGIN = 19  # in millimetres
LEADING = 0.5  # millimetres for each point of the font's size
PLOTS_ON_A_PAGE = 2


class Document(FPDF):
    """A document has fonts for the users' text that it is to show."""

    def __init__(self, users_text: str) -> None:
        super().__init__()
        self.lettering = Lettering.of(users_text)
        self.set_creator("bnnsolve")
        self.set_margin(MARGIN)
        self.alias_nb_pages("")  # Otherwise a label "{nb}" would turn into the number of pages.
        self.add_font(BASE_FONT, "B", findfont(FontProperties(family=[BASE_FONT], weight="bold")))
        for family in self.lettering.families:
            self.add_font(family, "", findfont(FontProperties(family=[family])))
        self.set_fallback_fonts(self.lettering.families[1:], exact_match=False)

    def heading(self, text: str, size: float = 11.5) -> None:
        """Add a heading."""
        self.paragraph(text, size, "B")

    def paragraph(self, text: str, size: float = 9, style: str = "") -> None:
        """Add a paragraph of plain text."""
        self.set_font(BASE_FONT, style, size)
        self.multi_cell(0, LEADING * size, self.lettering.escaped(text), align="L")
        self.ln(2.5)

    def figures(self, rows: list[list[str]]) -> None:
        """Add a table with names on the left and figures on the right, under a header."""
        self.set_font(BASE_FONT, "", 8.5)
        with self.table(
            rows,
            col_widths=[max(map(len, column)) + 2 for column in zip(*rows, strict=True)],
            text_align=["LEFT", *["RIGHT"] * (len(rows[0]) - 1)],
            borders_layout="SINGLE_TOP_LINE",
            headings_style=FontFace(emphasis="BOLD"),
        ):
            pass
        self.ln(2.5)


def report_pdf(study: Study, pictures: list[bytes]) -> bytes:
    """Return the report, given a PNG picture of each plot."""
    title = f"Backpropagation and regularisation on {prose.shorten(study.data.source.name)}"
    about_the_data = prose.on_the_data(study)
    document = Document(title + about_the_data)
    document.add_page()
    document.heading(title, 14)
    document.heading("The data set")
    document.paragraph(about_the_data)
    document.heading("The network")
    document.paragraph(prose.on_the_network(study))
    for number, (plot, picture) in enumerate(zip(PLOTS, pictures, strict=True)):
        if number == PLOTS_ON_A_PAGE:
            document.add_page()
        document.image(picture, w=document.epw, alt_text=plot.title)
        document.paragraph(f"{plot.title.partition('.')[0]}. {plot.comment(study)}")
    document.add_page()
    document.heading("Results")
    document.figures(prose.results_table(study))
    document.paragraph(prose.on_the_table(study), 8)
    document.heading("Conclusion")
    for paragraph in prose.conclusion(study):
        document.paragraph(paragraph)
    return bytes(document.output())
