"""Keep users' text on a picture visible, short enough, and distinct from other text."""

from dataclasses import dataclass
from unicodedata import east_asian_width

from bnnsolve.report.style import BASE_FONT, fonts_for


@dataclass(frozen=True)
class Lettering:
    """A lettering is the installed fonts that cover some text."""

    families: list[str]
    lacking: set[str]  # in every installed font

    @staticmethod
    def of(text: str) -> "Lettering":
        """Choose fonts for all the text that is to come."""
        families, lacking = fonts_for("".join(filter(str.isprintable, text)))
        return Lettering([*dict.fromkeys([BASE_FONT, *families])], lacking)

    def escaped(self, text: str) -> str:
        """Put escapes such as \\u732b for the characters that cannot be drawn."""
        return "".join(
            letter if letter.isprintable() and letter not in self.lacking else ascii(letter)[1:-1]
            for letter in text
        )

    def fit(self, text: str, width: int) -> str:
        """Escape a text, and cut it to a width from the middle, since names differ at the ends."""
        pieces = [*map(self.escaped, text)]
        if sum(map(_width, pieces)) <= width:
            return "".join(pieces)
        head, tail = _leading(pieces, width // 2), _leading(pieces[::-1], (width - 1) // 2)
        return "".join([*head, "…", *tail[::-1]])

    def labels(self, names: list[str], width: int) -> list[str]:
        """Fit the names of classes. If any would look alike, all get their numbers as well."""
        fitted = [self.fit(name, width) for name in names]
        if len(set(fitted)) == len(fitted):
            return fitted
        return [f"{number}: {label}" for number, label in enumerate(fitted)]


def _leading(pieces: list[str], width: int) -> list[str]:
    taken = []
    for piece in pieces:
        width -= _width(piece)
        if width < 0:
            break
        taken.append(piece)
    return taken


def _width(piece: str) -> int:
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in piece)
