"""The two ways in which bnnsolve refuses to go on."""


class InputError(ValueError):
    """A file or an option is at fault. The message is one line that names the cause."""


class VerificationError(RuntimeError):
    """The search and the independent verifier disagree, so no weights may be written."""
