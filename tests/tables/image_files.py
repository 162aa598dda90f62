"""Small images and their IDX files, for tests."""

import gzip
from pathlib import Path

import numpy as np

from bnnsolve.tables.images import IDX_TYPES


def strokes(count=60, side=8, seed=0):
    """Return dim, noisy images with a bright third, and which third that is."""
    rng = np.random.default_rng(seed)
    labels = (np.arange(count) % 3).astype(np.uint8)
    bright = (np.arange(side) * 3 // side == labels[:, None])[:, :, None]
    shades = rng.integers(40, size=(count, side, side))
    return np.where(bright, 255 - shades, shades).astype(np.uint8), labels


def idx_bytes(array):
    """Return an array in the IDX format."""
    (code,) = (code for code, name in IDX_TYPES.items() if array.dtype == np.dtype(name))
    return (
        bytes([0, 0, code, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()
    )


def write_idx(stem, pixels, labels, ending=""):
    """Write images and labels under their usual names, and return the path of the images."""
    for name, array in (("labels-idx1", labels), ("images-idx3", pixels)):
        path, content = Path(f"{stem}-{name}-ubyte{ending}"), idx_bytes(array)
        path.write_bytes(gzip.compress(content) if ending else content)
    return path
