"""The items that are most often clicked next after each item, as the next-click stage last told them."""

import numpy as np
import pyarrow as pa

from models.kernels import Array, offsets_of
from state.columns import TEXT, numbers_of, one_chunk
from state.counts import Lists
from state.ids import IdTable
from state.packing import Delta, Saved
from state.pool import NONE, grown
from state.row_log import RowLog

FOLLOWERS_AN_ITEM = 10
FOLLOWERS = pa.schema({"item": TEXT, "followers": pa.large_list(TEXT)})


class FollowerTable:
    def __init__(self, ids: IdTable, saved: Saved) -> None:
        self._ids, self._cells = ids, np.zeros(0, np.int32)
        self._log = RowLog(self, saved)

    @property
    def _by_item(self) -> Array:
        size = self._ids.code_limit * FOLLOWERS_AN_ITEM
        self._cells = grown(self._cells, size, NONE)
        return self._cells[:size].reshape(-1, FOLLOWERS_AN_ITEM)

    def update(self, rows: pa.Table) -> Array:
        """Returns the codes of the items whose followers have changed."""
        before = self._of(self._ids.intern(rows["item"]))
        codes = self.put(rows)
        self._log.note_changes(changed := codes[(self._of(codes) != before).any(axis=1)])
        return np.asarray(changed)

    def put(self, rows: pa.Table) -> Array:
        codes, lists = self._ids.intern(rows["item"]), one_chunk(rows["followers"])
        found = np.full((len(codes), FOLLOWERS_AN_ITEM), NONE, np.int32)
        found[np.arange(FOLLOWERS_AN_ITEM) < numbers_of(lists.value_lengths())[:, None]] = self._ids.intern(
            lists.flatten()
        )
        self._by_item[codes] = found
        return codes

    def lists(self, codes: Array) -> Lists:
        found = self._of(codes)
        return Lists(offsets_of((found != NONE).sum(axis=1)), found[found != NONE])

    def rows(self, codes: Array) -> pa.Table:
        offsets, items = self.lists(codes)
        lists = pa.LargeListArray.from_arrays(offsets, self._ids.texts(items))
        return pa.Table.from_arrays([self._ids.texts(codes), lists], schema=FOLLOWERS)

    def keep_only(self, is_kept: Array) -> Array:
        """Forget the other items. Returns the codes that the next delta still needs."""
        cells = self._by_item
        is_gone = (cells != NONE) & ~(is_kept[cells] & is_kept[:, None])
        cells[is_gone] = NONE
        self._log.note_changes(np.flatnonzero(is_gone.any(axis=1)))
        return self._log.changed_codes()

    def take_delta(self) -> Delta:
        return self._log.take_delta(lambda: np.flatnonzero((self._by_item != NONE).any(axis=1)))

    def _of(self, codes: Array) -> Array:
        return self._by_item.take(codes, axis=0)
