"""Binary neural networks, trained by annealing, CP-SAT and MaxSAT."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bnnsolve.estimator import BNNClassifier

__version__ = "0.3.0"
__all__ = ["BNNClassifier", "__version__"]


def __getattr__(name: str) -> Any:
    # scikit-learn takes a second to import, which the command line must not pay.
    if name == "BNNClassifier":
        from bnnsolve.estimator import BNNClassifier

        return BNNClassifier
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
