"""Raw, skewed features brought to one scale, and the stored form of the learners that need that."""

import io
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_matrix

from models.kernels import Array
from models.learners import Matrix


class Scaling(NamedTuple):
    """A value x becomes (asinh(x / typical) - centre) / spread, which is linear near 0 and logarithmic in the tails.

    Columns that are mostly 0 are not centred, so a sparse matrix stays sparse.
    """

    low: Array  # values are held to the range seen in training
    high: Array
    typical: Array
    centre: Array
    spread: Array
    average: Array  # of the scaled training rows

    @classmethod
    def fit(cls, matrix: Matrix) -> Self:
        rows = csr_matrix(matrix, dtype=np.float32, copy=True)
        rows.eliminate_zeros()
        count, width = rows.shape
        present = np.bincount(rows.indices, minlength=width)

        def mean_of_present(values: Array) -> Array:
            return np.asarray(np.bincount(rows.indices, values, width) / np.maximum(present, 1))

        typical = np.exp(mean_of_present(np.log(np.abs(rows.data)))).astype(np.float32)
        squashed = np.arcsinh(rows.data / typical[rows.indices], dtype=np.float64)
        share, mean_square = present / count, mean_of_present(squashed**2)
        mean, centred = share * mean_of_present(squashed), share > 0.5
        centre = np.where(centred, mean, 0)
        variance = np.where(centred, share * mean_square - mean**2, mean_square)
        spread = np.sqrt(np.where(variance > 1e-9, variance, 1))
        low, high = rows.min(axis=0).toarray()[0], rows.max(axis=0).toarray()[0]
        return cls(*np.array([low, high, typical, centre, spread, (mean - centre) / spread], np.float32))

    def apply(self, matrix: Matrix) -> csr_matrix:
        """Always sparse: unlike BLAS, SciPy's products round a row in the same way wherever it stands."""
        rows = csr_matrix(matrix, dtype=np.float32, copy=True)
        scaled_zero = self._scaled(np.zeros_like(self.low), np.arange(len(self.low)))
        rows.data = self._scaled(rows.data, rows.indices) - scaled_zero[rows.indices]
        return rows + csr_matrix(np.ones((rows.shape[0], 1), np.float32)) @ csr_matrix(scaled_zero).sorted_indices()

    def _scaled(self, values: Array, columns: Array) -> Array:
        held = np.clip(values, self.low[columns], self.high[columns])
        return np.asarray((np.arcsinh(held / self.typical[columns]) - self.centre[columns]) / self.spread[columns])


def pack_arrays(scaling: Scaling, *arrays: Array) -> bytes:
    """One .npy after another. An .npz would carry the time of day."""
    file = io.BytesIO()
    for array in (np.array(scaling), *arrays):
        np.save(file, array, allow_pickle=False)
    return file.getvalue()


def unpack_arrays(stored: bytes) -> tuple[Scaling, list[Array]]:
    file, arrays = io.BytesIO(stored), []
    while file.tell() < len(stored):
        arrays.append(np.load(file, allow_pickle=False))
    return Scaling(*arrays[0]), arrays[1:]
