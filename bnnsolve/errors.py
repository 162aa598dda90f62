"""The two ways in which bnnsolve refuses to go on."""


class InputError(ValueError):
    """A file or an option is at fault. The message is one line that names the cause.

    It names an option as Python spells it, in backticks: `per_class`, `batch=100`, `header=False`.
    The command line turns these into its flags.
    """


class VerificationError(RuntimeError):
    """The search and the independent verifier disagree, so no weights may be written."""
