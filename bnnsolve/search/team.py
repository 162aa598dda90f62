"""How several threads speed up one search: each keeps a share of the rows, and they add up.

Every thread tries the same moves on its own rows. They sum what the moves cost, so all of them take
the same ones, exactly as one thread with all the rows would. They meet every few microseconds, and
therefore spin while they wait. On busy cores that would be ruinous, so a thread that has waited too
long gives up, and the work is done again by one thread, with the same result.
"""

from typing import NamedTuple

import numpy as np

from bnnsolve.arrays import Ints
from bnnsolve.jit import inlined, publish, published, scramble

MOST_VALUES = 63  # in one sum
LINE = 64  # words between what different threads write, which keeps them in different cache lines
SPINS_PER_SECOND = 3e8
GONE = 2**62  # in place of the number of a meeting: this thread has given up

OWN = 2  # a thread's private line, after the two that it writes to in turn
MEETINGS, PATIENCE, IDLING = range(3)


class Team(NamedTuple):
    """A team is one thread's view of the threads that share out the rows."""

    board: Ints  # thread x line x word; a shared line holds a meeting's number, then the values
    member: int
    rows: int  # that the threads have between them

    @staticmethod
    def of(size: int, rows: int, patience: float = 0.0) -> "list[Team]":
        """Return each thread's view. A thread waits for `patience` seconds in all."""
        board = np.zeros((size, OWN + 1, LINE), dtype=np.int64)
        board[:, OWN, PATIENCE] = patience * SPINS_PER_SECOND
        return [Team(board, member, rows) for member in range(size)]

    @property
    def broke_up(self) -> bool:
        """Say whether any thread gave up, which makes the work of all of them worthless."""
        return len(self.board) > 1 and bool((self.board[:, OWN, PATIENCE] < 0).any())


@inlined
def give_up(team: Team) -> None:
    """Tell the other threads not to wait for this one."""
    team.board[team.member, OWN, PATIENCE] = -1
    publish(team.board[team.member, 0], GONE)
    publish(team.board[team.member, 1], GONE)


@inlined
def add_up(team: Team, values: Ints, count: int) -> bool:
    """Replace the first `count` values with their sums over the team. False means to give up."""
    if len(team.board) == 1:
        return True
    own = team.board[team.member, OWN]
    if own[PATIENCE] < 0:
        return False
    own[MEETINGS] += 1
    meeting = own[MEETINGS]
    # No thread can be two meetings ahead of another, so two lines are enough.
    line = team.board[team.member, meeting & 1]
    for index in range(count):
        line[index + 1] = values[index]
    publish(line, meeting)
    for other in range(len(team.board)):
        if other == team.member:
            continue
        line, patience, idling = team.board[other, meeting & 1], own[PATIENCE], np.uint64(meeting)
        while patience >= 0 and published(line) < meeting:
            # The arithmetic makes a spin take about as long on every processor.
            patience, idling = patience - 1, scramble(idling)
        own[PATIENCE], own[IDLING] = patience, idling
        if patience < 0 or published(line) == GONE:
            give_up(team)
            return False
        for index in range(count):
            values[index] += line[index + 1]
    return True
