"""A factorization machine learned by Gibbs sampling, by myfm.

The probability is Phi(bias + sum_i w_i x_i + sum_i<j <v_i, v_j> x_i x_j). The mean of that sum over the draws is again
such a sum, with their factors side by side, and that one machine is what is kept.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import log_ndtr

from models.kernels import Array
from models.learners import Matrix
from models.learners.extra import training_library
from models.learners.scaling import Scaling, pack_arrays, unpack_arrays

_DEFAULTS = {"rank": 4, "iterations": 60, "draws": 40, "seed": 0}
_INITIAL_SPREAD = 0.03
_BATCH_ROWS = 16_384


@dataclass(frozen=True)
class FactorizationMachine:
    scaling: Scaling
    bias: Array
    coefficients: Array
    factors: Array  # a row for each feature

    @classmethod
    def train(cls, matrix: Matrix, labels: Array, weights: Array | None = None, **parameters: Any) -> Self:
        """`rank` factors a feature; the last `draws` of `iterations` are averaged."""
        chosen = _DEFAULTS | parameters
        scaling = Scaling.fit(matrix)
        rows = np.arange(len(labels)) if weights is None else _resampled(weights)
        draws = _sample(scaling.apply(matrix)[rows], labels[rows], scaling.centre != 0, **chosen)
        factors = np.hstack([draw.V for draw in draws]) / np.sqrt(len(draws))
        if factors.shape[1] > len(factors):
            # The same inner products, in no more columns than there are features.
            factors = np.linalg.qr(factors.T).R.T
        bias, coefficients = np.mean([draw.w0 for draw in draws]), np.mean([draw.w for draw in draws], axis=0)
        return cls(scaling, *(np.ascontiguousarray(part, np.float32) for part in (bias, coefficients, factors)))

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        scaling, arrays = unpack_arrays(stored)
        return cls(scaling, *arrays)

    def to_bytes(self) -> bytes:
        return pack_arrays(self.scaling, self.bias, self.coefficients, self.factors)

    def log_odds(self, matrix: Matrix) -> Array:
        starts = range(0, max(matrix.shape[0], 1), _BATCH_ROWS)
        sums = [self._sums(self.scaling.apply(matrix[start : start + _BATCH_ROWS])) for start in starts]
        return _as_log_odds(np.concatenate(sums))

    def contributions(self, rows: Array) -> Array:
        """Shapley values of the sum, which for a quadratic are its slope half-way, stretched to the log-odds."""
        scaled, average = self.scaling.apply(rows).toarray(), self.scaling.average
        halfway = (scaled + average) / 2
        slopes = self.coefficients + halfway @ self.factors @ self.factors.T - halfway * self._squared_lengths()
        shares, usual = (scaled - average) * slopes, self._sums(csr_matrix(average))
        moved = shares.sum(axis=1, dtype=np.float64)
        moved[np.abs(moved) < 1e-4] = 1e-4
        return np.asarray(shares * ((_as_log_odds(usual + moved) - _as_log_odds(usual)) / moved)[:, None])

    def _sums(self, rows: csr_matrix) -> Array:
        pairs = np.square(rows @ self.factors).sum(axis=1) - rows.power(2) @ self._squared_lengths()
        return np.asarray(self.bias + rows @ self.coefficients + pairs / 2)

    def _squared_lengths(self) -> Array:
        return np.asarray(np.square(self.factors).sum(axis=1))


def _sample(
    rows: csr_matrix, labels: Array, is_dense: Array, *, rank: int, iterations: int, draws: int, seed: int
) -> list[Any]:
    """Through myfm's core, because its classifier always draws a progress bar."""
    myfm = training_library("fm")
    config = myfm.ConfigBuilder()
    config.set_task_type(myfm.TaskType.CLASSIFICATION)
    config.set_n_iter(iterations)
    config.set_n_kept_samples(draws)
    # Thousands of rare items need a prior of their own.
    config.set_group_index(np.unique(is_dense, return_inverse=True)[1].tolist())
    signs = np.where(labels, 1.0, -1.0)
    predictor, _ = myfm.create_train_fm(
        rank, _INITIAL_SPREAD, rows.astype(np.float64), [], signs, seed, config.build(), lambda *_: False
    )
    return list(predictor.samples)


def _resampled(weights: Array) -> Array:
    """As many rows again, each about in proportion to its weight: myfm takes no weights.

    >>> _resampled(np.array([3, 0, 1, 0])).tolist()
    [0, 0, 0, 2]
    """
    ends = np.cumsum(weights, dtype=np.float64)
    return np.asarray(np.searchsorted(ends, (np.arange(len(ends)) + 0.5) * ends[-1] / len(ends)))


def _as_log_odds(sums: Array) -> Array:
    return np.asarray(log_ndtr(sums) - log_ndtr(-sums))
