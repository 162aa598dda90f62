"""Choosing when a pixel is on, and which pixels share an input."""

import heapq
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bnnsolve.errors import InputError
from bnnsolve.tables.images import Bytes

MOST_PIXELS = 64 * 64  # Ward's method keeps a distance for every pair
MOST_PRODUCTS = 4 * 10**10  # pairs of pixels times images; all of MNIST's training images fit
IMAGES_AT_ONCE = 4096
BACKGROUND = 0.75  # The dark or the light pixels are a background if they are more than this share.


def choose_threshold(pixels: Bytes) -> float:
    """Return the cut that leaves the least variance among the dark and the light (Otsu, 1979).

    For grey strokes on a background it moves halfway to the background, since thick strokes of one
    class overlap more than thin ones.
    """
    counts = np.bincount(pixels[:: pixels.size // 2**22 + 1].ravel(), minlength=256)
    shades = np.flatnonzero(counts)
    if len(shades) < 2:
        return 127.5
    shares = counts[shades] / counts.sum()
    dark, moments = np.cumsum(shares)[:-1], np.cumsum(shares * (shades - shares @ shades))[:-1]
    best = np.argmax(moments**2 / (dark * (1 - dark)))
    cut = float(shades[best : best + 2].mean())
    for side in (shades < cut, shades > cut):
        if shares[side].sum() > BACKGROUND and len(shades) > 2:
            return (cut + float(np.average(shades[side], weights=shares[side]))) / 2
    return cut


def ward_groups(pixels: NDArray[Any], threshold: float, count: int) -> list[list[int]]:
    """Cluster the pixels that are on together, by Ward's method, into `count` groups."""
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import squareform

    size = pixels[0].size
    if size > MOST_PIXELS:
        raise InputError(
            f"`pixel_groups` takes images of at most {MOST_PIXELS:,} pixels, not {size:,}; "
            "shrink the images, or leave the option out"
        )
    if not 1 <= count <= size or size < 2:
        raise InputError(f"`pixel_groups` must be from 1 to the {size} pixels, not {count}")
    flat = pixels.reshape(-1, size)[:: len(pixels) * size**2 // MOST_PRODUCTS + 1]
    together = np.zeros((size, size))
    for start in range(0, len(flat), IMAGES_AT_ONCE):
        on = (flat[start : start + IMAGES_AT_ONCE] > threshold).astype(np.float32)
        together += on.T @ on
    alone = together.diagonal()
    distances = np.sqrt(alone + alone[:, None] - 2 * together)
    root = hierarchy.to_tree(hierarchy.ward(squareform(distances, checks=False)))
    # The last merges are undone. The order of this heap is that of the contest's columns.
    heap = [(-root.id, root)]
    while len(heap) < count:
        _, last = heap[0]
        heapq.heappush(heap, (-last.left.id, last.left))
        heapq.heappushpop(heap, (-last.right.id, last.right))
    return [sorted(cluster.pre_order()) for _, cluster in heap]
