"""Certificates: the fewest changes that alter a row's class, with a proof that fewer cannot."""

import time
from collections.abc import Sequence

import numpy as np

from bnnsolve.analysis.effort import Effort
from bnnsolve.analysis.prover import Inquiry, Prover
from bnnsolve.analysis.region import Region
from bnnsolve.analysis.results import Certificate, Certificates
from bnnsolve.analysis.space import Space
from bnnsolve.arrays import Flags, Ints
from bnnsolve.errors import InputError
from bnnsolve.model import Model
from bnnsolve.progress import Listener, Stop, ignore
from bnnsolve.tables.table import Table


def certify(
    model: Model,
    table: Table,
    *,
    flips: int | None = None,
    columns: Sequence[str] = (),
    rows: Sequence[int] | None = None,
    effort: Effort | None = None,
    listener: Listener = ignore,
    stop: Stop | None = None,
) -> Certificates:
    """Find the fewest changes that alter each row's class, or only whether `flips` suffice.

    Only the `columns` may change, if any are named. `rows` are numbered from 1.
    """
    if flips is not None and flips < 0:
        raise InputError(f"`flips` cannot be negative, but is {flips}")
    began, prover = time.perf_counter(), Prover(effort or Effort(), stop or Stop())
    space = Space(model, table, rows)
    changeable = space.changeable(columns)

    def work(index: int, inquiry: Inquiry) -> Certificate:
        return certificate(space, index, changeable, flips, inquiry)

    done = prover.for_each(len(space.numbers), work, listener, "certified")
    return Certificates.of(
        done,
        flips=flips,
        columns=[column.name for column in space.unlabelled],
        solver=prover.effort.solver,
        rows_asked=len(space.numbers),
        seconds=round(time.perf_counter() - began, 3),
    )


def certificate(
    space: Space, index: int, changeable: Flags, flips: int | None, inquiry: Inquiry
) -> Certificate:
    """Certify one of the space's rows."""
    row, allowed = space.row(index), changeable.copy()
    allowed[row] = True
    region = Region(space, row, allowed, int(space.classes[index]))
    most = region.size if flips is None else min(flips, region.size)
    lower, changed = _distance(region, most, inquiry, exactly=flips is None)
    upper = None if changed is None else int(np.count_nonzero(changed != row))
    robust = lower > most
    proved = robust or lower == upper or (flips is not None and upper is not None)
    return Certificate(
        row=space.numbers[index],
        predicted=space.encoder.classes.names[region.target],
        correct=None if space.labels is None else bool(space.labels[index] == region.target),
        flips=upper if proved else None,
        proved=proved,
        robust=robust if robust or upper is not None else None,
        lower=None if lower > region.size else lower,
        upper=upper,
        settled_by=inquiry.stage if proved else None,
        witness=None if changed is None else space.witness(index, changed),
    )


def _distance(
    region: Region, most: int, inquiry: Inquiry, exactly: bool
) -> tuple[int, Ints | None]:
    """Return a number of changes that fewer cannot beat, and the best witness within `most`."""
    lower, upper, witness = 1, most + 1, None
    if most and inquiry.prover.effort.solver == "auto":
        if (witness := region.after_one_change()) is not None:
            return 1, witness
        inquiry.searched |= bool(region.rivals(1))
        lower = 2
    while lower < upper and not region.rivals(lower):
        lower += 1
    # The attack mostly finds the best witness, so the one hard question is whether one change
    # fewer would do. If that is too hard, easier ones at least raise the lower bound.
    climbing = False
    while lower < upper:
        budget = lower if climbing else upper - 1
        optional = witness is not None and not exactly
        share = 1 if climbing or budget == lower else 0.7
        answer = inquiry.ask(region, budget, 0 if optional else share)
        if answer.witness is not None:
            witness, upper = answer.witness, int(np.count_nonzero(answer.witness != region.row))
        elif answer.impossible:
            lower = budget + 1
        elif optional or budget == lower:
            break
        else:
            climbing = True
    return lower, witness
