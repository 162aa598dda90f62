"""What `certify` and `explain` return and write as JSON."""

from collections import Counter
from pathlib import Path
from typing import Any, Literal

import msgspec

Stage = Literal["bounds", "search", "cpsat", "maxsat"]


class Change(msgspec.Struct, frozen=True, omit_defaults=True, rename={"old": "from", "new": "to"}):
    """A change gives one part of a row another value."""

    column: str
    old: str
    new: str
    text: str
    position: int | None = None  # of a letter, a pixel or a group of pixels, from 0


class Witness(msgspec.Struct, frozen=True, rename={"predicted": "class"}):
    """A witness is a changed row, to which the verifier has given another class."""

    predicted: str
    changes: list[Change]
    cells: list[str]  # the whole row without its label, or an image's pixels row by row


class Certificate(msgspec.Struct, frozen=True, rename={"predicted": "class"}):
    """A certificate says how many changes it takes to alter one row's class."""

    row: int  # from 1
    predicted: str
    correct: bool | None  # None if the rows have no labels
    flips: int | None  # None if it is unproved, or if no number that was asked about suffices
    proved: bool
    robust: bool | None  # whether the class survives all that was asked about; None if unknown
    lower: int | None  # fewer changes cannot alter the class; None if no number can
    upper: int | None  # the witness has this many
    settled_by: Stage | None
    witness: Witness | None

    def survives(self, flips: int) -> bool:
        """Say whether the class is proved to survive that many changes."""
        return self.lower is None or self.lower > flips


class Level(msgspec.Struct, frozen=True):
    """A level is one line of the distribution. Shares are percentages of the rows that are done."""

    flips: int
    rows: int  # whose fewest changes are proved to be exactly this many
    certified: float  # the share whose class is proved to survive this many
    certified_accuracy: float | None  # the share that is also correct


class Certificates(msgspec.Struct, frozen=True, kw_only=True):
    """These are the certificates of a table's rows in the file's order, with their summary."""

    format: Literal[1] = 1
    flips: int | None  # the number that was asked about
    certified_accuracy: float | None  # at that number
    solver: str
    rows_asked: int
    interrupted: bool
    unproved: int
    settled_by: dict[Stage, int]
    seconds: float
    distribution: list[Level]
    columns: list[str]  # of a witness's cells
    rows: list[Certificate]

    @staticmethod
    def of(
        rows: list[Certificate], flips: int | None, rows_asked: int, **more: Any
    ) -> "Certificates":
        """Sum up the certificates."""
        exact = Counter(each.upper for each in rows if each.lower == each.upper)
        farthest = max((each.lower or 0 for each in rows), default=0)
        last = farthest if flips is None else min(flips, farthest)

        def level(count: int) -> Level:
            safe = [each for each in rows if each.survives(count)]
            right = round(100 * sum(bool(each.correct) for each in safe) / len(rows), 2)
            share = round(100 * len(safe) / len(rows), 2)
            return Level(count, exact[count], share, None if rows[0].correct is None else right)

        levels = [level(count) for count in range(last + 1)] if rows else []
        asked = levels and flips is not None
        return Certificates(
            flips=flips,
            certified_accuracy=levels[-1].certified_accuracy if asked else None,
            rows_asked=rows_asked,
            interrupted=len(rows) < rows_asked,
            unproved=sum(not each.proved for each in rows),
            settled_by=dict(Counter(each.settled_by for each in rows if each.settled_by)),
            distribution=levels,
            rows=rows,
            **more,
        )


def read_certificates(path: Path) -> Certificates | None:
    """Read what `certify` wrote, or return None if the path holds anything else."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=Certificates) if path.is_file() else None
    except msgspec.DecodeError:
        return None


class Requirement(msgspec.Struct, frozen=True, omit_defaults=True):
    """A requirement is one condition of an explanation, in words and as data."""

    column: str
    text: str
    position: int | None = None  # of a letter, a pixel or a group of pixels, from 0
    above: float | None = None
    at_most: float | None = None
    values: list[str] | None = None  # the only ones allowed; a number may be allowed none
    missing: bool = False  # whether the cell may also be missing
    other: bool = False  # whether it may also be a value that has no input of its own


class Explanation(msgspec.Struct, frozen=True, rename={"predicted": "class"}):
    """An explanation says why a row has its class, and what would give it another."""

    row: int  # from 1
    predicted: str
    conditions: list[Requirement]  # which together are proved to guarantee the class
    minimal: bool  # whether it is also proved that none of them can go
    settled_by: Stage
    nearest: Certificate
    seconds: float


class Rule(msgspec.Struct, frozen=True, rename={"predicted": "class"}):
    """A rule gives its class some votes if at least `at_least` of its conditions hold."""

    predicted: str
    votes: int
    at_least: int
    conditions: list[str]


class Importance(msgspec.Struct, frozen=True, omit_defaults=True):
    """An importance is the percentage of rows whose class changes when a column is shuffled."""

    column: str
    name: str
    changed: float
    position: int | None = None


class Overview(msgspec.Struct, frozen=True):
    """An overview explains a network as a whole."""

    rules: list[Rule] | None  # None for a binary network
    columns: list[Importance] | None  # the most important first; None without rows
