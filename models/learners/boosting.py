"""Gradient-boosted trees, by XGBoost."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xgboost

from models.kernels import Array
from models.learners import Matrix

# One thread, so that a model does not depend on the machine and does not spin beside the stream's own threads.
_RUNTIME = {"nthread": 1, "verbosity": 0}
_ROWS_FOR_BINS = 10_000
_LEAF_WEIGHT, _FEWEST_LEAVES = 40.0, 24
_DEFAULTS = {
    "objective": "binary:logistic",
    "rounds": 50,
    "max_depth": 6,
    "eta": 0.13,
    "max_bin": 64,
    "colsample_bynode": 0.4,
    "lambda": 40,
}


@dataclass(frozen=True)
class BoostedTrees:
    booster: xgboost.Booster

    @classmethod
    def train(cls, matrix: Matrix, labels: Array, weights: Array | None = None, **parameters: Any) -> Self:
        chosen: dict[str, Any] = _RUNTIME | _DEFAULTS | {"min_child_weight": _least_leaf(labels, weights)} | parameters
        rounds = chosen.pop("rounds")
        # XGBoost calls back into Python for the rows. On the main thread, Ctrl-C in that call would crash it.
        with ThreadPoolExecutor(1) as thread:
            cases = thread.submit(_binned, matrix, labels, weights, chosen["max_bin"]).result()
        return cls(xgboost.train(chosen, cases, rounds))

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        return cls(xgboost.Booster(_RUNTIME, model_file=bytearray(stored)))

    def to_bytes(self) -> bytes:
        return bytes(self.booster.save_raw("ubj"))

    def log_odds(self, matrix: Matrix) -> Array:
        return np.asarray(self.booster.inplace_predict(matrix, predict_type="margin"))

    def contributions(self, rows: Array) -> Array:
        # The last column is the average case itself.
        return self.booster.predict(xgboost.DMatrix(rows, nthread=1), pred_contribs=True)[:, :-1]


def _binned(matrix: Matrix, labels: Array, weights: Array | None, max_bin: int) -> xgboost.QuantileDMatrix:
    # Finding the bins from every dense row takes longer than growing the trees. A sparse column may be too rare.
    some = matrix[:: len(matrix) // _ROWS_FOR_BINS + 1] if isinstance(matrix, np.ndarray) else matrix
    bins = xgboost.QuantileDMatrix(some, max_bin=max_bin, nthread=1)
    return xgboost.QuantileDMatrix(matrix, labels, weight=weights, ref=bins, max_bin=max_bin, nthread=1)


def _least_leaf(labels: Array, weights: Array | None) -> float:
    """In XGBoost's measure, which is about the buys in a leaf. A small shop's few buys must still fill several."""
    rate = np.average(labels, weights=weights)
    total = rate * (1 - rate) * (len(labels) if weights is None else weights.sum())
    return min(_LEAF_WEIGHT, float(total) / _FEWEST_LEAVES)
