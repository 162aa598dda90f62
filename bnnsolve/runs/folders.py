"""The folders that commands write to: made before the work begins, and not left empty."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import count, takewhile
from pathlib import Path

from bnnsolve.errors import InputError


@contextmanager
def output_folder(out: Path, run_of: str | None = None) -> Iterator[Path]:
    """Yield `out`, or a new folder in it for a run of the given command, known to be writable."""
    made: list[Path] = []  # the innermost first
    try:
        try:
            made += takewhile(lambda folder: not folder.exists(), (out, *out.parents))
            out.mkdir(parents=True, exist_ok=True)
            folder = out
            if run_of:
                folder = _new_run_folder(out, run_of)
                made.insert(0, folder)
            with tempfile.TemporaryFile(dir=folder) as probe:
                probe.write(b"\n")
        except OSError as error:
            cause = "not a folder" if isinstance(error, FileExistsError) else error.strerror
            raise InputError(f"cannot write to {out}: {cause}; choose another `out`") from None
        yield folder
    finally:
        for path in made:
            with suppress(OSError):  # it is not empty
                path.rmdir()


def _new_run_folder(out: Path, command: str) -> Path:
    stem = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{command}"
    for attempt in count(1):
        folder = out / (stem if attempt == 1 else f"{stem}-{attempt}")
        with suppress(FileExistsError):
            folder.mkdir(parents=True)  # a run that failed may have just removed `out`
            break
    return folder
