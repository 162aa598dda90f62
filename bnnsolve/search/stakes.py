"""What each row stakes on one perceptron's vote, while all the other perceptrons are fixed."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Shorts
from bnnsolve.jit import LANES, borrowing, compiled
from bnnsolve.search.objective import FAR, standings, step_cost
from bnnsolve.search.packed import Rows


class Stakes(NamedTuple):
    """Working space, allocated once for many visits."""

    shortfall: Shorts  # of each row, before the votes of the class under visit are counted
    rival_shortfall: Shorts  # the shortfall that other rivals cause anyway
    gains: Shorts  # what each row gains if the perceptron fires, followed by a few zeros


@compiled
def new_stakes(count: int) -> Stakes:
    """Allocate the stakes of `count` rows."""
    return Stakes(
        np.empty(count, dtype=np.int16),
        np.empty(count, dtype=np.int16),
        np.zeros(count + LANES, dtype=np.int16),
    )


@borrowing
def enter_class(stakes: Stakes, rows: Rows, votes: Shorts, number: int, margin: int) -> None:
    """Sum up the other classes, which stay as they are while this one's perceptrons are visited."""
    shortfall, rival_shortfall, labels = stakes.shortfall, stakes.rival_shortfall, rows.labels
    standings(votes, labels, number, shortfall, rival_shortfall)
    this, wanted = np.int16(number), np.int16(margin)
    for row in range(len(labels)):
        label, own, rival = labels[row], shortfall[row], rival_shortfall[row]
        as_rival = np.int16(wanted - own + np.int16(this < label) + 1)
        shortfall[row] = np.int16(wanted + rival) if label == this else as_rival
        rival_shortfall[row] = np.int16(0) if label == this else np.int16(wanted - own + rival)


@borrowing
def set_stakes(
    stakes: Stakes,
    labels: Shorts,
    counts: Shorts,
    fired: NDArray[np.int8],
    number: int,
    margin: int,
    horizon: int = FAR,
) -> None:
    """Work out the gains for a perceptron of the entered class, whose votes are `counts`."""
    shortfall, rival_shortfall, gains = stakes
    this = np.int16(number)
    for row in range(len(labels)):
        others, own = np.int16(counts[row] - fired[row]), labels[row] == this
        if_opposed = np.int16(shortfall[row] + (np.int16(-others) if own else others))
        step = step_cost(if_opposed, margin, horizon)
        stake = step if if_opposed > rival_shortfall[row] else np.int16(0)
        gains[row] = stake if own else np.int16(-stake)
