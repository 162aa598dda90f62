"""Replacing a weights file and its record together, though a rename moves only one file.

While the weights are swapped, both the old and the new record wait under hidden names that hold
their weights' checksum. So at every instant the visible record is right or absent, and the record
of the visible weights is to be had. There is one writer at a time, and any number of readers.
"""

import glob
from contextlib import suppress
from pathlib import Path

from bnnsolve.errors import InputError
from bnnsolve.files import drafted, remove_drafts
from bnnsolve.runs.record import read_standing
from bnnsolve.runs.weights import digest

DIGITS = 16  # of the checksum, in a hidden record's name


def record_path(weights: Path) -> Path:
    """Return where the record of a weights file lies."""
    return weights.with_suffix(".json")


def hidden_path(weights: Path, checksum: str) -> Path:
    """Return where the record of the weights with that checksum waits during a replacement."""
    return weights.with_name(f".{weights.name}.{checksum[:DIGITS]}.json")


def replace_both(path: Path, weights: str, record: bytes) -> None:
    """Write the weights to `path`, and their record beside them."""
    visible, waiting = record_path(path), hidden_path(path, digest(weights))
    # Both are complete before anything moves, so a full disk changes nothing.
    with drafted(path, weights) as weights_draft, drafted(visible, record) as record_draft:
        try:
            earlier = hidden_path(path, read_standing(visible).weights.sha256)
        except (InputError, FileNotFoundError):
            earlier = None
        record_draft.replace(waiting)
        if earlier is None:
            visible.unlink(missing_ok=True)
        elif earlier != waiting:
            visible.replace(earlier)
        weights_draft.replace(path)
        waiting.replace(visible)
    with suppress(OSError):
        for hidden in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * DIGITS}.json"):
            hidden.unlink()
    for each in (path, visible):
        remove_drafts(each, older_than=None)
