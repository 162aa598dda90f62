"""Images as one column of a table, IDX files, and the contest's rows, which are made of images."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Flags, Ints, to_signs
from bnnsolve.errors import InputError
from bnnsolve.files import read_bytes
from bnnsolve.tables import limits
from bnnsolve.tables.table import Column, Table

CONTEST_FILE = Path(__file__).with_name("contest.npz")
CONTEST_SHAPE = (28, 28)
CONTEST_THRESHOLD = 50
# These are the SHA-256 of the first and the last of MNIST's test images. One of them is also in a
# leading or trailing part of that set, and in all of MNIST however it is shuffled.
JUDGES_IMAGES = {
    "8f6a418c9a639f9e14e96feca47a97df2a35a0a68ae2875431c5c80e05536941",
    "bdf9356b0cf6b1ae761aa7bac43b70e5aee88808980afb4d1a0f13604d9fdee6",
}

IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
PIXELS_AT_ONCE = 2**20

Bytes = NDArray[np.uint8]
Groups = Sequence[Sequence[int]]  # of pixels, which are numbered row by row from 0


@dataclass(frozen=True)
class Images(Column):
    """A column whose cells are images. `codes` picks each row's image from `pixels`."""

    pixels: NDArray[Any] = field(kw_only=True)  # image x height x width

    def __reduce__(self) -> tuple[Any, ...]:
        return _images, (self.name, self.by_row())

    def by_row(self) -> NDArray[Any]:
        """Return the image of each row."""
        return self.pixels[self.codes]

    def spelling(self, code: int) -> str:
        """Describe an image, for messages."""
        return "{} x {} pixels".format(*self.pixels.shape[1:])


def _images(name: str, pixels: NDArray[Any]) -> Images:
    # An image stands for a number that is made of its digest, so that fingerprints cover it.
    digests = b"".join(hashlib.sha256(image).digest()[:4] for image in pixels)
    numbers = np.frombuffer(digests, "<u4").astype(np.float64)
    return Images(name, np.arange(len(pixels), dtype=np.uint32), numbers, pixels=pixels)


def image_table(source: str, pixels: NDArray[Any], labels: Column | None = None) -> Table:
    """Return a table of the images in a three-dimensional array, and then their labels."""
    if pixels.dtype.kind not in "biuf" or not pixels.size:
        raise InputError(f"{source}: images must be numbers, in an array of rows x height x width")
    limits.check_table(source, len(pixels), pixels[0].size)
    if pixels.dtype.kind == "f" and not (finite := np.isfinite(pixels).all(axis=(1, 2))).all():
        raise InputError(f"{source}, row {finite.argmin() + 1}: a pixel is not a finite number")
    if labels is not None and len(labels.codes) != len(pixels):
        raise InputError(f"{source}: {len(pixels)} images but {len(labels.codes)} labels")
    plain = np.uint8 if pixels.dtype.kind == "b" else pixels.dtype.newbyteorder("=")
    images = _images("image", np.ascontiguousarray(pixels, plain))
    columns = [images] if labels is None else [images, replace(labels, name="label")]
    return Table.of(source, columns, named=False)


def image_column(table: Table) -> Images | None:
    """Return the table's column of images, if it has one."""
    return first if isinstance(first := table.columns[0], Images) else None


def flattened(table: Table) -> Table:
    """Return a table of images with a column for each pixel, as versions up to 0.2.0 read it."""
    column = image_column(table)
    assert column is not None
    pixels = column.by_row().reshape(len(table), -1)
    return _instead_of_images(table, [Column.of(str(i), line) for i, line in enumerate(pixels.T)])


def _instead_of_images(table: Table, columns: list[Column]) -> Table:
    labels = [replace(label, name=str(len(columns))) for label in table.columns[1:]]
    return replace(table, columns=(*columns, *labels), named=False)


def is_idx(path: Path) -> bool:
    """Say whether a file begins as an IDX file does, which no text can."""
    start = read_bytes(path, 4)
    return len(start) == 4 and start[:2] == b"\0\0" and start[2] in IDX_TYPES and start[3] > 0


def read_idx(path: Path) -> Table:
    """Read a file of images, with the labels that lie beside it under their usual name."""
    pixels = _idx_array(path)
    if pixels.ndim != 3:
        raise InputError(
            f"{path}: an IDX array with {pixels.ndim} dimension(s), but images have 3; give the "
            "file of images, and the labels are found beside it"
        )
    stem = path.name.removesuffix(".gz")
    name = stem.replace("images", "labels").replace("idx3", "idx1")
    beside = [path.with_name(name + ending) for ending in ("", ".gz") if name != stem]
    if (found := next(filter(Path.is_file, beside), None)) is None:
        return image_table(str(path), pixels)
    labels = _idx_array(found)
    if labels.shape != pixels.shape[:1]:
        raise InputError(f"{found}: {labels.size} labels, but {path} has {len(pixels)} images")
    return image_table(str(path), pixels, Column.of("label", labels.astype(np.float64)))


def _idx_array(path: Path) -> NDArray[Any]:
    if not is_idx(path):
        raise InputError(f"{path}: not an IDX file")
    head = read_bytes(path, 4 + 4 * 255)
    kind, start = np.dtype(IDX_TYPES[head[2]]), 4 + 4 * head[3]
    shape = [int.from_bytes(head[at : at + 4]) for at in range(4, start, 4)]
    size = start + math.prod(shape) * kind.itemsize
    limits.check_bytes(path, min(size, 2**63))
    content = read_bytes(path, size + 1)
    if len(content) != size or len(shape) > 4 or 0 in shape:
        promised = " x ".join(map(str, shape[:4]))
        raise InputError(f"{path}: damaged or empty; it does not hold its {promised} values")
    return np.frombuffer(content, kind, offset=start).reshape(shape)


def group_bits(pixels: NDArray[Any], groups: Groups, threshold: float) -> Flags:
    """Say, for each image and group, whether more than half of its pixels exceed `threshold`."""
    flat = pixels.reshape(len(pixels), -1)
    members, sizes = np.concatenate(groups), np.array([len(group) for group in groups])
    # Integers compare fastest in their own type. Floats are widened, so that nothing is rounded.
    cut = np.float64(threshold) if flat.dtype.kind == "f" else math.floor(threshold)
    bits = np.empty((len(flat), len(groups)), bool)
    step = PIXELS_AT_ONCE // flat.shape[1] + 1
    for start in range(0, len(flat), step):
        on = (flat[start : start + step] > cut).take(members, axis=1)
        if len(members) > len(groups):
            on = np.add.reduceat(on, np.cumsum(sizes) - sizes, axis=1, dtype=np.int32) > sizes // 2
        bits[start : start + step] = on
    return bits


def to_bytes(pixels: NDArray[Any], low: float, high: float) -> Bytes:
    """Return the images with `low` as 0 and `high` as 255."""
    if pixels.dtype == np.uint8 and (low, high) == (0, 255):
        return pixels
    scaled = np.empty(pixels.shape, np.uint8)
    step = PIXELS_AT_ONCE // pixels[0].size + 1
    for start in range(0, len(pixels), step):
        shares = (pixels[start : start + step].astype(np.float64) - low) / (high - low)
        scaled[start : start + step] = np.rint(255 * shares.clip(0, 1))
    return scaled


class Contest(NamedTuple):
    """What the package embeds: the contest's groups, and MNIST's training images in them."""

    groups: list[list[int]]
    bits: Flags
    digits: Bytes


@cache
def contest() -> Contest:
    """Load what data/make_contest_rows.py made."""
    with np.load(CONTEST_FILE) as stored:
        groups = groups_of(stored["group_of_pixel"])
        bits = np.unpackbits(stored["columns"], axis=1).view(bool).T
        return Contest(groups, bits, stored["digits"])


def groups_of(group_of_pixel: Ints) -> list[list[int]]:
    """List the pixels of each group."""
    return [np.flatnonzero(group_of_pixel == n).tolist() for n in range(group_of_pixel.max() + 1)]


def bit_columns(bits: Flags) -> list[Column]:
    """Return columns of -1 and +1, as the contest's files have them."""
    return [Column.of(str(position), to_signs(column)) for position, column in enumerate(bits.T)]


def contest_images(table: Table) -> Bytes:
    """Return each row's image on MNIST's scale, provided that the contest's groups may see it."""
    column = _admitted(table)
    return _on_mnist_scale(column)[column.codes]


def contest_rows(table: Table) -> Table:
    """Return a table of images as the contest would write it: 51 bits, and then any label."""
    column = _admitted(table)
    return _instead_of_images(table, bit_columns(column.cached(_contest_bits)[column.codes]))


def _admitted(table: Table) -> Images:
    """Return the column of images, unless the contest's groups must not or cannot see them."""
    if (column := image_column(table)) is None:
        raise InputError(f"{table.source} holds no images, so `pixel_groups` does not apply")
    if column.pixels.shape[1:] != CONTEST_SHAPE:
        raise InputError(
            f"{table.source}: images of {column.spelling(0)}, but the contest's groups take 28 x 28"
        )
    (low, high), scale = column.cached(_extremes), _scale(column)
    if low < scale[0] or high > scale[1]:
        raise InputError(
            f"{table.source}: pixels from {low:g} to {high:g}, but the contest's groups take 0 to "
            "255, 0 to 1, or -1 to 1"
        )
    if column.cached(_has_judges_images):
        raise InputError(
            f"{table.source} holds MNIST's test images, which are probably the judge's and never "
            "go through the contest's groups; use `holdout` or cross-validation for an estimate"
        )
    return column


def _extremes(column: Images) -> tuple[float, float]:
    return float(column.pixels.min()), float(column.pixels.max())


def _scale(column: Images) -> tuple[int, int]:
    low, high = column.cached(_extremes)
    return (0, 255) if high > 1 else (0, 1) if low >= 0 else (-1, 1)


def _on_mnist_scale(column: Images) -> Bytes:
    return to_bytes(column.pixels, *_scale(column))


def _has_judges_images(column: Images) -> bool:
    digests = (hashlib.sha256(image).hexdigest() for image in _on_mnist_scale(column))
    return not JUDGES_IMAGES.isdisjoint(digests)


def _contest_bits(column: Images) -> Flags:
    return group_bits(_on_mnist_scale(column), contest().groups, CONTEST_THRESHOLD)
