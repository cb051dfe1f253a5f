"""Logistic regression with an L2 penalty, by liblinear."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from models.kernels import Array
from models.learners import Matrix
from models.learners.extra import training_library
from models.learners.scaling import Scaling, pack_arrays, unpack_arrays

# liblinear penalises the intercept too, less so the larger its constant feature is.
_DEFAULTS = {"solver": "liblinear", "C": 0.1, "intercept_scaling": 10, "random_state": 0}


@dataclass(frozen=True)
class LogisticRegression:
    scaling: Scaling
    bias: Array
    coefficients: Array

    @classmethod
    def train(cls, matrix: Matrix, labels: Array, weights: Array | None = None, **parameters: Any) -> Self:
        """`C` is the inverse of the penalty."""
        solver = training_library("logistic").LogisticRegression(**_DEFAULTS | parameters)
        scaling = Scaling.fit(matrix)
        solver.fit(scaling.apply(matrix), labels, None if weights is None else weights / weights.mean())
        return cls(scaling, solver.intercept_.astype(np.float32), solver.coef_[0].astype(np.float32))

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        scaling, arrays = unpack_arrays(stored)
        return cls(scaling, *arrays)

    def to_bytes(self) -> bytes:
        return pack_arrays(self.scaling, self.bias, self.coefficients)

    def log_odds(self, matrix: Matrix) -> Array:
        return np.asarray(self.scaling.apply(matrix) @ self.coefficients + self.bias)

    def contributions(self, rows: Array) -> Array:
        return np.asarray((self.scaling.apply(rows).toarray() - self.scaling.average) * self.coefficients)
