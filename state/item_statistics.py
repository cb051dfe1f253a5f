"""Item statistics by item code, and the rows in which they are stored and sent."""

import numpy as np
import pyarrow as pa

from models.item_statistics import MEMORY_US, STATISTICS
from models.kernels import Array
from state.columns import TEXT, one_chunk
from state.ids import IdTable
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

    def put(self, rows: pa.Table) -> Array:
        codes, packed = self.ids.intern(rows["item"]), one_chunk(rows["record"])
        if len(rows):
            found = np.frombuffer(packed.buffers()[1], STATISTICS, packed.offset + len(packed))[packed.offset :]
            self.records.put(codes, found)
        return codes

    def rows(self, codes: Array) -> pa.Table:
        packed = pa.py_buffer(self.records.take(codes).view(np.uint8))
        records = pa.Array.from_buffers(STATISTICS_ROWS.field("record").type, len(codes), [None, packed])
        return pa.Table.from_arrays([self.ids.texts(codes), records], schema=STATISTICS_ROWS)

    def forget_stale(self, time_us: int) -> Array:
        """Clear what no longer counts at this time. Returns the codes that are left."""
        is_fresh = (self.records["time"] >= time_us - MEMORY_US) & (self.records["time"] > 0)
        self.records[~is_fresh & (self.records["time"] > 0)] = 0
        return np.flatnonzero(is_fresh)
