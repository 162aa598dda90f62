"""Compiling before the clock starts, by running the kernels of a search on a tiny problem."""

import functools
import os
import subprocess
import sys
from collections.abc import Callable, Sequence

import numpy as np

from bnnsolve.encoding.encoder import Encoder
from bnnsolve.jit import on_compiling
from bnnsolve.network import Architecture
from bnnsolve.search.augment import Augmenter
from bnnsolve.search.moves import BinaryMoves, Moves, list_flips
from bnnsolve.search.neighbourhoods import PICKERS, Situation
from bnnsolve.search.objective import Objective
from bnnsolve.search.packed import Perceptrons, Rows, pack
from bnnsolve.search.reduction import reduce
from bnnsolve.search.settings import Settings
from bnnsolve.search.sparse_jitter import Jitter
from bnnsolve.search.sparse_moves import SparseMoves
from bnnsolve.search.survey import Surveyor
from bnnsolve.search.team import Team
from bnnsolve.search.warp import Warper

RNG = np.random.default_rng(0)
ROWS = Rows.of(np.array([[1, -1, 1], [-1, 1, 1]], dtype=np.int8), np.arange(2), 2)
OBJECTIVE = Objective(ROWS, 1, 2)


def compile_searches(searches: Sequence[Settings]) -> None:
    """Compile what these searches need, given settings that have their defaults."""
    needed: dict[Callable[[], None], bool] = {
        sparse_annealer: any(each.network == "sparse" for each in searches),
        binary_annealer: any(each.network != "sparse" for each in searches),
        warps: any(each.warp for each in searches),
        solver_loop: any(each.back_end for each in searches),
    }
    first, *others = (part for part, is_needed in needed.items() if is_needed)
    processes: list[subprocess.Popen[bytes]] = []

    def share_the_work() -> None:
        # Numba compiles on one core, so other processes fill the cache with the other parts.
        for part in others if searches[0].workers > 1 else []:
            command = [sys.executable, "-P", "-m", __name__, part.__name__]
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
            processes.append(subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL))

    with on_compiling(share_the_work):
        first()
    for process in processes:
        process.wait()
    for part in others:
        part()


@functools.cache
def binary_annealer() -> None:
    """Compile the annealing of a binary network."""
    _anneal(BinaryMoves(1, OBJECTIVE.horizon, list_flips(ROWS, RNG)))


@functools.cache
def sparse_annealer() -> None:
    """Compile the annealing of a sparse network."""
    Jitter.of(Encoder.for_bits(ROWS.width, 2), 0.0, RNG).move(ROWS, RNG)
    _anneal(SparseMoves.of(1, 1.0, ROWS, None, RNG))


def _anneal(moves: Moves) -> None:
    # The sweep comes first, since another process may meanwhile compile the rest.
    perceptrons, team = moves.first(Architecture(2, 1, ROWS.width), RNG), Team.of(1, 2)[0]
    votes = np.zeros((2, 2), np.int16)
    moves.sweep(ROWS, perceptrons, votes, np.arange(2), 0.0, 0, bytearray(1), team)
    Augmenter.of(ROWS, np.arange(ROWS.width), 0.5, 0.5, RNG).draw(2, RNG)
    OBJECTIVE.score(perceptrons)


@functools.cache
def warps() -> None:
    """Compile the warping of images."""
    Warper.of(np.zeros((1, 2, 2), np.uint8), np.arange(1), [[0]], 1, 1).draw(1, 1.0, RNG)


@functools.cache
def solver_loop() -> None:
    """Compile the picking of neighbourhoods, and the reduction of rows."""
    now = OBJECTIVE.score(Perceptrons.binary(pack(np.eye(2, ROWS.width) > 0), ROWS.width))
    situation = Situation(Surveyor(OBJECTIVE), now, RNG)
    reduce(OBJECTIVE, now, *PICKERS["binary"]["pair"](situation, 2))
    OBJECTIVE.rescore(now, now.perceptrons._replace(signs=~now.perceptrons.signs))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
