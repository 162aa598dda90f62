"""Turn the classifier's parameters into the options that training takes."""

import numbers
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, check_random_state
from sklearn.utils.class_weight import compute_sample_weight

from bnnsolve.arrays import Floats
from bnnsolve.encoding.fitting import Columns
from bnnsolve.search.settings import Settings, all_cores

Parameters = dict[str, Any]

# What `Settings` and `Columns` take on trust from the command line's parser.
KINDS: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(
        ("time", "noise", "blend", "jitter", "price", "warp"), (numbers.Real, "a number")
    ),
    "solver": (str, "a name"),
    "n_jobs": (int, "a whole number"),
    "types": (Mapping, "a dict from columns to types"),
    "bias": (bool, "True or False"),
}
# These keep a default fit within 2 s under 1,000 rows, and within 10 s above.
FEWEST_ROUNDS, MOST_ROUNDS, ROWS_FOR_A_ROUND = 12, 60, 80


def checked(parameters: Parameters) -> Parameters:
    """Return the parameters that are set, as plain Python values of the right kinds."""
    # NumPy's small integers would overflow in the search.
    given = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in parameters.items()
        if value is not None
    }
    for name, (kind, words) in KINDS.items():
        if name in given and not isinstance(given[name], kind):
            raise ValueError(f"`{name}` must be {words}, not {given[name]!r}")
    if given["start"] not in ("anneal", "random"):
        raise ValueError(f"`start` must be 'anneal' or 'random', not {given['start']!r}")
    groups = given.get("pixel_groups", "contest")
    if groups != "contest" and not (isinstance(groups, int) and groups > 0):
        raise ValueError(f"`pixel_groups` must be a number from 1 or 'contest', not {groups!r}")
    return given


def settings_of(given: Parameters, rows: int) -> Settings:
    """Return the search's settings. The default budget is counted, so that a seed repeats a fit."""
    names = {field.name for field in fields(Settings)}
    # A bool in the place of a number would have the kernels compiled anew.
    chosen: Parameters = {
        n: int(v) if isinstance(v, bool) else v for n, v in given.items() if n in names
    }
    if isinstance(chosen.get("class_weight"), Mapping):
        del chosen["class_weight"]  # It is among the rows' weights.
    if "time" not in chosen:
        chosen.setdefault("rounds", min(MOST_ROUNDS, max(FEWEST_ROUNDS, rows // ROWS_FOR_A_ROUND)))
    chosen |= {"workers": cores_of(given), "seed": _seed(given)}
    return Settings(**chosen)


def columns_of(given: Parameters, label: str) -> Columns:
    """Return the choices that the encoder follows."""
    return Columns(
        label,
        types=given.get("types", {}),
        bias=given.get("bias"),
        pixel_groups=given.get("pixel_groups"),
    )


def cores_of(given: Parameters) -> int:
    """Return the cores to use. As in scikit-learn, `n_jobs=-2` is all but one."""
    if (jobs := given.get("n_jobs")) is None:
        return given.get("workers", all_cores())  # type: ignore[no-any-return]
    if "workers" in given:
        raise ValueError("`n_jobs` and `workers` mean the same; set only one of them")
    if not 0 < abs(jobs) <= 1024:
        raise ValueError(f"`n_jobs` must be from 1 to 1024, or -1 for all the cores, not {jobs}")
    return int(jobs if jobs > 0 else max(1, all_cores() + 1 + jobs))


def row_weights(given: Parameters, y: NDArray[Any], sample_weight: ArrayLike | None) -> Floats:
    """Return each row's weight: its own, times its label's if `class_weight` is a dict."""
    weights = np.ones(len(y))
    if sample_weight is not None:
        own = np.full(len(y), sample_weight) if np.isscalar(sample_weight) else sample_weight
        weights = check_array(own, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
        if weights.shape != y.shape:
            raise ValueError(f"`sample_weight` has the shape {weights.shape}, but y has {y.shape}")
    if isinstance(by_label := given.get("class_weight"), Mapping):
        weights = weights * compute_sample_weight(dict(by_label), y)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("`sample_weight` and `class_weight` must be finite and not negative")
    if not weights.any():
        raise ValueError("every row's weight is zero, so there is nothing to train on")
    return weights


def _seed(given: Parameters) -> int:
    seed = given.get("random_state")
    if seed is None or seed is np.random or isinstance(seed, np.random.RandomState):
        return int(check_random_state(seed).randint(2**31))
    if not (isinstance(seed, int) and 0 <= seed <= 2**63):
        raise ValueError(
            f"`random_state` must be a RandomState or an int from 0 to 2**63, not {seed!r}"
        )
    return int(seed)
