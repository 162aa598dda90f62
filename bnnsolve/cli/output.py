"""Lines for people to read."""

import re
import shlex
import sys
from contextlib import suppress

from bnnsolve.printing import printable

# Quoted text is the user's, so it is matched only to be passed over.
_OPTION = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|`([a-z_]+)(?:=([^`]+))?`""")


def with_flags(message: str) -> str:
    """Spell the options that a message names, such as `per_class=3`, as command-line flags."""

    def flag(found: re.Match[str]) -> str:
        if not found[1]:
            return found[0]
        name, value = found[1].replace("_", "-"), found[2]
        if typed := re.fullmatch(r"\{(.*): '([\w-]+)'\}", value or ""):
            return f"--type {shlex.quote(f'{typed[1][1:-1]}={typed[2]}')}"
        if value == "False":
            return f"--no-{name}"
        return f"--{name}" if value in (None, "True") else f"--{name} {value}"

    return _OPTION.sub(flag, message)


def tell(text: str) -> None:
    """Write a line to standard error. A search goes on although nobody reads it any more."""
    with suppress(OSError):
        print(printable(text), file=sys.stderr, flush=True)


def note(*notes: str) -> None:
    """Tell the user something that is no result."""
    for text in notes:
        tell(f"note: {with_flags(text)}")


def say(*lines: str, aside: bool = False) -> None:
    """Print results so that no text can steer the terminal. An aside makes way for JSON."""
    text = "".join(f"{printable(line)}\n" for line in lines)
    print(text, end="", file=sys.stderr if aside else sys.stdout, flush=True)


def say_about(*lines: str, aside: bool = False) -> None:
    """Print results that may name options."""
    say(*map(with_flags, lines), aside=aside)
