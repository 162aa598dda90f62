"""The words in which a run is reported."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bnnsolve.encoding.encoder import Encoder
from bnnsolve.encoding.labels import Classes
from bnnsolve.runs.best import Verdict
from bnnsolve.runs.record import Record
from bnnsolve.runs.store import SAMPLE_WARNING
from bnnsolve.search.result import BatchReport, SearchResult, Snapshot
from bnnsolve.tables.sources import Source
from bnnsolve.tables.table import Table
from bnnsolve.training.accuracy import Accuracy

NAMES_SHOWN = 8


def describe_data(source: Source, table: Table, encoder: Encoder) -> Iterator[str]:
    header = " under a header" if table.named and not source.known else ""
    yield f"data: {source.title}, {len(table)} rows{header}"
    yield from (f"note: {note}" for note in table.notes)
    label = repr(encoder.label) if encoder.named else encoder.label
    names = getattr(encoder.target, "names", None)
    yield f"label: column {label}, " + (
        f"{len(names)} classes ({_some(names)})" if names else "a quantity"
    )
    if isinstance(encoder.target, Classes):
        yield from _describe_classes(table, encoder)
    for reason in dict.fromkeys(encoder.left_out.values()):
        columns = [name for name in encoder.left_out if encoder.left_out[name] == reason]
        yield f"left out as {reason}: column{'s' * (len(columns) > 1)} {_some(columns)}"


def _describe_classes(table: Table, encoder: Encoder) -> Iterator[str]:
    names, labels, column = (
        encoder.classes.names,
        encoder.targets(table),
        encoder.label_column(table),
    )
    spellings = {
        (number, column.spelling(code))
        for code, number in set(zip(column.codes.tolist(), labels.tolist(), strict=True))
    }
    if merged := [f"{text!r} as {names[n]!r}" for n, text in sorted(spellings) if text != names[n]]:
        yield f"note: reading labels {_some(merged)}"
    if lone := [
        repr(name) for name, count in zip(names, np.bincount(labels), strict=False) if count == 1
    ]:
        yield f"note: a single row has the label {_some(lone)}"


def _some(names: list[str]) -> str:
    return ", ".join(
        names if len(names) <= NAMES_SHOWN + 2 else [*names[:NAMES_SHOWN], "...", names[-1]]
    )


def describe_snapshot(snapshot: Snapshot, rows: int) -> str:
    percent = Accuracy(snapshot.correct, rows).percent
    return f"objective {snapshot.objective}, training accuracy {percent:.2f}%"


def describe_restarts(account: Record) -> Iterator[str]:
    for entry in account["runs"]:
        state = f"training accuracy {entry['accuracy']:.2f}%" if entry["finished"] else "unfinished"
        yield (
            f"restart {entry['number']} (seed {entry['seed']}): {state}, "
            f"robust accuracy {entry['robust_accuracy']:.2f}%"
        )
    yield f"kept: restart {account['chosen']} of {account['asked']}, the most robust"


def describe_search(outcome: SearchResult, encoder: Encoder, rows: int) -> Iterator[str]:
    settings, kinds = outcome.settings, outcome.report.neighbourhoods
    yield (
        f"network: {settings.per_class} perceptrons per class, {encoder.width} inputs "
        f"from {len(encoder.features)} columns"
    )
    yield (
        f"objective: margin {settings.margin}, noise {settings.noise:g}, blend {settings.blend:g}, "
        f"over {outcome.report.objective_rows} rows and copies"
    )
    for stage in outcome.report.stages:
        title = {"start": "at the start", "anneal": "after the warm start (annealing)"}.get(
            stage.stage, f"after the solver ({stage.stage})"
        )
        if stage.stage == settings.engine == "anneal":
            title = "after annealing"
        yield f"{title}, {stage.seconds:.2f} s: {describe_snapshot(stage, rows)}"
    if kinds:
        tried, optimal, exact, improving = (
            sum(getattr(kind, count) for kind in kinds)
            for count in ("tried", "optimal", "exact", "improving")
        )
        yield (
            f"subproblems: {tried} tried, {optimal} proved optimal "
            f"({optimal - exact} of them for a sample of the rows only), {improving} improving"
        )
    yield from describe_proofs(outcome)
    if outcome.interrupted:
        yield "interrupted: these are the best weights so far"


def describe_proofs(outcome: SearchResult) -> Iterator[str]:
    if outcome.report.batch:
        yield from _describe_batch(outcome.report.batch, outcome)
    yield from (f"proof: {proof.statement}" for proof in outcome.report.proofs)
    if outcome.settings.back_end and not outcome.report.proofs:
        yield "proof: none that these weights are optimal"


def _describe_batch(batch: BatchReport, outcome: SearchResult) -> Iterator[str]:
    whole, word = batch.rows == outcome.report.objective_rows, outcome.row_word
    rows = f"all {batch.rows} {word}" if whole else f"its batch of {batch.rows} {word} only"
    unit = "" if outcome.settings.margin else f" correct {word}"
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


def describe_interval(accuracy: Accuracy) -> str:
    low, high = accuracy.interval
    return f"{accuracy} (95% interval {low:.2f}% to {high:.2f}%)"


def without_encoder(record: Record) -> Record:
    return {key: value for key, value in record.items() if key != "encoder"}


def describe_weights(record: Record, weights: Path) -> Iterator[str]:
    training, held_out = record["training"], record["held_out"]
    yield f"training accuracy: {Accuracy(training['correct'], training['rows'])} (verified)"
    yield f"robust accuracy: {training['robust_accuracy']:.2f}% (on noisy copies; it ranks runs)"
    if held_out:
        figure = describe_interval(Accuracy(held_out["correct"], held_out["rows"]))
        rows = held_out["file"] or "the --holdout rows"
        if held_out["not_held_out"]:
            yield f"accuracy on {rows}: {figure}; not held out, since {held_out['not_held_out']}"
        else:
            yield f"held-out accuracy: {figure} on {rows}"
    yield f"weights: {weights}"


def describe_result(record: Record, weights: Path, best: Path, verdict: Verdict) -> Iterator[str]:
    yield from describe_weights(record, weights)
    if verdict.kept:
        yield f"the earlier {best.name} is kept as {verdict.kept}"
    holds = ""
    if verdict.holds and verdict.holds["weights"] != record["weights"]:
        robust = verdict.holds["training"]["robust_accuracy"]
        holds = f" ({verdict.holds['data']['file']}, robust accuracy {robust:.2f}%)"
    yield f"{best} holds {verdict.reason}{holds}"
    if record["data"]["sample"]:
        yield SAMPLE_WARNING
