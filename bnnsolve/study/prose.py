"""Write the sentences of the report, each drawn from the measurements."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from bnnsolve.encoding.labels import Classes
from bnnsolve.study.conduct import Study
from bnnsolve.study.layers import elimination_scale
from bnnsolve.study.protocol import PENALTIES

OVERFITTING = 1.05  # the final validation error over the least
LONGEST_NAME = 32
LONGEST_LIST = 150  # bytes, since characters that take more of them are also wider


def shorten(name: str, most: int = LONGEST_NAME) -> str:
    """Return a name on one line, cut to a length."""
    name = " ".join(name.split())
    return name if len(name) <= most else name[: most - 1] + "…"


def _listed(names: Iterable[str], most: int) -> str:
    names = list(names)
    if sum(len(shorten(name).encode()) for name in names[:most]) > LONGEST_LIST:
        most = 3
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(f"“{shorten(name)}”" for name in names[:most]) + more


def error_name(study: Study) -> str:
    """Name the error that the networks minimise."""
    return "cross-entropy" if study.settings.output == "softmax" else "squared error"


def test_figure(study: Study, error: float) -> str:
    """Write a test error as a percentage of wrong classes, or as a squared error."""
    return f"{100 * error:.2f}%" if study.data.training.classifies else f"{error:.4g}"


def on_the_data(study: Study) -> str:
    """Describe the target, the columns and the split."""
    data, rows, encoder = study.data, study.data.training, study.data.training.encoder
    if isinstance(target := encoder.target, Classes):
        task = f"one of {len(target.names)} classes: {_listed(target.names, 10)}"
    else:
        task = (
            f"a quantity with mean {target.mean:.4g} and standard deviation {target.deviation:.4g}"
        )
    kinds = Counter(feature.type_name for feature in encoder.features)
    columns = ", ".join(f"{count} of type {kind}" for kind, count in kinds.items())
    left_out = f" Left out as identifiers, free text or constant: {_listed(encoder.left_out, 4)}."
    origin = f"from {shorten(data.test_source.name)}" if data.test_source else "drawn at random"
    return (
        f"The file has {len(data.table):,} rows. The target, column “{shorten(encoder.label)}”, "
        f"is {task}. Input columns: "
        f"{columns}.{left_out if encoder.left_out else ''} "
        f"The {len(rows.table):,} training rows are split into {len(rows.learning):,} for "
        f"learning and {len(rows.validation):,} for validation; {len(data.test):,} test rows are "
        f"{origin}. "
        f"{'Equal sequences stay on one side of a split. ' if 'letters' in kinds else ''}Numbers "
        "are standardised and categories get a 1-of-n code, fitted on the training rows only."
    )


def on_the_network(study: Study) -> str:
    """Describe the network and its training."""
    settings, layers = study.settings, study.networks["unregularised"].layers
    inputs, outputs = len(layers.to_hidden) - 1, layers.to_output.shape[1]
    scaled = "" if study.data.training.classifies else " of the standardised target"
    return (
        f"{inputs} inputs feed one hidden layer of {settings.hidden} {settings.activation} units, "
        f"and those feed {outputs} {settings.output} output{'s' * (outputs > 1)}: N = "
        f"{settings.hidden * (inputs + outputs):,} weights, and {settings.hidden + outputs} "
        "thresholds, which are weights from a unit fixed at −1. Backpropagation runs on "
        f"mini-batches of {settings.batch}, at a rate of {settings.rate:g} per example with "
        f"momentum {settings.momentum:g}, until the learning error has converged; the rate is "
        f"then lowered twice to settle it. Each network is the best of {settings.restarts} "
        f"restarts by validation error. The plots show the mean {error_name(study)}{scaled}, "
        "without any penalty."
    )


def overfits(study: Study) -> bool:
    """Say whether the unregularised network's validation error rises again."""
    run = study.candidates["unregularised"].run
    return run.validation_error > OVERFITTING * run.least_validation_error + 1e-4


def on_no_regularisation(study: Study) -> str:
    """Say how the unregularised network converged, and whether it overfits."""
    run = study.candidates["unregularised"].run
    opening = f"The learning error converges to {run.learning_error:.3g} in {run.epochs:,} epochs. "
    if overfits(study):
        return opening + (
            f"The validation error is least at epoch {run.freezing_epoch:,}, at "
            f"{run.least_validation_error:.3g}, and then rises to {run.validation_error:.3g}: "
            "the network overfits."
        )
    return opening + (
        f"The validation error ends at {run.validation_error:.3g}, close to its least, so no "
        f"overfitting shows. Try more hidden units, such as {2 * study.settings.hidden}."
    )


def on_early_stopping(study: Study) -> str:
    """Say where training was stopped, and what that gained."""
    run = study.candidates["early_stopping"].run
    return (
        f"The best restart is frozen at epoch {run.freezing_epoch:,} of {run.epochs:,}, with a "
        f"validation error of {run.least_validation_error:.3g} and a learning error of "
        f"{run.curves[run.freezing_epoch, 0]:.3g}. Left to converge, its validation error ends at "
        f"{run.validation_error:.3g}."
    )


def on_the_search(study: Study) -> str:
    """Say which λ was best for each penalty."""
    settings = study.settings
    folds = "the leave-one-out" if settings.folds == "loo" else settings.folds
    over = f"{folds} folds" if folds else f"{settings.runs} runs"
    sentences = [f"Each point is a mean over {over}, trained to convergence."]
    for name, formula in zip(PENALTIES, ("λ·Σw²", "λ·Σw²/(1/N + w²)"), strict=True):
        points, best = study.candidates[name].search, study.candidates[name].best_point
        edge = ", the end of the range searched" if best in (points[0], points[-1]) else ""
        sentences.append(
            f"For {study.scores[name].title}, {formula}, the validation error is least at λ = "
            f"{best.strength:.2g}{edge}: {best.validation_error:.3g}, against "
            f"{points[0].validation_error:.3g} at the smallest λ and "
            f"{points[-1].validation_error:.3g} at the largest."
        )
    return " ".join(sentences)


def on_the_penalties(study: Study) -> str:
    """Say how training ended at the best λ."""
    sentences = []
    for name in PENALTIES:
        run = study.candidates[name].run
        weights = np.concatenate([matrix[:-1].ravel() for matrix in run.layers])
        small = np.mean(weights**2 < elimination_scale(run.layers) / 100)
        sentences.append(
            f"With {study.scores[name].title} the validation error ends at "
            f"{run.validation_error:.3g} after {run.epochs:,} epochs (least: "
            f"{run.least_validation_error:.3g}), and {small:.0%} of the weights are all but zero."
        )
    return " ".join(sentences)


def results_table(study: Study) -> list[list[str]]:
    """Return a header, and a line for each model."""
    error = "test error" if study.data.training.classifies else "test MSE"
    table = [["model", "λ", "validation", error, "normalised loss", "bytes"]]
    for name, score in study.scores.items():
        candidate = study.candidates.get(name)
        table.append(
            [
                score.title + " *" * (name == study.chosen),
                f"{candidate.strength:.2g}" if candidate and candidate.strength else "",
                f"{candidate.mean_validation_error:.4g}" if candidate else "",
                test_figure(study, score.test_error),
                f"{score.normalised_loss:.4f}",
                f"{score.bytes:,}",
            ]
        )
    return table


def on_the_table(study: Study) -> str:
    """Explain the table of results."""
    if study.data.training.classifies:
        divisor = "the errors by those of always predicting the test set's largest class"
    else:
        divisor = "the squared error by that of always predicting the mean of the test targets"
    return (
        f"* Chosen by the validation error ({error_name(study)}), which is shown as a mean over "
        "the restarts. The best restart was scored once on the test rows, "
        f"after every choice was frozen. DELVE's normalised loss divides {divisor}. All models "
        "learn from the learning rows. A real number counts 4 bytes, and standardisation nothing. "
        "The size of a binary or sparse network is that of its C tables, cut points included."
    )


def verdict(study: Study) -> str:
    """Say which regularisation won on the test rows, if any did."""
    scores, leader = study.scores, study.scores[study.leader].title
    scale, unit = (100, " points") if study.data.training.classifies else (1, "")
    gaps = " and ".join(
        f"{scores[name].title} by {scale * gap.mean:.3g}{unit} ({scale * gap.low:.3g} to "
        f"{scale * gap.high:.3g})"
        for name, gap in study.differences.items()
    )
    level = [scores[name].title for name, gap in study.differences.items() if gap.low <= 0]
    if study.winner:
        opening = f"{leader.capitalize()} won on this data."
    else:
        names = ", ".join([leader, *level[:-1]]) + f" and {level[-1]}"
        opening = f"{names.capitalize()} cannot be told apart on this data."
    return (
        f"{opening} On the test rows, {leader} leads {gaps}; the paired intervals hold together "
        "at 95%."
    )


def conclusion(study: Study) -> list[str]:
    """Return the paragraphs that end the report."""
    scores, chosen = study.scores, study.scores[study.chosen]
    others = [score for name, score in scores.items() if name not in study.networks]
    comparison = (
        f"Validation chose the {chosen.title} network, which has "
        f"{test_figure(study, chosen.test_error)} on the test rows, against "
        f"{test_figure(study, scores['unregularised'].test_error)} with no regularisation. Beside "
        "it: "
        + "; ".join(f"{score.title}, {test_figure(study, score.test_error)}" for score in others)
        + "."
    )
    if yardstick := scores.get("binary"):
        comparison += (
            f" The {yardstick.title} is what bnnsolve trains by default. It takes "
            f"{yardstick.bytes:,} bytes, and the chosen network {chosen.bytes:,}."
        )
    known = study.data.source.known
    published = (
        [f"Published, from other training rows or splits: {known.published}"]
        if known and known.published
        else []
    )
    return [verdict(study), comparison, *published]
