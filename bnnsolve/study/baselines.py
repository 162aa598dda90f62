"""Fit a linear model and k-NN to the learning rows, and tune them on the validation rows."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from bnnsolve.study.dataset import TrainingRows
from bnnsolve.study.losses import row_losses

RIDGES = (0.01, 0.1, 1, 10, 100)
NEIGHBOURS = (1, 3, 5, 9, 15, 25, 45)


class Baseline(NamedTuple):
    """A baseline is a fitted model of scikit-learn's, with its size at 4 bytes a number."""

    title: str
    model: Any
    bytes: int


def fit_baselines(rows: TrainingRows) -> dict[str, Baseline]:
    """Return the best linear model and the best k-NN, by their validation loss."""
    inputs, truth = rows.halves.learning.inputs, rows.truth[rows.learning]

    def linear_models() -> Iterator[Baseline]:
        for ridge in RIDGES:
            model = (
                LogisticRegression(C=1 / ridge, max_iter=1000) if rows.classifies else Ridge(ridge)
            )
            model.fit(inputs, truth)
            title = "logistic regression" if rows.classifies else "ridge regression"
            yield Baseline(title, model, 4 * (model.coef_.size + model.intercept_.size))

    def neighbour_models() -> Iterator[Baseline]:
        kind = KNeighborsClassifier if rows.classifies else KNeighborsRegressor
        for k in (k for k in NEIGHBOURS if k <= len(truth)):
            yield Baseline(
                f"k-NN (k = {k})", kind(k).fit(inputs, truth), 4 * (inputs.size + len(truth))
            )

    def validation_loss(baseline: Baseline) -> float:
        answers = baseline.model.predict(rows.halves.validation.inputs)
        return float(row_losses(answers, rows.truth[rows.validation], rows.classifies).mean())

    with warnings.catch_warnings():
        # The weakest ridge need not converge on rows that a plane separates.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return {
            "linear": min(linear_models(), key=validation_loss),
            "knn": min(neighbour_models(), key=validation_loss),
        }
