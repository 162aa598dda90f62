"""A run's folder and its record, saved as the search goes."""

import platform
import time
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from importlib import metadata
from itertools import count
from pathlib import Path

from bnnsolve import __version__
from bnnsolve.accuracy import Accuracy
from bnnsolve.network import weights_digest
from bnnsolve.runs.job import Job
from bnnsolve.runs.stored import FORMAT, Record, Stored
from bnnsolve.training import Training

LIBRARIES = ("numpy", "numba", "ortools", "python-sat")
SECONDS_BETWEEN_SAVES = 2.0
SAVING_SHARE = 0.02  # of the time, at most


def new_run_folder(out: Path, engine: str) -> Path:
    out.mkdir(parents=True, exist_ok=True)
    stem = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{engine}"
    for attempt in count(1):
        folder = out / (stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder


@dataclass
class Recorder:
    job: Job
    path: Path  # of the weights
    command: str
    started: str = field(default_factory=lambda: datetime.now(UTC).isoformat())
    next_save: float = SECONDS_BETWEEN_SAVES / 2  # on the search's clock
    saved_objective: int | None = None

    def checkpoint(self, training: Training) -> None:
        latest = training.outcome.history[-1]
        due = latest.seconds >= self.next_save and training.outcome.fraction < 1
        if due and latest.objective != self.saved_objective:
            began = time.perf_counter()
            self._save(training, "running", None)
            took = time.perf_counter() - began
            self.next_save = latest.seconds + max(SECONDS_BETWEEN_SAVES, took / SAVING_SHARE)
            self.saved_objective = latest.objective

    def finish(self, training: Training) -> Stored:
        """Score the held-out rows, for the first and only time."""
        job, held_out = self.job, None
        if job.held_out:
            accuracy = Accuracy(training.network.count_correct(job.held_out), len(job.held_out))
            held_out = {
                "file": job.test_source.path.name if job.test_source else None,
                "sha256": job.test_source.sha256 if job.test_source else None,
                **accuracy._asdict(),
                "accuracy": accuracy.percent,
                "interval": list(accuracy.interval),
                "not_held_out": job.leak,
            }
        return self._save(
            training, "interrupted" if training.outcome.interrupted else "finished", held_out
        )

    def _save(self, training: Training, status: str, held_out: Record | None) -> Stored:
        job, network, outcome = self.job, training.network, training.outcome
        record = {
            "format": FORMAT,
            "status": status,
            "started": self.started,
            "command": self.command,
            "weights": {
                "sha256": weights_digest(network.weights),
                "classes": len(network.encoder.classes.names),
                "per_class": network.per_class,
                "inputs": network.encoder.width,
            },
            "data": {
                "source": job.source.address,
                "file": job.source.path.name,
                "sha256": job.source.sha256,
                "fingerprint": job.data_fingerprint,
                "rows": len(job.table),
                "header": job.table.named and not job.source.known,
                "sample": job.source.is_sample,
            },
            "training": {
                **training.accuracy._asdict(),
                "accuracy": training.accuracy.percent,
                "robust_accuracy": training.robust_accuracy().percent,
                "holdout": job.holdout,
                "fingerprint": job.training.fingerprint,
                "rows_seen": job.rows_seen,
            },
            "held_out": held_out,
            "settings": asdict(outcome.settings),
            "versions": {
                "bnnsolve": __version__,
                "python": platform.python_version(),
                **{name: metadata.version(name) for name in LIBRARIES},
            },
            "search": outcome.to_json(),
            "encoder": network.encoder.to_json(),
        }
        stored = Stored(self.path, network.weights, record)
        stored.write()
        return stored
