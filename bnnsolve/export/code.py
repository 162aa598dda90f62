"""A model as source code: a contest submission, or a C header that runs it."""

from pathlib import Path

from bnnsolve.errors import InputError
from bnnsolve.export.c_header import c_header
from bnnsolve.export.submission import LANGUAGES, submission
from bnnsolve.runs.store import SAMPLE_WARNING, StoredModel

HEADER = "c-header"
FORMATS = (*LANGUAGES, HEADER)
ENDINGS = {
    ".py": "python",
    ".c": "c",
    ".java": "java",
    ".h": HEADER,
    ".hpp": HEADER,
} | dict.fromkeys((".cpp", ".cc", ".cxx"), "cpp")


def choose_format(format: str | None, output: Path | None) -> str:
    """Return the format that was asked for, or else the one that the file's ending stands for."""
    if format not in (None, *FORMATS):
        raise InputError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    implied = ENDINGS.get(output.suffix.lower()) if output else None
    if implied == HEADER and format in LANGUAGES:
        raise InputError(f"{output} is named like a header, but `format={format}` is a submission")
    return format or implied or "python"


def source_code(
    stored: StoredModel, format: str | None = None, output: Path | None = None, prefix: str = "bnn"
) -> str:
    """Return the code for `output`. A submission that the judge could not use is refused."""
    format, model = choose_format(format, output), stored.model
    if format == HEADER:
        return c_header(model, prefix)
    if stored.from_sample:
        raise InputError(SAMPLE_WARNING)
    if not model.suits_the_judge:
        shape = model.network.architecture
        fault = f"this is a {shape.kind} network of {shape.perceptrons} lines of {shape.inputs}"
        if shape.suits_the_judge:
            fault = "this model reads other inputs or answers another question"
        raise InputError(
            f"the judge takes 30 or 150 lines of 51 weights for the contest's bits, but {fault}; "
            f"to run it in a program of your own, use `format={HEADER}`"
        )
    return submission(model.network.weights, format, output.stem if output else "Main")
