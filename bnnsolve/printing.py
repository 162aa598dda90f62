"""Users' labels and names on their way out, where they must stay text."""

import re

# Control characters but the tab, line separators, overrides of the writing direction, surrogates.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Wherever a spreadsheet may start a cell. After a sign, only a call or a link can do harm.
_FORMULA = re.compile(r'(^|[,;\t])(?=[ "]*(=.*\w|[-+@].*(\w\(|[|!])))')


def printable(text: str) -> str:
    """Put escapes such as \\x1b for whatever would steer a terminal or break the line."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def as_cell(label: str) -> str:
    """Return one line that a spreadsheet will not run: an apostrophe marks a formula as text."""
    return _FORMULA.sub(r"\1'", printable(label))
