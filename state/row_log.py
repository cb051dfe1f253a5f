"""The stored form of a table with a row an item: chunks of changed rows, all rewritten whenever they have doubled."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
import pyarrow as pa

from models.kernels import Array
from state.packing import Delta, Saved, packed_pieces, unpack
from state.pool import grown


class ItemRows(Protocol):
    def put(self, rows: pa.Table) -> Array:
        """Returns the codes of their items."""

    def rows(self, codes: Array) -> pa.Table: ...


class RowLog:
    def __init__(self, table: ItemRows, saved: Saved) -> None:
        self._table, self._keys = table, sorted(saved)
        loaded = np.concatenate([np.zeros(0, np.int32), *(table.put(unpack(saved[key])) for key in self._keys)])
        self._logged_rows, self._rows_at_rewrite = len(loaded), len(np.unique(loaded)) // 2
        self._next_number = int(self._keys[-1]) + 1 if self._keys else 0
        self._changed = np.zeros(0, np.bool_)

    def note_changes(self, codes: Array) -> None:
        self._changed = grown(self._changed, codes.max(initial=-1) + 1)
        self._changed[codes] = True

    def changed_codes(self) -> Array:
        return np.flatnonzero(self._changed)

    def take_delta(self, current_codes: Callable[[], Array]) -> Delta:
        codes = self.changed_codes()
        self._changed[codes] = False
        delta: Delta = {}
        if len(codes) and self._logged_rows + len(codes) > 2 * self._rows_at_rewrite:
            codes = current_codes()
            self._rows_at_rewrite = len(codes)
            delta, self._keys, self._logged_rows = dict.fromkeys(self._keys), [], 0
        self._logged_rows += len(codes)
        for chunk in packed_pieces(self._table.rows(codes)) if len(codes) else ():
            self._keys.append(f"{self._next_number:012d}")
            self._next_number += 1
            delta[self._keys[-1]] = chunk
        return delta
