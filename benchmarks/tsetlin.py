"""A Tsetlin machine, as a script. tmu needs NumPy 1, so it runs in a Python of its own."""

import json
import sys

import numpy as np
from tmu.models.classification.vanilla_classifier import TMClassifier

CLAUSES, THRESHOLD, SPECIFICITY = 200, 100, 5.0  # the clauses are those of each class
LEVELS = 10  # quantiles of each column
MOST_EPOCHS, ROWS_SHOWN = 40, 60_000


def main() -> None:
    """Fit the rows in the .npz file that is named, and print the accuracy and the size."""
    rows = np.load(sys.argv[1])
    quantiles = np.nanquantile(rows["X"], np.arange(LEVELS) / LEVELS, axis=0).T
    cuts = [np.unique(column) for column in quantiles]

    def bits(numbers: np.ndarray) -> np.ndarray:
        above = [numbers[:, [column]] > found for column, found in enumerate(cuts)]
        return np.hstack(above).astype(np.uint32)

    inputs, labels = bits(rows["X"]), rows["y"].astype(np.uint32)
    machine = TMClassifier(CLAUSES, THRESHOLD, SPECIFICITY, weighted_clauses=True, seed=1)
    for _ in range(min(MOST_EPOCHS, ROWS_SHOWN // len(labels))):
        machine.fit(inputs, labels)
    right = machine.predict(bits(rows["held_X"])) == rows["held_y"]
    # A clause has two bits for each input, and a weight.
    size = (int(labels.max()) + 1) * CLAUSES * (inputs.shape[1] // 4 + 2)
    print(json.dumps({"accuracy": 100 * right.mean(), "bytes": size}))


if __name__ == "__main__":
    main()
