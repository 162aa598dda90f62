"""The rows of the pickles in `stored/pickles`, which were fitted to the first 90 of them."""

import numpy as np
import pandas as pd

TURN = np.arange(150)


def spread(step, modulus):
    """Return scattered numbers that depend on no library's generator."""
    return (TURN * TURN * step + TURN) % modulus


def frame():
    rows = pd.DataFrame(
        {
            "label": np.where(spread(3, 11) == 0, np.nan, spread(7, 97) / 4),
            "city": np.array(["Köln", "KÖLN", "Évry", None, "NA", "Oslo"], object)[
                spread(5, 31) % 6
            ],
            "when": pd.Timestamp("2021-03-01") + pd.to_timedelta(spread(11, 89) * 12, "h"),
            "wait": pd.to_timedelta(spread(13, 83), "m"),
            "member": spread(17, 79) % 2 == 0,
            "agreed": np.array([True, False, "asked"], object)[spread(19, 73) % 3],
            "floor": pd.Categorical(spread(23, 71) % 4),
            "gene": ["".join("acgt"[n >> k & 3] for k in (0, 2, 4, 6)) for n in spread(29, 251)],
            "constant": 1,
        }
    )
    kinds = (spread(11, 89) > 44).astype(int) + (spread(19, 73) % 3 == 0)
    return rows, np.array(["10", "9", "NA"])[kinds]


def bits():
    rows = np.column_stack([spread(step, 101) % 2 for step in (3, 5, 7, 11, 13)])
    return rows, rows.sum(axis=1) > 2
