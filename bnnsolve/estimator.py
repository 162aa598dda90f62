"""The binary network as a scikit-learn classifier."""

import numbers
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from bnnsolve.arrays import Signs
from bnnsolve.encoding.examples import Examples
from bnnsolve.encoding.fitting import Columns, fit_encoder
from bnnsolve.encoding.labels import Classes
from bnnsolve.search.settings import DEFAULT_PER_CLASS, Settings
from bnnsolve.tables import limits
from bnnsolve.tables.read import array_columns, frame_columns
from bnnsolve.tables.table import Column, Table
from bnnsolve.training.train import train

LABEL = "\0label"  # no data frame's column is called this


class BNNClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A network with weights of -1 and +1, sign activations, and votes summed for each class.

    Numbers, categories and missing values are encoded as on the command line.

    Parameters
    ----------
    engine : "anneal", "cpsat" or "maxsat"
    time : seconds to search. A fit that is limited by time does not repeat exactly.
    rounds : counted work, in place of `time`. With neither, it follows from the size of the data.
    per_class : perceptrons for each class.
    margin, noise, blend, emphasis : the objective. None takes them from the data.
    start : "anneal", or "random" for a solver with no warm start.
    batch, free, solver : the subproblems of "cpsat" and "maxsat".
    workers : cores to use. None is all of them.
    random_state : an int repeats a fit, given the same `rounds` and `workers`.

    Attributes
    ----------
    classes_ : the labels, in the order of the network's classes.
    network_ : the weights and the fitted encoder.
    weights_ : perceptron x input, each -1 or +1.
    outcome_ : what each stage of the search did.
    """

    def __init__(
        self,
        engine: Literal["anneal", "cpsat", "maxsat"] = "anneal",
        *,
        time: float | None = None,
        rounds: int | None = None,
        per_class: int = DEFAULT_PER_CLASS,
        margin: int | None = None,
        noise: float | None = None,
        blend: float | None = None,
        emphasis: int = Settings.emphasis,
        start: Literal["anneal", "random"] = "anneal",
        batch: int = Settings.batch,
        free: int | Literal["all"] | None = None,
        solver: str = Settings.solver,
        workers: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.engine = engine
        self.time = time
        self.rounds = rounds
        self.per_class = per_class
        self.margin = margin
        self.noise = noise
        self.blend = blend
        self.emphasis = emphasis
        self.start = start
        self.batch = batch
        self.free = free
        self.solver = solver
        self.workers = workers
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        columns = self._columns(X, reset=True)
        targets = column_or_1d(y, warn=True)
        check_consistent_length(columns[0].codes, targets)
        if any(label is None for label in targets):
            raise ValueError("y holds None, but every row needs a label")
        check_classification_targets(targets)
        self.classes_, labels = np.unique(targets, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has one class only, but training needs two or more")
        limits.check_classes("y", len(self.classes_), "merge some of them")
        settings = self._settings(len(labels) * len(self.classes_))
        table = Table.of("X", [*columns, Column.of(LABEL, labels)], named=True)
        classes = Classes([str(number) for number in range(len(self.classes_))])
        examples = Examples.encode(table, fit_encoder(table, Columns(LABEL), classes))
        training = train(examples, settings)
        self.network_, self.outcome_ = training.network, training.outcome
        return self

    @property
    def weights_(self) -> Signs:
        return self.network_.network.weights

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        inputs = self._encode(X)
        labels: NDArray[Any] = self.classes_[self.network_.network.classify(inputs)]
        return labels

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """Each class's sum of outputs. With two classes, the second's minus the first's."""
        inputs = self._encode(X)
        scores = 2.0 * self.network_.network.votes(inputs) - self.per_class
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.non_deterministic = self.time is not None and self.rounds is None
        return tags

    def _encode(self, X: ArrayLike) -> Signs:
        check_is_fitted(self)
        return self.network_.encoder.signs(
            Table.of("X", self._columns(X, reset=False), named=False)
        )

    def _columns(self, X: Any, reset: bool) -> list[Column]:
        if hasattr(X, "iloc") and X.ndim == 2 and X.size:
            # As one array, a frame would lose the types of its columns.
            validate_data(self, X, reset=reset, skip_check_array=True)
            return frame_columns(X)
        return array_columns(
            validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)
        )

    def _settings(self, size: int) -> Settings:
        if self.start not in ("anneal", "random"):
            raise ValueError(f"start must be 'anneal' or 'random', not {self.start!r}")
        # NumPy's small integers would overflow in the search, and a bool would be compiled anew.
        chosen: dict[str, Any] = {
            name: int(value) if isinstance(value, numbers.Integral) else value
            for name, value in self.get_params().items()
            if value is not None
        }
        for name in ("time", "noise", "blend"):
            if not isinstance(chosen.get(name, 0), numbers.Real):
                raise ValueError(f"{name} must be a number, not {chosen[name]!r}")
        if not isinstance(chosen.get("solver", ""), str):
            raise ValueError(f"solver must be a name, not {self.solver!r}")
        seed = chosen.pop("random_state", None)
        if seed is None or seed is np.random or isinstance(seed, np.random.RandomState):
            seed = check_random_state(seed).randint(2**31)
        elif not (isinstance(seed, int) and 0 <= seed <= 2**63):
            raise ValueError(
                f"random_state must be a RandomState or an int from 0 to 2**63, not {seed!r}"
            )
        if self.time is None:
            chosen.setdefault("rounds", min(200, max(6, size // 250)))
        return Settings(**chosen, seed=int(seed))
