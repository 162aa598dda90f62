"""How many searches a command makes, and where they run."""

from dataclasses import dataclass, replace

from bnnsolve.errors import InputError
from bnnsolve.search.settings import Settings

MOST_RESTARTS = 1000


@dataclass(frozen=True)
class Spread:
    """Folds and restarts are independent tasks, for this machine's cores or a Dask cluster."""

    restarts: int = 1
    task_workers: int = 1  # cores for each of several searches
    scheduler: str | None = None

    def share(self, settings: Settings) -> tuple[Settings, int]:
        """Return the settings for each of many searches, and how many run at once here.

        Counted rounds depend on a search's workers, so these owe nothing to where it runs.
        """
        if self.task_workers > settings.workers and self.scheduler is None:
            raise InputError(f"`task_workers` is above `workers`, which is {settings.workers}")
        slots = max(1, settings.workers // self.task_workers)
        return replace(settings, workers=self.task_workers), slots


ONE_SEARCH = Spread()


def reseeded(settings: Settings, number: int) -> Settings:
    """Return the settings for one of many searches, which take the given seed and the next ones."""
    return replace(settings, seed=(settings.seed + number) % (2**63 + 1))
