"""What each input of a network tests, in the user's own columns and units.

An input is +1 where its condition holds, and -1 elsewhere.
"""

import msgspec


class Condition(msgspec.Struct, frozen=True):
    """A condition tests one column, or one position in it, such as a letter or a pixel."""

    column: str | None

    @property
    def position(self) -> int | None:
        """The position that is tested, or None for the cell as a whole."""
        return None

    def words(self, holds: bool = True) -> str:
        """Say that the condition holds, or that it does not."""
        return f"{self.column} {'is' if holds else 'is not'} {self.predicate}"

    @property
    def predicate(self) -> str:
        """The words that follow "is"."""
        raise NotImplementedError


class Constant(Condition, frozen=True):
    """A constant always holds, so its weight acts as a bias."""

    column: None = None

    def words(self, holds: bool = True) -> str:
        """Say "always" or "never"."""
        return "always" if holds else "never"


class IsSet(Condition, frozen=True):
    """A bit is set if it is above 0."""

    @property
    def predicate(self) -> str:
        """The words that follow "is"."""
        return "1"


class Above(Condition, frozen=True):
    """A number, an amount, a date or a time is strictly above a cut point."""

    cut: float
    shown: str  # The cut point as the user would write it.
    if_missing: bool  # Whether the condition holds for a missing value.

    def words(self, holds: bool = True) -> str:
        """Say which side of the cut point the value is on."""
        return f"{self.column} is {'above' if holds else 'at most'} {self.shown}"


class Missing(Condition, frozen=True):
    """A cell holds no value."""

    @property
    def predicate(self) -> str:
        """The words that follow "is"."""
        return "missing"


class Equals(Condition, frozen=True):
    """A cell holds one value of a category."""

    value: str  # As it stands in the feature's `values`.
    shown: str  # As the training file spells it.

    @property
    def predicate(self) -> str:
        """The words that follow "is"."""
        return self.shown


class Other(Condition, frozen=True):
    """A cell meets none of the other conditions of its category."""

    @property
    def predicate(self) -> str:
        """The words that follow "is"."""
        return "a rare or unseen value"


class Letter(Condition, frozen=True):
    """A sequence has a letter at a position. None stands for any letter that has no input."""

    at: int
    letter: str | None

    @property
    def position(self) -> int:
        """The position that is tested, from 0."""
        return self.at

    def words(self, holds: bool = True) -> str:
        """Name the letter and its position, from 1."""
        letter = self.letter.upper() if self.letter else "a rare letter"
        return f"letter {self.at + 1} of {self.column} {'is' if holds else 'is not'} {letter}"
