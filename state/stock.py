"""What the lists need of the catalogue, by item code."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from models.kernels import Array
from state.columns import numbers_of
from state.ids import IdTable
from state.pool import NONE, grown


class StockChange(NamedTuple):
    withdrawn: Array
    returned: Array


class Stock:
    def __init__(self, ids: IdTable) -> None:
        self._ids, self._category_ids = ids, IdTable()
        self._is_withdrawn, self._categories = np.zeros(0, np.bool_), np.zeros(0, np.int32)

    @property
    def is_withdrawn(self) -> Array:
        self._is_withdrawn = grown(self._is_withdrawn, self._ids.code_limit)
        return self._is_withdrawn[: self._ids.code_limit]

    @property
    def categories(self) -> Array:
        self._categories = grown(self._categories, self._ids.code_limit, NONE)
        return self._categories[: self._ids.code_limit]

    def put(self, rows: pa.Table) -> StockChange:
        """The rows have `item`, `category` and `available`, and name each item once."""
        codes = self._ids.intern(rows["item"])
        before, now = self.is_withdrawn[codes], ~numbers_of(rows["available"])
        self.is_withdrawn[codes], self.categories[codes] = now, self._category_ids.intern(rows["category"])
        return StockChange(codes[now & ~before], codes[before & ~now])

    def item_codes(self) -> Array:
        return np.flatnonzero(self.is_withdrawn | (self.categories != NONE))
