"""Finished sessions as arrays, and their division into parts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from models.kernels import Array

HOUR_US = 3_600_000_000
_BATCH_SESSIONS = 100_000


class WholeSessions(NamedTuple):
    """A row for each session with a click. Times are local."""

    basic: Array  # BASIC at its last click
    first_click_us: Array
    last_click_us: Array
    clicked: csr_matrix  # a column for each item
    bought: csr_matrix
    purchased: Array

    def days(self, rows: Array) -> Array:
        """A session occurs on the day of its last click."""
        return np.asarray(self.last_click_us[rows] // (24 * HOUR_US))


class Split(NamedTuple):
    """Rows in random order, so that the start of a part is a fair sample of it."""

    train: Array
    validation: Array
    test: Array


def random_split(count: int, seed: int) -> Split:
    """60, 20 and 20 percent, as in the paper's Table 1."""
    return Split(*np.split(np.random.default_rng(seed).permutation(count), [count * 3 // 5, count * 4 // 5]))


def time_split(earlier: Array, later: Array, seed: int) -> Split:
    train, validation = np.split(np.random.default_rng(seed).permutation(earlier), [len(earlier) * 3 // 4])
    return Split(train, validation, later)


def batches(rows: Array) -> Iterator[Array]:
    return (rows[start : start + _BATCH_SESSIONS] for start in range(0, len(rows), _BATCH_SESSIONS))


def for_each_entry(values: Array, matrix: csr_matrix) -> Array:
    """Each row's value, once for each of its entries."""
    return np.repeat(values, np.diff(matrix.indptr))


def pooled(operation: np.ufunc, values: Array, offsets: Array) -> Array:
    """One value for each of several packed lists, and 0 for an empty one.

    >>> pooled(np.maximum, np.array([1, 5, 2]), np.array([0, 2, 2, 3])).tolist()
    [5.0, 0.0, 2.0]
    """
    filled, result = np.diff(offsets) > 0, np.zeros(len(offsets) - 1, np.float32)
    result[filled] = operation.reduceat(values, offsets[:-1][filled])
    return result
