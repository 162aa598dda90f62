"""The one way to train. The command line, the estimator, `decode` and the study all come here."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime

from bnnsolve.errors import InputError
from bnnsolve.model import Model
from bnnsolve.progress import Listener, Stop, ignore
from bnnsolve.search.settings import Settings
from bnnsolve.search.solve import solve
from bnnsolve.training.calibration import calibrate, calibrate_on_training
from bnnsolve.training.checkpoints import Checkpoints
from bnnsolve.training.dataset import Dataset, Start
from bnnsolve.training.restarts import Search, Searches
from bnnsolve.training.result import Result, check_count
from bnnsolve.training.selection import Selection, row_weights_of, select
from bnnsolve.training.spread import ONE_SEARCH, Spread


def train(
    dataset: Dataset,
    settings: Settings,
    *,
    spread: Spread = ONE_SEARCH,
    search: Search = solve,
    listener: Listener = ignore,
    stop: Stop | None = None,
    checkpoint: Callable[[Result], None] | None = None,
) -> Result:
    """Choose what is left open, encode the rows, search, and verify the network.

    Set `stop` to finish early with the best network so far. `checkpoint` is given that network
    every few seconds, on a thread of its own.
    """
    stop, started = stop or Stop(), datetime.now(UTC).isoformat()
    selection = _select(dataset, settings, listener, stop)
    if selection and selection.model and stop.is_set():
        # There is no time for another search, so the best that validation trained is kept.
        dataset = replace(dataset, start=Start(selection.model, "validation", rows_seen=()))
    chosen = _with_shape(selection.settings if selection else settings, dataset)
    examples = dataset.examples("sparse" if chosen.network == "sparse" else "binary")
    searches = Searches(dataset, examples, chosen, spread)

    def result(finished: bool) -> Result:
        best, restarts = searches.best()
        check_count(best.network, examples, best.correct)
        if selection and selection.validation:
            calibration = calibrate(*selection.validation)
        else:
            weights = row_weights_of(examples, settings.class_weight)
            calibration = calibrate_on_training(
                best.network, examples.inputs, examples.labels, weights
            )
        model = Model(best.network, examples.encoder, calibration)
        return Result(
            dataset, settings, examples, model, best, selection, restarts, started, finished
        )

    checkpoints = Checkpoints(checkpoint and (lambda: checkpoint(result(False))), listener, stop)
    with checkpoints.running(settings.seconds):
        searches.run(search, checkpoints.hear, stop)
    return result(True)


def _select(
    dataset: Dataset, settings: Settings, listener: Listener, stop: Stop
) -> Selection | None:
    """Validation anneals, so it has no part in a run that is to be the solver's alone."""
    if dataset.start or settings.start == "random" or settings.free == "all":
        return None
    return select(dataset, settings, listener, stop)


def _with_shape(settings: Settings, dataset: Dataset) -> Settings:
    """Settle the kind of network. A start fixes it, and its size too."""
    if not (start := dataset.start):
        small = settings.max_bytes and not dataset.examples().encoder.is_contest
        sparse = small or settings.price is not None or settings.jitter is not None
        return (
            replace(settings, network="sparse")
            if sparse and settings.network == "auto"
            else settings
        )
    shape = start.model.network.architecture
    if settings.network not in ("auto", shape.kind):
        raise InputError(f"{start.name} is a {shape.kind} network, not a {settings.network} one")
    return replace(settings, network=shape.kind, per_class=shape.per_class)
