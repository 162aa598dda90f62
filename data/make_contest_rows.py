"""Make the embedded rows: python data/make_contest_rows.py data/train-images-idx3-ubyte

It derives the contest's 51 groups of pixels from MNIST's training images, puts those images
through them, and writes nothing unless the result is the contest's ten-class file.
"""

import hashlib
import sys
from pathlib import Path

import numpy as np

from bnnsolve.encoding.pixel_groups import ward_groups
from bnnsolve.network import CONTEST_INPUTS
from bnnsolve.tables import images
from bnnsolve.tables.datasets import TEN_CLASS_SHA256


def main(path: Path) -> None:
    """Write the groups and the rows into the package."""
    table = images.read_idx(path)
    pixels, labels = images.contest_images(table), table.columns[-1]
    digits = labels.numbers[labels.codes].astype(np.uint8)
    groups = ward_groups(pixels, images.CONTEST_THRESHOLD, CONTEST_INPUTS)
    bits = images.group_bits(pixels, groups, images.CONTEST_THRESHOLD)

    rows = np.column_stack([np.where(bits, 1, -1), digits]).tolist()
    text = "".join(" ".join(map(str, row)) + "\n" for row in rows)
    if hashlib.sha256(text.encode()).hexdigest() != TEN_CLASS_SHA256:
        sys.exit(f"{path} does not give the contest's rows; is it MNIST's file of training images?")

    group_of_pixel = np.empty(pixels[0].size, np.uint8)
    for number, group in enumerate(groups):
        group_of_pixel[group] = number
    columns = np.packbits(bits.T, axis=1)
    np.savez_compressed(
        images.CONTEST_FILE, group_of_pixel=group_of_pixel, columns=columns, digits=digits
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
