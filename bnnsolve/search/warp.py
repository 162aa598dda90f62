"""Warped images: the augmented rows of image data.

A warp scales, turns, shears and shifts an image a little, and thickens or thins its strokes by
moving the threshold. Images are kept in blocks, pixel by pixel, and a block shares one geometry,
so bilinear sampling is a run of vector instructions and needs no look-up for each image.
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Floats, Ints, Words
from bnnsolve.jit import compiled, inlined

BLOCK = 128  # images that share a geometry
FEWEST_BLOCKS = 16  # a few images are repeated to fill these, so that all are drawn about as often
INK_SAMPLE = 64 * BLOCK  # warped images on which a threshold is tried
STEPS = 16  # places between two pixels that sampling tells apart
WHOLE = STEPS**2  # the sum of the four weights of a bilinear sample; 255 times this fits 16 bits

# These are the standard deviations of a warp at strength 1.
SCALE = 0.06
ROTATION = 0.12  # in radians
SHEAR = 0.08
SHIFT = 0.5 / 28  # as a share of the image's side
STROKE = 0.7  # in the logarithm of the threshold

Bytes = NDArray[np.uint8]
Halves = NDArray[np.uint16]


class Warper(NamedTuple):
    """A source of warped images that are encoded and packed. Threads may share one."""

    blocks: Bytes  # block x pixel row x pixel column x image
    originals: Ints  # block x image: the number of the training row
    members: Ints  # the pixels of every group, group after group
    ends: Ints  # where each group ends in `members`
    threshold: float
    inputs: int

    @staticmethod
    def of(
        images: Bytes,
        originals: NDArray[np.integer],
        groups: Sequence[Sequence[int]],
        threshold: float,
        inputs: int,
    ) -> "Warper":
        """Return a warper that draws each of `originals`, the shuffled row numbers, in turn.

        A pixel is on if it is above `threshold`, and an input is +1 if more than half of its
        group is on. Any `inputs` beyond the groups are constants.
        """
        count = max(FEWEST_BLOCKS, -(-len(originals) // BLOCK))
        rows = np.resize(originals, (count, BLOCK)).astype(np.int64)
        blocks = np.empty((count, *images.shape[1:], BLOCK), np.uint8)
        for block, chosen in zip(blocks, rows, strict=True):
            block[:] = images[chosen].transpose(1, 2, 0)
        members = np.concatenate(groups).astype(np.int64)
        ends = np.cumsum([len(group) for group in groups])
        return Warper(blocks, rows, members, ends, float(threshold), inputs)

    def keeping_ink(self, strength: float) -> "Warper":
        """Return a warper whose rows have as many inputs on as the images themselves have.

        Sampling blurs, so at a low threshold the warped strokes would be thicker than real ones.
        """

        def ink(threshold: float, strength: float) -> int:
            trial = self._replace(threshold=threshold)
            words, _ = trial.draw(INK_SAMPLE, strength, np.random.default_rng(0))
            return int(np.bitwise_count(words).sum())

        wanted = ink(self.threshold, 0.0)
        level = bisect_left(range(255), True, key=lambda at: ink(float(at), strength) <= wanted)
        return self._replace(threshold=float(level))

    def draw(self, count: int, strength: float, rng: np.random.Generator) -> tuple[Words, Ints]:
        """Return `count` fresh rows (word x row), and the training row that each was made from."""
        blocks = -(-count // BLOCK)
        chosen = (rng.integers(len(self.blocks)) + np.arange(blocks)) % len(self.blocks)
        strokes = np.exp(STROKE * strength * rng.standard_normal((blocks, BLOCK), np.float32))
        # A threshold above the brightest pixel would leave a blank image with a label.
        thresholds = np.minimum(self.threshold * strokes, (self.threshold + 3 * 255) / 4)
        words = np.zeros((-(-self.inputs // 64), blocks * BLOCK), np.uint64)
        maps = _affine_maps(blocks, self.blocks.shape[1:3], strength, rng)
        _warp(self, chosen, maps, (thresholds * WHOLE).astype(np.uint16), words)
        return np.ascontiguousarray(words[:, :count]), self.originals[chosen].ravel()[:count]


def _affine_maps(
    count: int, shape: Sequence[int], strength: float, rng: np.random.Generator
) -> Floats:
    """Return 2 x 3 matrices that take a pixel's (row, column, 1) to the place that it shows."""
    deviations = strength * np.array([SCALE, SCALE, ROTATION, SHEAR, SHIFT, SHIFT])
    tall, wide, angle, shear, *shift = deviations[:, None] * rng.standard_normal((6, count))
    cos, sin, zero = np.cos(angle), np.sin(angle), np.zeros(count)
    turn = np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1)
    stretch = np.array([[np.exp(tall), zero], [shear, np.exp(wide)]]).transpose(2, 0, 1)
    linear, centre = turn @ stretch, (np.array(shape) - 1) / 2
    offset = centre - linear @ centre + np.transpose(shift) * shape
    return np.concatenate([linear, offset[:, :, None]], axis=2)


@compiled
def _warp(warper: Warper, chosen: Ints, maps: Floats, thresholds: Halves, words: Words) -> None:
    height, width = warper.blocks.shape[1:3]
    rows, columns = np.divmod(warper.members, width)
    corners = np.empty((4, len(rows)), np.uint32)
    weights = np.empty((4, len(rows)), np.uint16)
    shades, lit = np.zeros(BLOCK, np.uint16), np.zeros(BLOCK, np.uint16)
    bits = np.zeros(BLOCK, np.uint16)
    groups = len(warper.ends)
    # Warps of one block follow each other, while it is in the cache.
    for turn in np.argsort(chosen):
        block, cuts = warper.blocks[chosen[turn]].reshape(-1, BLOCK), thresholds[turn]
        _locate(maps[turn], rows, columns, height, width, corners, weights)
        first = 0
        for group in range(warper.inputs):
            last = warper.ends[min(group, groups - 1)]
            for member in range(first, last):
                _sample(block, corners, weights, member, shades)
                for image in range(BLOCK):
                    lit[image] += shades[image] > cuts[image]
            needed = np.uint16((last - first) // 2 + 1 if group < groups else 0)
            bit, first = np.uint16(1 << (group & 15)), last
            for image in range(BLOCK):
                bits[image] |= bit if lit[image] >= needed else np.uint16(0)
                lit[image] = 0
            # Sixteen inputs are gathered before they are widened, which costs four times as much.
            if group & 15 == 15 or group == warper.inputs - 1:
                line, shift = words[group >> 6, turn * BLOCK :], np.uint64(group & 48)
                for image in range(BLOCK):
                    line[image] |= np.uint64(bits[image]) << shift
                    bits[image] = 0


@inlined
def _locate(
    affine: Floats,
    rows: Ints,
    columns: Ints,
    height: int,
    width: int,
    corners: NDArray[np.uint32],
    weights: Halves,
) -> None:
    """Find the four pixels that each warped pixel lies between, and their weights."""
    for member in range(len(rows)):
        row, column = np.int32(rows[member]), np.int32(columns[member])
        y = np.int32(STEPS * (affine[0, 0] * row + affine[0, 1] * column + affine[0, 2]) + 0.5)
        x = np.int32(STEPS * (affine[1, 0] * row + affine[1, 1] * column + affine[1, 2]) + 0.5)
        # Beyond its edges, an image goes on as it ends, whatever the colour of its background.
        top, down = divmod(min(max(int(y), 0), (height - 1) * STEPS), STEPS)
        left, across = divmod(min(max(int(x), 0), (width - 1) * STEPS), STEPS)
        for corner in range(4):
            tall = down if corner & 2 else STEPS - down
            wide = across if corner & 1 else STEPS - across
            lower, further = (corner >> 1) & (down > 0), corner & (across > 0)
            corners[corner, member] = (top + lower) * width + left + further
            weights[corner, member] = tall * wide


@inlined
def _sample(
    block: Bytes, corners: NDArray[np.uint32], weights: Halves, member: int, shades: Halves
) -> None:
    """Set `shades` to one warped pixel of every image of the block, times `WHOLE`."""
    a, weight_a = block[corners[0, member]], weights[0, member]
    b, weight_b = block[corners[1, member]], weights[1, member]
    c, weight_c = block[corners[2, member]], weights[2, member]
    d, weight_d = block[corners[3, member]], weights[3, member]
    for i in range(BLOCK):
        shades[i] = a[i] * weight_a + b[i] * weight_b + c[i] * weight_c + d[i] * weight_d
