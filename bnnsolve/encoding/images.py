"""The feature of a column of images: an input for each pixel, or for each group of pixels."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from bnnsolve.arrays import Flags, Singles
from bnnsolve.encoding.conditions import Condition
from bnnsolve.encoding.features import Feature
from bnnsolve.encoding.pixel_groups import choose_threshold, ward_groups
from bnnsolve.errors import InputError
from bnnsolve.tables import images
from bnnsolve.tables.images import Bytes, Groups, Images
from bnnsolve.tables.table import Column, Table

OTHER_SCALE = 10  # Images whose range is this many times wider or narrower are on another scale.


class Lit(Condition, frozen=True):
    """More than half of a group of pixels are above the threshold. A group may be one pixel."""

    number: int
    pixels: tuple[tuple[int, int], ...]  # The row and the column of each, from 0.

    @property
    def position(self) -> int:
        """The position is the number of the group."""
        return self.number

    def words(self, holds: bool = True) -> str:
        """Say where in the image the pixels are, and whether they are on."""
        state = "on" if holds else "off"
        if len(self.pixels) == 1:
            return f"pixel {self.pixels[0]} is {state}"
        row, column = np.mean(self.pixels, axis=0)
        place = f"{len(self.pixels)} pixels around ({row:.0f}, {column:.0f})"
        return f"group {self.number} ({place}) is {state}"


class Pixels(Feature, frozen=True):
    """An image gets an input for each pixel, or for each group of pixels."""

    shape: tuple[int, int]
    span: tuple[float, float]  # The lowest and the highest pixel in training.
    threshold: float  # A pixel is on if it is above this.
    groups: list[list[int]] | None = None

    def __post_init__(self) -> None:
        members = sorted(pixel for group in self.groups or () for pixel in group)
        sound = min(self.shape) > 0 and self.span[0] <= self.threshold < self.span[1]
        if self.groups is not None:
            sound &= len(members) == self.real_width and all(self.groups)
        if not sound or members != list(range(len(members))):
            raise ValueError("an image contradicts itself")

    @staticmethod
    def fit(table: Table, column: Images, groups: int | Literal["contest"] | None) -> "Pixels":
        """Choose the threshold, and any groups, from the table's own rows."""
        assert groups != "contest", "the contest's rows are plain bits"
        pixels = column.by_row()
        low, high = float(pixels.min()), float(pixels.max())
        if not 0 < high - low < 1e30:
            raise InputError(f"{table.source}: the images are blank, or their values are too large")
        threshold = low + (high - low) * choose_threshold(images.to_bytes(pixels, low, high)) / 255
        if low <= (single := float(np.float32(threshold))) < high:
            threshold = single  # It is cheaper in the C header.
        found = None if groups is None else ward_groups(pixels, threshold, groups)
        return Pixels(column.name, pixels.shape[1:], (low, high), threshold, found)

    @property
    def type_name(self) -> str:
        """The summary gives the size of the images, and what is made of them."""
        grouped = f" in {len(self.groups)} groups" if self.groups else ""
        return "{} x {} pixels{}, on above {:.4g}".format(*self.shape, grouped, self.threshold)

    @property
    def members(self) -> Groups:
        """Each input has these pixels, which are numbered row by row."""
        return self.groups or [[pixel] for pixel in range(self.real_width)]

    @property
    def width(self) -> int:
        """There is an input for each group, or else for each pixel."""
        return len(self.groups) if self.groups else self.real_width

    @property
    def real_width(self) -> int:
        """The study takes every pixel."""
        return self.shape[0] * self.shape[1]

    @property
    def conditions(self) -> Sequence[Condition]:
        """The inputs test whether their pixels are on."""
        return [
            Lit(self.name, number, tuple(divmod(pixel, self.shape[1]) for pixel in group))
            for number, group in enumerate(self.members)
        ]

    def bits(self, table: Table, column: Column) -> Flags:
        """Say which groups are on in each image."""
        return images.group_bits(self._checked(table, column).pixels, self.members, self.threshold)

    def reals(self, table: Table, column: Column) -> Singles:
        """Return the pixels of each image, scaled to run from 0 to 1."""
        low, high = self.span
        pixels = self._checked(table, column).pixels.reshape(-1, self.real_width)
        return (pixels.astype(np.float32) - np.float32(low)) / np.float32(high - low)

    def bytes_by_row(self, table: Table, column: Column) -> Bytes:
        """Return each row's image on the scale from 0 to 255, for warping."""
        return images.to_bytes(self._checked(table, column).by_row(), *self.span)

    def _checked(self, table: Table, column: Column) -> Images:
        if not isinstance(column, Images) or column.pixels.shape[1:] != self.shape:
            found = column.spelling(0) if isinstance(column, Images) else "no images"
            raise InputError(
                "{}: {}, but the network takes images of {} x {} pixels".format(
                    table.source, found, *self.shape
                )
            )
        low, high = float(column.pixels.min()), float(column.pixels.max())
        ratio = (high - low) / (self.span[1] - self.span[0])
        # A faint image or two may be right, but not a whole file that is scaled from 0 to 1.
        if ratio > OTHER_SCALE or (0 < ratio < 1 / OTHER_SCALE and high == 1):
            raise InputError(
                f"{table.source}: pixels from {low:g} to {high:g}, but the network was trained on "
                "{:g} to {:g}; scale them alike".format(*self.span)
            )
        return column


def images_of(table: Table, features: Sequence[Feature]) -> Bytes | None:
    """Return each row's image for warping, or None for a table of anything else."""
    if (column := images.image_column(table)) is None:
        return None
    if isinstance(feature := features[0], Pixels):
        return feature.bytes_by_row(table, column)
    return images.contest_images(table)


def pixel_code(features: Sequence[Feature]) -> tuple[Groups, float]:
    """Return the groups and the threshold that make inputs of what `images_of` gives."""
    if isinstance(feature := features[0], Pixels):
        low, high = feature.span
        return feature.members, 255 * (feature.threshold - low) / (high - low)
    return images.contest().groups, images.CONTEST_THRESHOLD
