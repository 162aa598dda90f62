"""The Python interface is a scikit-learn classifier that does what the command line does."""

from bnnsolve.estimator.classifier import BNNClassifier

__all__ = ["BNNClassifier"]
