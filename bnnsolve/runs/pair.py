"""Replacing weights and their record together, though a rename moves only one file.

While the weights are swapped, both the old and the new record wait under hidden names that hold
their weights' digest. So at every instant the visible record is right or absent, and the record of
the visible weights is to be had. A pair has one writer at a time, and any number of readers.
"""

import glob
from contextlib import ExitStack, suppress
from pathlib import Path

from bnnsolve.arrays import Signs
from bnnsolve.errors import InputError
from bnnsolve.files import drafted, remove_drafts
from bnnsolve.model import format_weights, read_weights, weights_digest
from bnnsolve.runs.record import Record, read_record, read_standing, record_bytes

DIGITS = 16  # of the digest, in a hidden record's name


def record_path(weights: Path) -> Path:
    return weights.with_suffix(".json")


def write_pair(path: Path, weights: Signs, record: Record | None) -> None:
    digest, visible = weights_digest(weights), record_path(path)
    with ExitStack() as drafts:
        # Both are complete before anything moves, so a full disk changes nothing.
        weights_draft = drafts.enter_context(drafted(path, format_weights(weights)))
        record_draft = (
            drafts.enter_context(drafted(visible, record_bytes(record))) if record else None
        )
        described = _described_by(visible)
        if not record_draft:
            if described:
                visible.replace(_hidden(path, described))
            weights_draft.replace(path)
        elif described == digest:
            weights_draft.replace(path)
            record_draft.replace(visible)
        else:
            record_draft.replace(_hidden(path, digest))
            if described:
                visible.replace(_hidden(path, described))
            else:
                visible.unlink(missing_ok=True)
            weights_draft.replace(path)
            _hidden(path, digest).replace(visible)
    with suppress(OSError):
        for hidden in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * DIGITS}.json"):
            hidden.unlink()
    for each in (path, visible):
        remove_drafts(each, older_than=None)


def read_pair(path: Path) -> tuple[Signs, Record | None]:
    """The record is None if there is none, or if it describes other weights."""
    while True:
        version = _version(path)
        weights = read_weights(path)
        record = _find_record(path, weights_digest(weights))
        # A writer may have replaced these weights, and cleared their record away, meanwhile.
        if record or not path.is_file() or _version(path) == version:
            return weights, record


def _find_record(path: Path, digest: str) -> Record | None:
    # A record is hidden, then visible, then hidden again, so it cannot slip past all these looks.
    for place in (record_path(path), _hidden(path, digest)) * 2:
        with suppress(FileNotFoundError):
            if place.is_file() and (record := read_record(place))["weights"]["sha256"] == digest:
                return record
    return None


def _described_by(record: Path) -> str | None:
    """The digest in a record. None if there is no such file, or if it is something else."""
    try:
        return str(read_standing(record)["weights"]["sha256"])
    except (InputError, FileNotFoundError):
        return None


def _hidden(path: Path, digest: str) -> Path:
    return path.with_name(f".{path.name}.{digest[:DIGITS]}.json")


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns
