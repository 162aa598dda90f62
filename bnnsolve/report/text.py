"""The words in which data, runs and scores are reported."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from bnnsolve.runs.best import Verdict
from bnnsolve.runs.record import Record
from bnnsolve.runs.store import StoredModel
from bnnsolve.search.result import BatchReport, SearchResult
from bnnsolve.training.dataset import Dataset
from bnnsolve.training.metrics import Accuracy, Scores
from bnnsolve.training.result import Restarts, Result

if TYPE_CHECKING:
    from bnnsolve.encoding.encoder import Encoder
    from bnnsolve.tables.sources import Source
    from bnnsolve.tables.table import Table
    from bnnsolve.training.forecast import Forecast

MOST_CLASSES_LISTED = 12


def describe_data(source: "Source", table: "Table", encoder: "Encoder") -> Iterator[str]:
    """Say which rows were read, and how their columns were understood."""
    header = " under a header" if table.named and not source.known else ""
    yield f"data: {source.title}, {len(table)} rows{header}"
    yield from (f"note: {note}" for note in (*source.notes, *table.notes))
    yield from encoder.describe(table)


def describe_dataset(dataset: Dataset) -> Iterator[str]:
    """Describe the rows of a run that has a source."""
    assert dataset.source
    return describe_data(dataset.source, dataset.whole or dataset.table, dataset.examples().encoder)


def describe_training(result: Result) -> Iterator[str]:
    """Say what was chosen, and credit each stage of the search with what it did."""
    search, shape = result.search, result.model.network.architecture
    settings, report = search.settings, search.report
    if result.selection and result.selection.statement:
        yield result.selection.statement
    if result.restarts:
        yield from _describe_restarts(result.restarts)
    yield (
        f"network: {shape.kind}, {shape.per_class} perceptrons per class, {shape.inputs} inputs "
        f"from {len(result.model.encoder.features)} columns"
    )
    shown = ("noise", "blend", "jitter", "price", "warp")
    terms = [f"{name} {value:g}" for name in shown if (value := getattr(settings, name))]
    terms += ["balanced classes"] * bool(settings.class_weight)
    yield (
        f"objective: {', '.join([f'margin {settings.margin}', *terms])}, "
        f"over {report.objective_rows} {search.row_word}"
    )
    titles = {"start": "at the start", "anneal": "after annealing"}
    if settings.back_end:
        titles["anneal"] = "after the warm start (annealing)"
    for stage in report.stages:
        yield (
            f"{titles.get(stage.stage, f'after the solver ({stage.stage})')}, "
            f"{stage.seconds:.2f} s: objective {stage.objective}, "
            f"training accuracy {Accuracy(stage.correct, len(result.examples)).percent:.2f}%"
        )
    if report.neighbourhoods:
        tried, optimal, exact, improving = (
            sum(getattr(kind, count) for kind in report.neighbourhoods)
            for count in ("tried", "optimal", "exact", "improving")
        )
        yield (
            f"subproblems: {tried} tried, {optimal} proved optimal "
            f"({optimal - exact} of them for a sample of the rows only), {improving} improving"
        )
    yield from describe_proofs(search)
    if search.interrupted:
        yield "interrupted: these are the best weights so far"


def describe_proofs(search: SearchResult) -> Iterator[str]:
    """Say what a solver has proved about the weights, and no more."""
    if search.report.batch:
        yield from _describe_batch(search.report.batch, search)
    yield from (f"proof: {proof.statement}" for proof in search.report.proofs)
    if search.settings.back_end and not search.report.proofs:
        yield "proof: none that these weights are optimal"


def describe_weights(stored: StoredModel) -> Iterator[str]:
    """Give the figures of a run's weights, and say where they are."""
    assert stored.record
    training, held_out = stored.record.training, stored.record.held_out
    yield f"training accuracy: {Accuracy(training.correct, training.rows)} (verified)"
    yield f"robust accuracy: {training.robust_accuracy:.2f}% (on perturbed rows; it ranks runs)"
    if held_out:
        figure = _with_interval(str(Accuracy(held_out.correct, held_out.rows)), held_out.interval)
        rows = held_out.file or "the rows that were set aside"
        if held_out.not_held_out:
            yield f"accuracy on {rows}: {figure}; not held out, since {held_out.not_held_out}"
        else:
            yield f"held-out accuracy: {figure} on {rows}"
        yield from describe_scores(
            held_out, balanced=bool(stored.record.settings.get("class_weight"))
        )
    yield f"size: {stored.record.weights.bytes:,} bytes, as the tables of a C header"
    yield f"weights: {stored.path}"


def describe_scores(scores: Scores, balanced: bool = False) -> Iterator[str]:
    """Set an accuracy beside its baseline, and give each class's recall and precision."""
    assert scores.baseline is not None and scores.balanced_accuracy is not None
    yield (
        f"accuracy {scores.accuracy:.2f}%, majority baseline {scores.baseline:.2f}%, "
        f"balanced accuracy {scores.balanced_accuracy:.2f}%"
    )
    if scores.accuracy < scores.baseline:
        yield (
            "the model is below the baseline: always answering the commonest class is more accurate"
            + ", which balanced classes do not aim for" * balanced
        )
    classes = scores.classes
    if len(classes) > MOST_CLASSES_LISTED:
        present = sorted((each for each in classes if each.rows), key=lambda each: each.recall or 0)
        classes = present[:MOST_CLASSES_LISTED]
        yield f"the {len(classes)} of {len(scores.classes)} classes with the lowest recall:"
    yield f"  {'recall':>7} {'precision':>9} {'rows':>8}  class"
    for each in classes:
        recall, precision = (
            "-" if x is None else f"{x:.1f}%" for x in (each.recall, each.precision)
        )
        yield f"  {recall:>7} {precision:>9} {each.rows:>8}  {each.label}"


def describe_verdict(verdict: Verdict, run: Record, best: Path) -> Iterator[str]:
    """Say what best.txt holds now, and what has made way for it."""
    if verdict.displaced:
        yield f"displaced: {_identify(verdict.displaced)}, which is kept as {verdict.kept}"
    elif verdict.kept:
        yield f"displaced: an earlier {best.name} with no record, which is kept as {verdict.kept}"
    other = verdict.holds if verdict.holds and verdict.holds.started != run.started else None
    yield f"{best} holds {verdict.reason}" + (f" ({_identify(other)})" if other else "")


def describe_forecast(forecast: "Forecast", measure: str, first_seed: int) -> Iterator[str]:
    """Give the folds' scores, and the score to expect on new rows."""
    from bnnsolve.training.forecast import HIDDEN_SIZES

    def spell(score: Accuracy) -> str:
        return str(score) if isinstance(score.correct, int) else f"{score.percent:.2f}%"

    if len(forecast.scores) == 1:
        yield from (f"fold {n}: {spell(score)}" for n, score in enumerate(forecast.scores[0], 1))
        figure = spell(forecast.totals[0])
    else:
        for number, total in enumerate(forecast.totals):
            folds = ", ".join(f"{score.percent:.2f}" for score in forecast.scores[number])
            yield f"seed {first_seed + number}: {spell(total)} (folds: {folds})"
        figure = f"{100 * forecast.share:.2f}% over {len(forecast.scores)} seeds"
    yield f"mean of the folds: {forecast.mean:.2f}% (standard deviation {forecast.deviation:.2f})"
    yield f"held-out {measure}: {_with_interval(figure, forecast.interval)}"
    for rows in HIDDEN_SIZES:
        low, high = forecast.hidden_range(rows)
        yield f"on {rows:,} new rows, expect {low:.2f}% to {high:.2f}% (19 times in 20)"


def as_json(record: Record) -> dict[str, Any]:
    """Return a record without the bulky parts that only predicting needs."""
    content: dict[str, Any] = msgspec.to_builtins(record)
    return {key: value for key, value in content.items() if key not in ("encoder", "network")}


def _identify(run: Record) -> str:
    weights = run.weights
    return (
        f"the run of {run.started[:19].replace('T', ' ')} UTC on {run.data.file}: {weights.kind}, "
        f"{weights.per_class} per class, robust accuracy {run.training.robust_accuracy:.2f}%"
    )


def _with_interval(figure: str, interval: tuple[float, float]) -> str:
    return f"{figure} (95% interval {interval[0]:.2f}% to {interval[1]:.2f}%)"


def _describe_restarts(restarts: Restarts) -> Iterator[str]:
    for run in restarts.runs:
        state = f"training accuracy {run.accuracy:.2f}%" if run.finished else "unfinished"
        yield (
            f"restart {run.number} (seed {run.seed}): {state}, "
            f"robust accuracy {run.robust_accuracy:.2f}%"
        )
    yield f"kept: restart {restarts.chosen} of {restarts.asked}, the most robust"


def _describe_batch(batch: BatchReport, search: SearchResult) -> Iterator[str]:
    whole, word = batch.rows == search.report.objective_rows, search.row_word
    rows = f"all {batch.rows} {word}" if whole else f"its batch of {batch.rows} {word} only"
    # With a margin, or a price on the weights, the objective is no count of rows.
    priced = search.network.architecture.kind == "sparse" and search.settings.price
    unit = "" if search.settings.margin or priced else f" correct {word}"
    found, fate = f"objective {batch.objective}{unit}, bound {batch.bound}", ""
    if batch.objective is None:
        found, fate = f"bound {batch.bound}{unit}", "the solver had no model in time"
    elif not batch.kept:
        fate = "worse on all the rows"
    yield (
        f"whole-network model, on {rows}: status {batch.status}, {found}"
        + (f"; {fate}, so the weights are as they were" if fate else "")
        + (f"; the gap that remains is {batch.gap}" if batch.gap else "")
    )
    if (margin := batch.max_margin) and batch.kept:
        yield f"margin: {margin.rows} {word} stay correct with any {margin.flips} inputs flipped"
