"""A run's record: how its weights came about."""

from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from msgspec import to_builtins

from bnnsolve.model import weights_digest
from bnnsolve.runs.job import Job
from bnnsolve.runs.record import FORMAT, Record
from bnnsolve.runs.store import Stored
from bnnsolve.training.accuracy import Accuracy
from bnnsolve.training.train import Training
from bnnsolve.versions import versions


@dataclass
class Recorder:
    job: Job
    path: Path  # of the weights
    command: str
    settings: Record | None = None  # for weights that no search of ours has found
    started: str = field(default_factory=lambda: datetime.now(UTC).isoformat())

    def checkpoint(self, training: Training, restarts: Record | None = None) -> None:
        self._save(training, restarts, "running", None)

    def finish(self, training: Training, restarts: Record | None = None) -> Stored:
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
        status = "interrupted" if training.outcome.interrupted else "finished"
        return self._save(training, restarts, status, held_out)

    def _save(
        self, training: Training, restarts: Record | None, status: str, held_out: Record | None
    ) -> Stored:
        job, network, outcome = self.job, training.network, training.outcome
        record = {
            "format": FORMAT,
            "status": status,
            "started": self.started,
            "command": self.command,
            "weights": {
                "sha256": weights_digest(network.network.weights),
                "classes": len(network.encoder.classes.names),
                "per_class": network.network.architecture.per_class,
                "inputs": network.encoder.width,
            },
            "data": {
                "source": job.source.reference.source,
                "file": job.source.path.name,
                "sha256": job.source.sha256,
                "fingerprint": job.table.fingerprint,
                "rows": len(job.table),
                "header": job.table.named and not job.source.known,
                "sample": False,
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
            "settings": self.settings or asdict(outcome.settings),
            "versions": versions(),
            "search": to_builtins(outcome.report),
            "restarts": restarts,
            "encoder": network.encoder.to_json(),
        }
        stored = Stored(self.path, network.network.weights, record)
        stored.write()
        return stored
