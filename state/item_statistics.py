"""Item statistics by item code, and the rows in which they are stored and sent."""

import numpy as np
import pyarrow as pa

from models.item_statistics import MEMORY_US, STATISTICS
from models.kernels import Array
from state.columns import TEXT, one_chunk
from state.ids import IdTable
from state.packing import Delta, Saved, packed_pieces, unpack
from state.pool import grown

STATISTICS_ROWS = pa.schema({"item": TEXT, "record": pa.binary(STATISTICS.itemsize)})


class StatisticsTable:
    def __init__(self, ids: IdTable) -> None:
        self.ids = ids
        self._records = np.zeros(0, STATISTICS)

    @property
    def records(self) -> Array:
        self._records = grown(self._records, self.ids.code_limit)
        return self._records

    def put(self, rows: pa.Table) -> None:
        if len(rows):
            codes, packed = self.ids.intern(rows["item"]), one_chunk(rows["record"])
            found = np.frombuffer(packed.buffers()[1], STATISTICS, packed.offset + len(packed))[packed.offset :]
            self.records.put(codes, found)

    def rows(self, codes: Array) -> pa.Table:
        packed = pa.py_buffer(self.records.take(codes).view(np.uint8))
        records = pa.Array.from_buffers(STATISTICS_ROWS.field("record").type, len(codes), [None, packed])
        return pa.Table.from_arrays([self.ids.texts(codes), records], schema=STATISTICS_ROWS)

    def forget_stale(self, time_us: int) -> Array:
        """Clear what no longer counts at this time. Returns the codes that are left."""
        is_fresh = (self.records["time"] >= time_us - MEMORY_US) & (self.records["time"] > 0)
        self.records[~is_fresh & (self.records["time"] > 0)] = 0
        return np.flatnonzero(is_fresh)


class StatisticsLog:
    """The stored form: chunks of changed rows, all replaced by the current rows whenever they have doubled."""

    def __init__(self, table: StatisticsTable, saved: Saved) -> None:
        self._table, self._keys, self._logged_rows = table, sorted(saved), 0
        for key in self._keys:
            rows = unpack(saved[key])
            table.put(rows)
            self._logged_rows += len(rows)
        self._rows_at_rewrite = len(table.ids) // 2
        self._next_number = int(self._keys[-1]) + 1 if self._keys else 0
        self._changed = np.zeros(0, np.bool_)

    def note_changes(self, codes: Array) -> None:
        self._changed = grown(self._changed, self._table.ids.code_limit)
        self._changed[codes] = True

    def take_delta(self, time_us: int) -> Delta:
        codes = np.flatnonzero(self._changed)
        self._changed[codes] = False
        delta: Delta = {}
        if len(codes) and self._logged_rows + len(codes) > 2 * self._rows_at_rewrite:
            codes = self._table.forget_stale(time_us)
            self._table.ids.retain(codes)
            self._rows_at_rewrite = len(codes)
            delta, self._keys, self._logged_rows = dict.fromkeys(self._keys), [], 0
        self._logged_rows += len(codes)
        for chunk in packed_pieces(self._table.rows(codes)):
            self._keys.append(f"{self._next_number:012d}")
            self._next_number += 1
            delta[self._keys[-1]] = chunk
        return delta
