"""The options that spread many searches over cores or machines."""

from dataclasses import dataclass, replace
from typing import Annotated

from bnnsolve.cli.options import option
from bnnsolve.errors import InputError
from bnnsolve.search.settings import Settings

MOST_RESTARTS = 1000

Scheduler = Annotated[
    str | None, option("ADDRESS", "Run on this Dask scheduler's workers. [default: here]")
]


@dataclass(frozen=True)
class SpreadOptions:
    task_workers: Annotated[
        int, option("N", "Cores for each fold or restart.", min=1, max=1024)
    ] = 1
    scheduler: Scheduler = None

    def share(self, settings: Settings) -> tuple[Settings, int]:
        """The settings for each of many searches, and how many of them this machine runs at once.

        Counted rounds depend on a search's workers, so these owe nothing to where it runs.
        """
        if self.task_workers > settings.workers and self.scheduler is None:
            raise InputError(f"--task-workers is above --workers, which is {settings.workers}")
        slots = max(1, settings.workers // self.task_workers)
        return replace(settings, workers=self.task_workers), slots


@dataclass(frozen=True)
class RestartOptions(SpreadOptions):
    restarts: Annotated[
        int,
        option("N", "Searches, each of --time; the most robust wins.", min=1, max=MOST_RESTARTS),
    ] = 1
