"""What each row stakes on one perceptron's vote, while all the other perceptrons are fixed."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnnsolve.arrays import Ints, Shorts
from bnnsolve.jit import LANES, borrowing, compiled, shared
from bnnsolve.search.objective import FAR, FIRST_CLASS, NO_RIVAL, add_standings, step_cost
from bnnsolve.search.packed import Rows

BLOCK = 32  # classes that share one summary of all the others
MANY_CLASSES = 100  # beyond this, every row takes part in every visit


class Stakes(NamedTuple):
    """Working space, allocated once for many visits."""

    shortfall: Shorts  # of each row, before the votes of the class under visit are counted
    rival_shortfall: Shorts  # the shortfall that other rivals cause anyway
    gains: Shorts  # what each row gains if the perceptron fires, followed by a few zeros


class Outside(NamedTuple):
    """This sums up the classes outside a block, or a sweep would take the square of the classes."""

    own: Shorts
    rival: Shorts
    first: Ints  # a single number: the block's first class


@shared
def classes_read(classes: int) -> int:
    """Return how many classes' votes it takes to enter a class, on average."""
    return min(classes, BLOCK) + (classes - 1) // BLOCK


def depth_of(classes: int, per_class: int) -> int:
    """Return how many votes a row may be from having a stake, before a visit leaves it out.

    Votes drift by about the root of their number while a class is visited. They are free on the
    rows that are left out, and among many classes some rival would run away on every row.
    """
    return per_class if classes > MANY_CLASSES else math.ceil(math.sqrt(per_class) / 2)


@compiled
def new_outside(count: int) -> Outside:
    """Allocate a summary of `count` rows. It holds while only entered classes change."""
    return Outside(np.empty(count, np.int16), np.empty(count, np.int16), np.full(1, -1))


@compiled
def new_stakes(count: int) -> Stakes:
    """Allocate the stakes of `count` rows."""
    return Stakes(
        np.empty(count, dtype=np.int16),
        np.empty(count, dtype=np.int16),
        np.zeros(count + LANES, dtype=np.int16),
    )


@borrowing
def enter_class(
    stakes: Stakes, outside: Outside, rows: Rows, votes: Shorts, number: int, margin: int
) -> None:
    """Sum up the other classes, which stay as they are while this one's perceptrons are visited."""
    shortfall, rival_shortfall, labels = stakes.shortfall, stakes.rival_shortfall, rows.labels
    first = number - number % BLOCK
    last = min(first + BLOCK, len(votes))
    if outside.first[0] != first:
        outside.own[:], outside.rival[:], outside.first[0] = 0, NO_RIVAL, first
        add_standings(votes, labels, FIRST_CLASS, first, outside.own, outside.rival)
        add_standings(votes, labels, last, len(votes), outside.own, outside.rival)
    for row in range(len(labels)):
        shortfall[row], rival_shortfall[row] = outside.own[row], outside.rival[row]
    add_standings(votes, labels, first, number, shortfall, rival_shortfall)
    add_standings(votes, labels, number + 1, last, shortfall, rival_shortfall)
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
