"""Every picture shares these colours and fonts, and this file format."""

import io

from matplotlib import font_manager, ft2font
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties

BLUE, ORANGE, INK, GREY = "#0072B2", "#D55E00", "#222222", "#666666"
BASE_FONT = "DejaVu Sans"
DOTS_PER_INCH = 130


def fonts_for(text: str) -> tuple[list[str], set[str]]:
    """Return installed font families that cover the text, and the characters that none has."""
    families, lacking = [], {letter for letter in text if not letter.isspace()}
    installed = sorted(
        font_manager.fontManager.ttflist, key=lambda f: (f.name != BASE_FONT, f.name)
    )
    regular = (font for font in installed if font.weight == 400 and font.style == "normal")
    for name in dict.fromkeys(font.name for font in regular if "Last Resort" not in font.name):
        if not lacking:
            break
        font = ft2font.FT2Font(font_manager.findfont(FontProperties(family=[name])))
        if covered := {letter for letter in lacking if font.get_char_index(ord(letter))}:
            families.append(name)
            lacking -= covered
    return families, lacking


def png_of(figure: Figure) -> bytes:
    """Return a figure as a PNG file."""
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=DOTS_PER_INCH)
    return image.getvalue()
