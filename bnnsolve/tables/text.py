"""Reading a text file in pieces, so that limits and Ctrl-C take effect on the way."""

import gzip
from collections import deque
from pathlib import Path

from bnnsolve.errors import InputError
from bnnsolve.files import is_gzipped, open_text
from bnnsolve.tables import limits

PIECE = 2**18  # characters; the arrays made from one piece stay in the processor's cache


def read_pieces(path: Path, most_bytes: int | None = None) -> deque[bytes]:
    """Whole lines of UTF-8, each ending in a line feed."""
    most_bytes = most_bytes or limits.MOST_BYTES
    pieces: deque[bytes] = deque()
    size = lines = 0
    with open_text(path) as file:
        limits.check_bytes(path, path.stat().st_size, most_bytes)
        if is_gzipped(path):
            # Only unpacking tells the size, and seeking keeps none of it.
            with gzip.open(path) as packed:
                limits.check_bytes(path, packed.seek(most_bytes + 1), most_bytes)
        while text := file.read(PIECE):
            end = file.readline(limits.MOST_ROW_BYTES)
            piece = (text + end).removesuffix("\n").encode() + b"\n"
            if (nul := piece.find(0)) >= 0:
                line = lines + piece.count(b"\n", 0, nul) + 1
                raise InputError(
                    f"{path}, line {line}: a NUL byte, so the file is damaged or is not UTF-8 text"
                )
            size, lines = size + len(piece), lines + piece.count(b"\n")
            if len(end) == limits.MOST_ROW_BYTES:
                raise InputError(
                    f"{path}, line {lines}: longer than the limit of {len(end) / 1e6:g} MB; "
                    "each example needs a line of its own"
                )
            limits.check_bytes(path, size, most_bytes)
            limits.check_table(path, lines - 1)  # one line may be a header
            pieces.append(piece)
    return pieces
