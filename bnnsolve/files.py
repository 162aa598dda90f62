"""Reading files, and writing them so that a crash never leaves half of one."""

import glob
import gzip
import hashlib
import json
import os
import time
import uuid
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from bnnsolve.errors import InputError

DRAFT_TAG = "[0-9a-f]" * 32
ABANDONED_AFTER = 600.0  # seconds; a younger draft may belong to a process that is still writing

Stored = TypeVar("Stored")
Content = str | bytes | Iterable[str]


def read_bytes(path: Path, most: int = -1) -> bytes:
    """Read at most so many bytes of a file, which is unpacked if it is gzipped."""
    try:
        with (gzip.open if is_gzipped(path) else open)(path, "rb") as file:
            return bytes(file.read(most))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: damaged gzip file ({error})") from None


def is_gzipped(path: Path) -> bool:
    """Say whether a file's name marks it as gzipped."""
    return path.suffix.lower() == ".gz"


def decode_json(
    path: Path, content: bytes, kind: type[Stored], what: str, newest: int
) -> tuple[Stored, Any]:
    """Check a stored file against the declaration of its format. Return it, and its plain JSON."""
    try:
        # Unlike msgspec's reader, this one keeps the bytes of a file name that is not UTF-8.
        plain = json.loads(content)
        json.dumps(plain, allow_nan=False, ensure_ascii=False).encode(errors="surrogateescape")
        version = plain.get("format") if isinstance(plain, dict) else None
        if type(version) is not int:
            raise InputError(f"{path}: not a bnnsolve {what}")
        if version > newest:
            raise InputError(f"{path}: {what} format {version} needs a newer bnnsolve")
        return msgspec.convert(plain, kind), plain
    except InputError:
        raise
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"{path}: the {what} is damaged: {error}".replace("`", "")) from None


def checksum(path: Path) -> str:
    """Return a file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def refuse_to_overwrite(output: Path, *inputs: Path) -> None:
    """Refuse an output that is one of the command's own inputs."""
    for path in inputs:
        if output.exists() and path.exists() and output.samefile(path):
            raise InputError(f"the output would overwrite {path}; choose another `output`")


def write_atomically(path: Path, content: Content) -> None:
    """Write a file so that a failure or a kill leaves the old one as it was."""
    with written_together({path: content}):
        pass


@contextmanager
def written_together(files: Mapping[Path, Content]) -> Iterator[None]:
    """Replace the files once all are on the disk and the block has run, or else replace none."""
    with ExitStack() as stack:
        drafts = {path: stack.enter_context(drafted(path, files[path])) for path in files}
        yield
        for path, draft in drafts.items():
            draft.replace(path)
            remove_drafts(path)


def json_bytes(content: Any) -> bytes:
    """Return plain values or a Struct as indented JSON."""
    text = (
        json.dumps(msgspec.to_builtins(content), indent=1, ensure_ascii=False, allow_nan=False)
        + "\n"
    )
    # A file name that is not UTF-8 holds lone surrogates, and these are JSON's escapes for them.
    return text.encode(errors="backslashreplace")


@contextmanager
def drafted(path: Path, content: Content) -> Iterator[Path]:
    """Yield a hidden file beside `path`, complete and on the disk, for the caller to rename."""
    if path.exists() and not path.is_file():
        # Renaming would put a file in the place of a device, such as /dev/null.
        raise InputError(f"{path}: cannot be written, since it is not an ordinary file")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with draft.open("wb") as file:
            for piece in [content] if isinstance(content, str | bytes) else content:
                file.write(piece.encode() if isinstance(piece, str) else piece)
            file.flush()
            os.fsync(file.fileno())
        yield draft
    except OSError as error:
        if error.filename is None or Path(error.filename).name.startswith("."):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def remove_drafts(path: Path, older_than: float | None = ABANDONED_AFTER) -> None:
    """Remove the drafts that killed processes left beside `path`.

    A file's only writer gives None for `older_than`, since no draft can then be another's.
    """
    with suppress(OSError):
        for draft in path.parent.glob(f".{glob.escape(path.name)}.{DRAFT_TAG}"):
            if older_than is None or time.time() - draft.stat().st_mtime > older_than:
                draft.unlink()
