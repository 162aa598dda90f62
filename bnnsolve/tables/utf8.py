"""Turning a text file into UTF-8, within the limits on size."""

import contextlib
import gzip
import re
import zlib
from pathlib import Path

import charset_normalizer

from bnnsolve.errors import InputError
from bnnsolve.files import is_gzipped, read_bytes
from bnnsolve.tables import limits


def read_utf8(path: Path, most_bytes: int | None = None) -> bytes:
    """Return a text file, which may be gzipped, as lines of UTF-8 that end in line feeds."""
    most_bytes = most_bytes or limits.MOST_BYTES
    limits.check_bytes(path, path.stat().st_size, most_bytes)
    if is_gzipped(path):
        # Only unpacking tells the size, and seeking keeps none of it. Reading reports any damage.
        with contextlib.suppress(OSError, EOFError, zlib.error), gzip.open(path) as packed:
            limits.check_bytes(path, packed.seek(most_bytes + 1), most_bytes)
    matches = charset_normalizer.from_bytes(
        read_bytes(path),
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        threshold=float("inf"),  # A table is no prose, and may look as messy as it likes.
        preemptive_behaviour=False,
    )
    # The library's own ranking takes some valid UTF-8 for Windows-1252.
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    data = str(match).encode().removeprefix("\ufeff".encode())
    if match is None or _is_binary(data[:4096]):
        raise InputError(
            f"{path}: not a table; give delimited text, .arff, .npz, .parquet or .xlsx"
        )
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if (nul := data.find(0)) >= 0:
        raise InputError(f"{path}, line {_line_at(data, nul)}: a NUL byte, so the file is damaged")
    start = 0
    while start + limits.MOST_ROW_BYTES < len(data):
        if not (end := data.rfind(b"\n", start, start + limits.MOST_ROW_BYTES) + 1):
            raise InputError(
                f"{path}, line {_line_at(data, start)}: longer than the limit of "
                f"{limits.MOST_ROW_BYTES / 1e6:g} MB; each example needs a line of its own"
            )
        start = end
    return data


def _is_binary(start: bytes) -> bool:
    control = re.search(rb"[\1-\10\16-\32]", start)
    return b"\0" in (start if control else start.partition(b"\n")[0])


def _line_at(data: bytes, offset: int) -> int:
    return data.count(b"\n", 0, offset) + 1
