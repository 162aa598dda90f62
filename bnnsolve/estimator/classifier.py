"""This module offers the network as a scikit-learn classifier."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from bnnsolve.analysis.effort import Effort
from bnnsolve.analysis.results import Certificates, Explanation, Overview
from bnnsolve.arrays import Floats, Signs
from bnnsolve.estimator import labels, old_pickles, parameters
from bnnsolve.estimator.labels import Labels
from bnnsolve.export.code import source_code
from bnnsolve.export.size import size_in_bytes
from bnnsolve.files import write_atomically
from bnnsolve.runs.recording import stored_model
from bnnsolve.runs.store import StoredModel, open_model, open_whole_record
from bnnsolve.search.settings import Settings
from bnnsolve.tables import limits
from bnnsolve.tables.frames import table_of
from bnnsolve.tables.table import Table
from bnnsolve.training.dataset import Dataset
from bnnsolve.training.train import train

FileName = str | PathLike[str]

TIE_BREAK = 1e-9  # of a vote
# A pickle holds the record in the place of these, since their classes may change with a release.
FROM_THE_RECORD = ("_stored", "network_", "record_", "outcome_", "weights_", "size_")

old_pickles.install_stand_ins()


class BNNClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """This classifier is a binary or sparse network, whose perceptrons vote for their class.

    It encodes numbers, text, dates, missing values and images as the command line does, and its
    parameters are the options of the same names. None leaves the choice to the data.

    Parameters
    ----------
    engine : "anneal", "cpsat" or "maxsat"
    time : seconds to search. A fit that is limited by time does not repeat exactly.
    rounds : counted work, in place of `time`. With neither, a fit takes a few seconds.
    network : "binary", "sparse", or "auto" to choose by validation.
    per_class : perceptrons for each class.
    max_bytes : the largest model to allow, as the tables of its C header.
    class_weight : "balanced", or a weight for each label.
    types : the type of some columns, such as {"zip": "category"}.
    bias : whether a binary network gets constant inputs.
    warp, pixel_groups : for images, how far to distort them and how to group their pixels.
    margin, noise, blend, emphasis, jitter, price : the objective.
    start : "anneal", or "random" for a solver with no warm start.
    batch, free, solver : the subproblems of "cpsat" and "maxsat".
    n_jobs, workers : two names for the cores to use. None is all of them.
    random_state : an int repeats a fit, given the same `rounds` and cores.

    Attributes
    ----------
    classes_ : the labels, sorted.
    network_ : the network, its encoder and its calibration.
    weights_ : perceptron x input, each -1 or +1, or also 0 in a sparse network.
    size_ : the bytes that the model takes in its C header.
    outcome_ : what each stage of the search did.
    record_ : the whole record of the run, with the settings that were chosen.
    """

    def __init__(
        self,
        engine: Literal["anneal", "cpsat", "maxsat"] = "anneal",
        *,
        time: float | None = None,
        rounds: int | None = None,
        network: Literal["auto", "binary", "sparse"] = "auto",
        per_class: int | None = None,
        max_bytes: int | None = None,
        class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
        types: Mapping[str | int, str] | None = None,
        bias: bool | None = None,
        warp: float | None = None,
        pixel_groups: int | Literal["contest"] | None = None,
        margin: int | None = None,
        noise: float | None = None,
        blend: float | None = None,
        emphasis: int | None = None,
        jitter: float | None = None,
        price: float | None = None,
        start: Literal["anneal", "random"] = "anneal",
        batch: int = Settings.batch,
        free: int | Literal["all"] | None = None,
        solver: str = Settings.solver,
        n_jobs: int | None = None,
        workers: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.engine = engine
        self.time = time
        self.rounds = rounds
        self.network = network
        self.per_class = per_class
        self.max_bytes = max_bytes
        self.class_weight = class_weight
        self.types = types
        self.bias = bias
        self.warp = warp
        self.pixel_groups = pixel_groups
        self.margin = margin
        self.noise = noise
        self.blend = blend
        self.emphasis = emphasis
        self.jitter = jitter
        self.price = price
        self.start = start
        self.batch = batch
        self.free = free
        self.solver = solver
        self.n_jobs = n_jobs
        self.workers = workers
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train a network. A weight of 0 removes its row. A failure leaves the model unfitted."""
        self._forget()
        try:
            self._fit(X, y, sample_weight)
        except BaseException:
            self._forget()
            raise
        return self

    def predict(self, X: ArrayLike) -> Labels:
        """Return each row's label."""
        inputs = self._inputs(X)
        predicted: Labels = self._labels[self.network_.network.classify(inputs)]
        return predicted

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return each row's probability of each of `classes_`. The predicted one is likeliest."""
        inputs = self._inputs(X)
        return self.network_.probabilities(inputs)[:, np.argsort(self._labels)]

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return each class's sum of outputs, or with two, the second's minus the first's."""
        inputs, order = self._inputs(X), np.argsort(self._labels)
        network = self.network_.network
        scores: Floats = 2.0 * network.votes(inputs)[:, order] - network.architecture.per_class
        if (np.diff(order) < 0).any():
            # A tie goes to the network's first class, which is then not the first of `classes_`.
            scores -= TIE_BREAK * order
        return scores[:, 1] - scores[:, 0] if len(order) == 2 else scores

    def certify(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        flips: int | None = None,
        columns: Sequence[str | int] = (),
        solver: str = Effort.solver,
        time: float = Effort.time,
    ) -> Certificates:
        """Find the fewest changes that alter each row's class, or only whether `flips` suffice.

        Only the `columns` may change, if any are named. With `y`, there is a certified accuracy.
        """
        from bnnsolve.analysis.certify import certify

        table = self._table(X, None if y is None else column_or_1d(y).astype(str))
        effort = Effort(solver, time, parameters.cores_of(self._given()))
        return certify(self.network_, table, flips=flips, columns=_names(columns), effort=effort)

    def explain(
        self,
        X: ArrayLike,
        *,
        columns: Sequence[str | int] = (),
        solver: str = Effort.solver,
        time: float = Effort.time,
    ) -> list[Explanation]:
        """Say why each row has its class, and find the smallest change that gives it another."""
        from bnnsolve.analysis.explain import explain

        table, effort = self._table(X), Effort(solver, time, parameters.cores_of(self._given()))
        return explain(self.network_, table, columns=_names(columns), effort=effort)

    def overview(self, X: ArrayLike | None = None) -> Overview:
        """Return a sparse network's rules, and rank the columns by their effect on any rows."""
        from bnnsolve.analysis.overview import overview

        check_is_fitted(self)
        return overview(self.network_, None if X is None else self._table(X))

    def save(self, path: FileName) -> None:
        """Write the model as one file, which `load` and every command take."""
        check_is_fitted(self)
        self._stored.save(Path(path))

    @classmethod
    def load(cls, path: FileName, *, per_class: int | None = None) -> Self:
        """Open a saved model, weights, a record or a run's folder, of this or an earlier version.

        `per_class` is for weights that have no record, if it is not 15.
        """
        stored = open_model(Path(path), per_class)
        shape, encoder = stored.model.network.architecture, stored.model.encoder
        model = cls(network=shape.kind, per_class=shape.per_class)
        model._adopt(stored, labels.labels_of(stored), loaded=True)
        names = [name for name in encoder.columns if name != encoder.label]
        model.n_features_in_ = len(names)
        if encoder.named:
            model.feature_names_in_ = np.array(names, object)
        _warn(stored.notes)
        return model

    def export(
        self, path: FileName | None = None, format: str | None = None, prefix: str = "bnn"
    ) -> str:
        """Return a C header or a contest submission, and write it to `path` if one is given.

        `format` is "c-header", "python", "c", "cpp" or "java". By default, the ending says which.
        """
        check_is_fitted(self)
        output = None if path is None else Path(path)
        code = source_code(self._stored, format, output, prefix)
        if output:
            write_atomically(output, code)
        return code

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        tags.input_tags.three_d_array = True
        tags.non_deterministic = self.time is not None
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        if not state.get("record_"):
            return state
        kept = {name: value for name, value in state.items() if name not in FROM_THE_RECORD}
        return kept | {"_record": self._stored.whole_record()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Parameters that are newer than the pickle get their defaults.
        state = vars(BNNClassifier()) | state
        content = state.pop("_record", None)
        self.__dict__.update(state)
        if content:
            self._adopt(open_whole_record(content), self._labels, self._loaded)
        elif "network_" in state and "_stored" not in state:
            named = "feature_names_in_" in state
            stored = old_pickles.migrated(self.network_, self.outcome_, self.classes_, named)
            self._adopt(stored, self.classes_, loaded=False)
            self.network = "binary"

    def _given(self) -> parameters.Parameters:
        return parameters.checked(self.get_params())

    def _fit(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> None:
        given = self._given()
        if y is None:
            raise ValueError("BNNClassifier requires y to be passed, but the target y is None")
        X, targets = _rows(X), column_or_1d(y, warn=True)
        validate_data(self, X, skip_check_array=True)
        check_consistent_length(X, targets)
        if targets.dtype == object and any(label is None for label in targets):
            raise ValueError("y holds None, but every row needs a label")
        check_classification_targets(targets)

        weights = parameters.row_weights(given, targets, sample_weight)
        kept, numbers = np.flatnonzero(weights), np.zeros(len(targets), np.int64)
        classes, numbers[kept] = labels.number_classes(targets[kept])
        if len(classes) < 2:
            raise ValueError("y has one class only, but training needs two or more")
        limits.check_classes("y", len(classes), "merge some of them")
        label = labels.label_name(getattr(y, "name", None), [*getattr(X, "columns", ())])
        table = table_of(X, labels.stand_ins(numbers), label).typed(given.get("types", {}))
        if np.ptp(weights[kept]):
            table = replace(table, row_weights=weights)

        dataset = Dataset(table.take(kept), parameters.columns_of(given, table.names[-1]))
        result = train(dataset, parameters.settings_of(given, len(kept)))
        stored = stored_model(labels.with_labels(result, classes), labels=labels.storable(classes))
        self._adopt(stored, classes, loaded=False)
        failure = result.search.solver_error
        _warn(
            [*stored.model.encoder.dropped, *([f"the solver failed: {failure}"] if failure else [])]
        )

    def _adopt(self, stored: StoredModel, classes: Labels, loaded: bool) -> None:
        """Become the given model, whose labels are in the order of its network's classes."""
        self._stored, self._labels, self._loaded = stored, classes, loaded
        self.classes_ = np.sort(classes)
        self.network_, self.record_ = stored.model, stored.record
        self.weights_, self.size_ = stored.model.network.weights, size_in_bytes(stored.model)
        self.outcome_ = stored.record.search if stored.record else None

    def _forget(self) -> None:
        for name in [*vars(self)]:
            if name.endswith("_") or name in ("_stored", "_labels", "_loaded"):
                delattr(self, name)

    def _inputs(self, X: ArrayLike) -> Signs:
        table = self._table(X)
        return self.network_.encoder.signs(table)

    def _table(self, X: Any, y: Labels | None = None) -> Table:
        """Return new rows as a table. A loaded model finds its columns as the commands do."""
        check_is_fitted(self)
        X, encoder = _rows(X), self.network_.encoder
        if not self._loaded:
            validate_data(self, X, reset=False, skip_check_array=True)
        if old_pickles.was_migrated(self.record_):
            X = old_pickles.as_then_read(X)
        return table_of(X, y, encoder.label).typed(self._given().get("types", {}))


def _rows(X: Any) -> Any:
    """Check the shape of some rows. A frame stays one, or its columns would lose their types."""
    if hasattr(X, "columns") and all(getattr(X, "shape", ())):
        return X
    return check_array(X, dtype=None, ensure_all_finite=False, accept_sparse="csc", allow_nd=True)


def _names(columns: Sequence[str | int]) -> list[str]:
    return [columns] if isinstance(columns, str) else [str(column) for column in columns]


def _warn(notes: Sequence[str]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=4)
