"""best.txt and best.json: a copy of the best of the runs on the same rows."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from bnnsolve.errors import InputError
from bnnsolve.files import checksum, remove_drafts, write_atomically
from bnnsolve.model import Model
from bnnsolve.runs.record import Record, Standing, read_standing
from bnnsolve.runs.replace import record_path
from bnnsolve.runs.store import BEST, WEIGHTS, StoredModel, open_model
from bnnsolve.search.settings import Settings

LOCK = ".best.lock"
PATIENCE = 1.0  # seconds that a run which was told to stop may still wait for the lock
UNCHANGED = "what it held before, since "

# The least is the best. Training accuracy would prefer overfitted networks, and held-out rows
# must not choose, so the score is the robust accuracy. The earlier run wins a tie.
Rank = tuple[bool, float, str]


@dataclass(frozen=True)
class Verdict:
    """What best.txt holds after a run."""

    reason: str  # completes the sentence "best.txt holds ..."
    holds: Record | None = None
    displaced: Record | None = None  # what it held before, if that was another run
    kept: Path | None = None  # where that is now


@dataclass(frozen=True)
class Entry:
    """A run that has ended, with the terms on which earlier runs compete with it."""

    stored: StoredModel
    asked: Settings  # a rival must have the kind of network, and the size, that were asked for
    score: Callable[[Model], float]  # for a rival whose own score was worked out in another way

    @property
    def record(self) -> Record:
        """Return the run's record."""
        assert self.stored.record
        return self.stored.record

    def may_compete(self, rival: Standing) -> bool:
        """Say whether a run trained on the same rows, and gives what this one was asked for."""
        own, asked, weights = self.record, self.asked, rival.weights
        if rival.training.table:
            same_rows = rival.training.table == own.training.table
        else:
            same_rows = _split(rival) == _split(own)
        # A network that can be submitted is never given up for one that cannot.
        wanted = (rival.suits_the_judge and not own.suits_the_judge) or (
            asked.network in ("auto", weights.kind)
            and asked.per_class in (None, weights.per_class)
            and (asked.max_bytes is None or 0 < (weights.bytes or 0) <= asked.max_bytes)
        )
        return same_rows and wanted and rival.training.improved

    def rank(self, rival: StoredModel) -> Rank | None:
        """Rank a run, or return None if it turns out to learn from other columns or classes."""
        record, own, other = rival.record, self.stored.model.encoder, rival.model.encoder
        if not (record and self.may_compete(record)):
            return None
        if record.training.ranking == self.record.training.ranking:
            return _rank(record, record.training.robust_accuracy)
        columns = {feature.name for feature in own.features}
        if (other.label, other.classes.names) == (own.label, own.classes.names) and (
            {feature.name for feature in other.features} <= columns
        ):
            with suppress(InputError):
                return _rank(record, self.score(rival.model))
        return None


def update_best(out: Path, entry: Entry, stop: threading.Event | None = None) -> Verdict:
    """Let a run compete. Runs that share `out` take turns, and a stopped one waits only briefly."""
    if not entry.record.training.improved:
        return Verdict(UNCHANGED + "no search improved on the start")
    while True:
        with suppress(Timeout), FileLock(out / LOCK, timeout=PATIENCE):
            return _update(out / BEST, entry)
        if stop and stop.is_set():
            later = "these weights compete at the end of the next run"
            return Verdict(f"{UNCHANGED}another run has it locked; {later}")


def _update(best: Path, entry: Entry) -> Verdict:
    incumbent, runs = _open_sound(best), _survey(best.parent)
    held = incumbent.record if incumbent else None
    if best.exists() and (reason := _reason_to_abstain(entry.record, held, [*runs.values()])):
        return Verdict(UNCHANGED + reason, held)

    # A copy of a checkpoint gives way to what its run has become, for better or worse.
    home = _folder_of(held, runs) if held else None
    champion = _champion(entry, runs | ({best: held} if held and not home else {}))
    winner = champion.record
    assert winner
    replaced = best.exists() and winner != held
    if replaced and not home:
        home = _keep(best, incumbent)
    # A run that was killed while it replaced the two files may have left the record hidden.
    if winner != held or not record_path(best).exists():
        champion.write(best)

    if champion.model == entry.stored.model:
        reason = "this run's weights"
    elif winner.suits_the_judge and not entry.record.suits_the_judge:
        reason = "an earlier run on the same rows, since that one can be submitted"
    else:
        reason = "an earlier run on the same rows, which is at least as robust"
    if replaced and not (held and held.started in (winner.started, entry.record.started)):
        return Verdict(reason, winner, held, home)
    return Verdict(reason, winner)


def _reason_to_abstain(run: Record, held: Record | None, runs: list[Standing]) -> str | None:
    def on_this_data(other: Standing) -> bool:
        return other.data.fingerprint == run.data.fingerprint or (
            other.data.sha256 == run.data.sha256 and not other.training.table
        )

    if run.training.holdout and any(
        on_this_data(other) and other.training.improved and not other.training.holdout
        for other in [*runs, *([held] if held else [])]
    ):
        return "there are weights trained on all of this data"
    if held and held.suits_the_judge and not run.suits_the_judge:
        same = held.data.sha256 == run.data.sha256 or on_this_data(held)
        return "that can be submitted, and this run's shape cannot" if same else None
    return None


def _champion(entry: Entry, runs: dict[Path, Standing]) -> StoredModel:
    """Only what is opened counts: a rival may be damaged, or have saved again since the survey."""

    def hope(run: Standing) -> Rank:
        known = run.training.ranking == entry.record.training.ranking
        return _rank(run, run.training.robust_accuracy if known else 100)

    champion, to_beat = entry.stored, hope(entry.record)
    for path, run in sorted(runs.items(), key=lambda item: hope(item[1])):
        if entry.may_compete(run) and hope(run) < to_beat and (rival := _open_sound(path)):
            rank = entry.rank(rival)
            if rank and rank < to_beat:
                champion, to_beat = rival, rank
    return champion


def _rank(run: Standing, score: float) -> Rank:
    return not run.suits_the_judge, -score, run.started


def _split(run: Standing) -> tuple[object, ...]:
    """Tell which rows a run trained on, for records of format 1, which have no typed checksum."""
    seed = run.training.holdout and run.settings.get("seed")
    return run.data.sha256, run.training.rows, run.training.holdout, seed


def _folder_of(held: Record, runs: dict[Path, Standing]) -> Path | None:
    """Find these weights intact in a run's folder, or else a later save of their run."""
    for path, run in runs.items():
        same = held.status == "running" or run.weights == held.weights
        if run.started == held.started and same and _open_sound(path):
            return path
    return None


def _survey(out: Path) -> dict[Path, Standing]:
    """Read the record in each run's folder, and clear away the old drafts of killed runs."""
    runs = {}
    for path in sorted(folder / WEIGHTS for folder in out.iterdir()):
        run: Standing | None = None
        with suppress(InputError, OSError):
            try:
                run = read_standing(record_path(path))
            except FileNotFoundError:
                run = open_model(path).record  # it may be hidden
            if run and path.is_file():
                runs[path] = run
        if not run or run.status == "running":
            remove_drafts(path)
            remove_drafts(record_path(path))
    return runs


def _open_sound(path: Path) -> StoredModel | None:
    try:
        stored = open_model(path)
    except (InputError, OSError):
        return None
    return stored if stored.record else None


def _keep(best: Path, incumbent: StoredModel | None) -> Path:
    kept = best.parent / f"kept-{checksum(best)[:12]}" / WEIGHTS
    if incumbent:
        return incumbent.write(kept).path
    # Whatever these files are, they may be somebody's only copy.
    write_atomically(kept, best.read_bytes())
    if record_path(best).is_file() and not record_path(kept).exists():
        write_atomically(record_path(kept), record_path(best).read_bytes())
    return kept
