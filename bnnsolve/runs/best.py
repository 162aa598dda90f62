"""best.txt and best.json: a copy of the champion among runs with the same rows and shape."""

import contextlib
import shutil
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from bnnsolve.errors import InputError
from bnnsolve.files import checksum
from bnnsolve.runs.stored import Record, Stored, read_record, record_path

BEST = "best.txt"
WEIGHTS = "weights.txt"


class Verdict(NamedTuple):
    holds: Record | None  # the record of what best.txt now holds
    reason: str
    kept: Path | None = None  # where the earlier best.txt went, if it was nowhere else


def update_best(out: Path, run: Stored) -> Verdict:
    assert run.record
    best = out / BEST
    with FileLock(out / ".best.lock"):
        incumbent = _open_quietly(best)
        records = _records(out)
        held = incumbent.record if incumbent else None
        if held:
            records[best] = held
        if best.exists() and (reason := _reason_to_abstain(run.record, list(records.values()))):
            return Verdict(held, reason)

        rivals = [
            path for path, record in records.items() if _contest(record) == _contest(run.record)
        ]
        rivals.sort(key=lambda path: _rank(records[path]))
        # A folder that has been tampered with since its run is passed over.
        champion = next(s for s in map(_open_quietly, rivals) if s and s.record)
        assert champion.record
        kept = None
        if champion.record != held:
            copies = (
                _open_quietly(path) for path, r in records.items() if r == held and path != best
            )
            if best.exists() and not any(copy and copy.record for copy in copies):
                kept = _keep(best)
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


def _contest(record: Record) -> tuple[str, int]:
    return record["training"]["fingerprint"], record["weights"]["per_class"]


def _rank(record: Record) -> tuple[float, str]:
    """Training accuracy would prefer overfitted networks, and held-out rows must not choose."""
    return -record["training"]["robust_accuracy"], record["started"]


def _records(out: Path) -> dict[Path, Record]:
    records = {}
    for path in sorted(out.glob(f"*/{WEIGHTS}")):
        with contextlib.suppress(InputError, OSError):
            records[path] = read_record(record_path(path))
    return records


def _open_quietly(path: Path) -> Stored | None:
    try:
        return Stored.open(path)
    except (InputError, OSError):
        return None


def _keep(best: Path) -> Path:
    kept = best.parent / f"kept-{checksum(best)[:12]}" / WEIGHTS
    kept.parent.mkdir(exist_ok=True)
    shutil.copyfile(best, kept)
    if record_path(best).exists():
        shutil.copyfile(record_path(best), record_path(kept))
    return kept
