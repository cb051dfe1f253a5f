"""Gradient-boosted trees that turn a visit into the probability of a buy."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import xgboost
from scipy.sparse import csr_matrix

from models.kernels import Array
from models.purchase_features import DENSE_WIDTH, Visits, feature_matrix

ROUNDS = 40
# One thread, so that a model does not depend on the machine and does not spin beside the stream's own threads.
RUNTIME = {"nthread": 1, "verbosity": 0}
PARAMETERS = RUNTIME | {
    "objective": "binary:logistic",
    "max_depth": 5,
    "eta": 0.2,
    "max_bin": 32,
    "min_child_weight": 20,
    "lambda": 10,
}


@dataclass(frozen=True)
class PurchaseModel:
    booster: xgboost.Booster
    item_columns: int
    threshold: float  # the score from which a buy is `likely`

    @classmethod
    def train(cls, visits: Visits, item_columns: int, bought: Array, weights: Array) -> Self:
        matrix = _matrix(visits, item_columns)
        booster = xgboost.train(PARAMETERS, xgboost.DMatrix(matrix, bought, weight=weights, nthread=1), ROUNDS)
        return cls(booster, item_columns, best_f1_threshold(booster.inplace_predict(matrix), bought, weights))

    @classmethod
    def from_trees(cls, trees: bytes, item_columns: int, threshold: float) -> Self:
        return cls(xgboost.Booster(RUNTIME, model_file=bytearray(trees)), item_columns, threshold)

    def trees(self) -> bytes:
        """The trees in XGBoost's own format, which later versions of it promise to read."""
        return bytes(self.booster.save_raw("ubj"))

    def predict(self, visits: Visits) -> Array:
        return np.asarray(self.booster.inplace_predict(_matrix(visits, self.item_columns)))


def best_f1_threshold(scores: Array, bought: Array, weights: Array) -> float:
    """The lowest score to call a buy for the best F1.

    >>> best_f1_threshold(np.array([0.1, 0.4, 0.35, 0.8]), np.array([0, 0, 1, 1]), np.ones(4))
    0.35
    """
    distinct, places = np.unique(-scores, return_inverse=True)
    called = np.bincount(places, weights).cumsum()
    hits = np.bincount(places, weights * bought).cumsum()
    return float(-distinct[np.argmax(2 * hits / (called + hits[-1]))])


def _matrix(visits: Visits, item_columns: int) -> csr_matrix:
    return csr_matrix(tuple(feature_matrix(visits)), shape=(len(visits.basic), DENSE_WIDTH + item_columns))
