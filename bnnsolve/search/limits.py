"""How large a network and a solver's model may be. Each is checked before the memory is taken."""

from contextlib import suppress
from pathlib import Path

import psutil

from bnnsolve.errors import InputError
from bnnsolve.search.packed import Rows
from bnnsolve.search.schedule import largest_batch
from bnnsolve.search.settings import Settings

MOST_WEIGHTS = 20_000_000
MOST_LITERALS = 20_000_000  # in one model: free weights times rows
BYTES_PER_LITERAL = 250
BYTES_PER_SOLVER = 100e6  # for its process, before any model
USABLE_MEMORY = 0.8
CONTAINER_LIMITS = [
    Path("/sys/fs/cgroup", n) for n in ("memory.max", "memory/memory.limit_in_bytes")
]


def check_search(settings: Settings, rows: Rows) -> None:
    """Refuse a search that is too large. `settings` have their defaults filled in."""
    count, perceptrons = len(rows.labels), rows.classes * (settings.per_class or 0)
    weights = perceptrons * rows.width
    if weights > MOST_WEIGHTS:
        raise InputError(
            f"a network of {perceptrons:,} perceptrons and {rows.width:,} inputs has {weights:,} "
            f"weights, but the limit is {MOST_WEIGHTS:,}; lower `per_class`, or leave columns out"
        )
    if settings.noise or settings.blend or settings.warp:
        count += largest_batch(rows.classes, perceptrons)
    # The votes and the rows are held a few times over: by the objective, a batch, and the planes.
    once, each = count * (8 * rows.classes + 40 * len(rows.words) + 64), 0.0
    if settings.back_end:
        each = count * (4 * rows.classes + 16 * len(rows.words) + 32)
        if settings.free == "all":
            _check_model(settings, weights, count)
        else:
            free = min(weights, settings.free or 1)
            each += BYTES_PER_SOLVER + _check_model(settings, free, count)
    if (needed := once + settings.workers * each) > (usable := USABLE_MEMORY * machine_memory()):
        raise InputError(
            f"{settings.workers} worker(s) on {rows.classes:,} classes would take about "
            f"{needed / 1e9:,.0f} GB, but this machine can spare {usable / 1e9:,.0f} GB; "
            "lower `workers`, or use fewer rows or classes"
        )


def _check_model(settings: Settings, free: int, rows: int) -> float:
    """Return the bytes that one solver's model takes."""
    rows = min(rows, settings.batch)
    # With a margin, each row of a whole network has a goal for each lead. These share their signs.
    goals = (settings.per_class or 0) * 2 if settings.margin and settings.free == "all" else 1
    literals = free * (2 if settings.network == "sparse" else 1)
    per_row = literals * (BYTES_PER_LITERAL + 6 * (goals - 1))
    most = min(MOST_LITERALS * BYTES_PER_LITERAL, USABLE_MEMORY * machine_memory())
    if rows * per_row > most:
        remedy = f"use `batch={int(most // per_row)}` or less, or" if per_row <= most else "please"
        raise InputError(
            f"a model of {free:,} free weights and {rows:,} rows would take about "
            f"{rows * per_row / 1e9:,.1f} GB, but the limit is {most / 1e9:,.1f} GB; "
            f"{remedy} lower {'`per_class`' if settings.free == 'all' else '`free`'}"
        )
    return rows * per_row


def machine_memory() -> float:
    """Return the bytes of memory that this machine has, or that a container allows."""
    sizes = [psutil.virtual_memory().total]
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            sizes.append(int(path.read_text()))
    return float(min(sizes))
