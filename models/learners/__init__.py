"""Classifiers behind one interface. Each imports its library, so each is loaded only when it is asked for."""

from importlib import import_module
from typing import Any, Protocol, Self

from models.kernels import Array

Matrix = Any  # a float32 array or a SciPy CSR matrix, a row for each case

_CLASSES = {
    "xgboost": ("boosting", "BoostedTrees"),
    "logistic": ("logistic", "LogisticRegression"),
    "fm": ("factorization", "FactorizationMachine"),
}


class Learner(Protocol):
    @classmethod
    def train(cls, matrix: Matrix, labels: Array, weights: Array | None = None, **parameters: Any) -> Self:
        """The same data gives the same model."""

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self: ...

    def to_bytes(self) -> bytes:
        """In the library's own format, or as plain arrays. Never a pickle."""

    def log_odds(self, matrix: Matrix) -> Array:
        """A row's value does not depend on the rows beside it."""

    def contributions(self, rows: Array) -> Array:
        """How much each feature of these dense rows moves the log-odds, against an average case."""


def learner_class(name: str) -> type[Learner]:
    module, class_name = _CLASSES[name]
    found: type[Learner] = getattr(import_module(f"{__name__}.{module}"), class_name)
    return found
