"""Numbers under pairs of integers: (day, item) or (item, item). SciPy's own look-up would scan a row for each."""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_matrix

from models.kernels import Array
from models.paper.sessions import for_each_entry


class Tally(NamedTuple):
    keys: Array  # ascending
    values: Array

    @classmethod
    def of(cls, first: Array, second: Array) -> Self:
        """
        >>> Tally.of(np.array([1, 1, 2]), np.array([7, 7, 7])).at(np.array([1, 2, 3]), np.array([7, 7, 7])).tolist()
        [2, 1, 0]
        """
        return cls(*np.unique(_keys(first, second), return_counts=True))

    @classmethod
    def by_day(cls, days: Array, items: csr_matrix) -> Self:
        """How many of these sessions hold each item on each day."""
        return cls.of(for_each_entry(days, items), items.indices)

    @property
    def pairs(self) -> tuple[Array, Array]:
        return self.keys >> 32, self.keys & 0xFFFFFFFF

    def at(self, first: Array, second: Array) -> Array:
        keys = _keys(first, second)
        if not len(self.keys):
            return np.zeros_like(keys)
        places = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[places] == keys, self.values[places], 0)


def _keys(first: Array, second: Array) -> Array:
    return np.asarray(first.astype(np.int64) << 32 | second)
