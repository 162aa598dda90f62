"""best.txt and best.json: a copy of the champion among runs with the same rows and shape."""

import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from bnnsolve.errors import InputError
from bnnsolve.files import checksum, remove_drafts, write_atomically
from bnnsolve.runs.pair import record_path
from bnnsolve.runs.record import Record, read_standing
from bnnsolve.runs.store import Stored

BEST = "best.txt"
WEIGHTS = "weights.txt"
LOCK = ".best.lock"
PATIENCE = 1.0  # seconds that a run which was told to stop may still wait for the lock


class Verdict(NamedTuple):
    holds: Record | None  # the record of what best.txt now holds
    reason: str
    kept: Path | None = None  # where the earlier best.txt went, if it was nowhere else


def find_weights(run: Path) -> Path:
    """The weights that are meant by a run's folder, a results folder, a record or weights."""
    if not run.is_dir():
        return run.with_suffix(".txt") if run.suffix == ".json" and run.is_file() else run
    for name in (WEIGHTS, BEST):
        if (run / name).is_file():
            return run / name
    runs = sorted(path.parent for path in run.glob(f"*/{WEIGHTS}"))
    hint = f"; name one of its runs, such as {runs[-1]}" if runs else ""
    raise InputError(f"{run} holds no {WEIGHTS} or {BEST}{hint}")


def update_best(out: Path, run: Stored, stop: threading.Event | None = None) -> Verdict:
    """Runs that share `out` take turns. Once `stop` is set, this one gives up on a long wait."""
    while True:
        with suppress(Timeout), FileLock(out / LOCK, timeout=PATIENCE):
            return _update(out / BEST, run)
        if stop and stop.is_set():
            return Verdict(
                None,
                "what it held before, since another run has it locked; "
                "these weights compete at the end of the next run",
            )


def _update(best: Path, run: Stored) -> Verdict:
    assert run.record
    incumbent, records = _open_whole(best), _survey(best.parent)
    held = incumbent.record if incumbent else None
    others = [run.record, *records.values(), *([held] if held else [])]
    if best.exists() and (reason := _reason_to_abstain(run.record, others)):
        return Verdict(held, reason)

    # A copy of a checkpoint gives way to what its run has become, for better or worse.
    spare = held is not None and _has_folder(held, records)
    if held and not spare:
        records[best] = held
    champion = _champion(run, records)
    assert champion.record
    kept = None
    if champion.record != held and best.exists() and not spare:
        kept = _keep(best, incumbent)
    # A run that was killed while it replaced the pair may have left the record hidden.
    if champion.record != held or not record_path(best).exists():
        replace(champion, path=best).write()
    if champion.record["weights"] == run.record["weights"]:
        return Verdict(champion.record, "this run's weights", kept)
    return Verdict(
        champion.record, "an earlier run on the same rows, which is at least as robust", kept
    )


def _reason_to_abstain(run: Record, others: list[Record]) -> str | None:
    if run["training"]["holdout"] and any(
        other["data"]["fingerprint"] == run["data"]["fingerprint"]
        and not other["training"]["holdout"]
        for other in others
    ):
        return "what it held before, since there are weights trained on all of this data"
    if run["data"]["sample"] and not all(other["data"]["sample"] for other in others):
        return "what it held before, since there are weights trained on other data than the sample"
    return None


def _champion(run: Stored, records: dict[Path, Record]) -> Stored:
    """Only what is opened counts: a rival may be damaged, or have saved again since the survey."""
    assert run.record
    contest, champion, to_beat = _contest(run.record), run, _rank(run.record)
    for path, surveyed in sorted(records.items(), key=lambda entry: _rank(entry[1])):
        if _contest(surveyed) != contest or _rank(surveyed) >= to_beat:
            continue
        rival = _open_whole(path)
        if rival and rival.record and _rank(rival.record) < to_beat:
            champion, to_beat = rival, _rank(rival.record)
    return champion


def _contest(record: Record) -> tuple[str, int]:
    return record["training"]["fingerprint"], record["weights"]["per_class"]


def _rank(record: Record) -> tuple[float, str]:
    """Training accuracy would prefer overfitted networks, and held-out rows must not choose."""
    return -record["training"]["robust_accuracy"], record["started"]


def _has_folder(held: Record, records: dict[Path, Record]) -> bool:
    """Whether a folder holds these weights intact, or a later save of their run."""
    return any(
        (record["started"], _contest(record)) == (held["started"], _contest(held))
        and (held["status"] == "running" or record["weights"] == held["weights"])
        and _open_whole(path)
        for path, record in records.items()
    )


def _survey(out: Path) -> dict[Path, Record]:
    """The record in each run's folder. Old drafts of killed runs are cleared away in passing."""
    records = {}
    for path in sorted(folder / WEIGHTS for folder in out.iterdir()):
        record = None
        with suppress(InputError, OSError):
            try:
                record = read_standing(record_path(path))
            except FileNotFoundError:
                record = Stored.open(path).record  # it may be hidden
            if record and path.is_file():
                records[path] = record
        if not record or record["status"] == "running":
            remove_drafts(path)
            remove_drafts(record_path(path))
    return records


def _open_whole(path: Path) -> Stored | None:
    """Sound weights with a sound record, or None."""
    try:
        stored = Stored.open(path)
    except (InputError, OSError):
        return None
    return stored if stored.record else None


def _keep(best: Path, incumbent: Stored | None) -> Path:
    kept = best.parent / f"kept-{checksum(best)[:12]}" / WEIGHTS
    if incumbent:
        replace(incumbent, path=kept).write()
        return kept
    # Whatever these files are, they may be somebody's only copy.
    write_atomically(kept, best.read_bytes())
    if record_path(best).is_file() and not record_path(kept).exists():
        write_atomically(record_path(kept), record_path(best).read_bytes())
    return kept
