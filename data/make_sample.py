"""Make the embedded sample from MNIST: python data/make_sample.py FOLDER_WITH_THE_FOUR_IDX_FILES

Like the contest file, it holds every zero and as many other digits: 50 hashed bits, one constant.
"""

import gzip
import sys
from pathlib import Path

import numpy as np

BITS = 50
CONSTANT_COLUMN = 24
TARGET = Path(__file__).parents[1] / "bnnsolve" / "data" / "sample"


def read_mnist(folder: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    """The images, a row each, and the digits of the part "train" or "t10k"."""
    images = np.fromfile(folder / f"{part}-images-idx3-ubyte", dtype=np.uint8, offset=16)
    digits = np.fromfile(folder / f"{part}-labels-idx1-ubyte", dtype=np.uint8, offset=8)
    return images.reshape(len(digits), -1), digits


def hashing_directions(centred: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Principal components, rotated by iterative quantisation (Gong and Lazebnik, 2011)."""
    components = np.linalg.eigh(centred.T @ centred)[1][:, -BITS:]
    projected = centred @ components
    rotation = np.linalg.qr(rng.normal(size=(BITS, BITS)))[0]
    for _ in range(50):
        left, _, right = np.linalg.svd(projected.T @ np.sign(projected @ rotation))
        rotation = left @ right
    return components @ rotation


def main(folder: Path) -> None:
    rng = np.random.default_rng(0)
    training_images, _ = read_mnist(folder, "train")
    mean = training_images.mean(axis=0)
    directions = hashing_directions(training_images - mean, rng)
    for part, name in (("train", "sample_train.txt.gz"), ("t10k", "sample_test.txt.gz")):
        images, digits = read_mnist(folder, part)
        zeros = np.flatnonzero(digits == 0)
        others = rng.choice(np.flatnonzero(digits != 0), len(zeros), replace=False)
        rows = rng.permutation(np.concatenate([zeros, others]))
        bits = np.where((images[rows] - mean) @ directions > 0, 1, -1)
        table = np.column_stack([np.insert(bits, CONSTANT_COLUMN, -1, axis=1), digits[rows] != 0])
        text = "".join(" ".join(map(str, row)) + "\n" for row in table)
        (TARGET / name).write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
