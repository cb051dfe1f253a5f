"""Which suggestions have been published, and so which lists are due although their own counts have not changed."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from models.kernels import Array
from state.ids import IdTable
from state.item_tables import PairTable
from state.pool import NONE, grown
from state.stock import StockChange
from streams.engine.lists import ListMaker

_UNKNOWN = -2
_DOUBTS_AT_ONCE = 20_000


class PublishedLists:
    """Of one kind. Items are held by their hashes, which outlast their codes. After a start all is unknown."""

    def __init__(self, kind: str, pairs: PairTable, ids: IdTable, size: int) -> None:
        self._kind, self._pairs, self._ids, self._size = kind, pairs, ids, size
        # Slot 0 stands for every list that is unknown.
        self._slot_of, self._slots, self._hashes = np.zeros(0, np.int32), 1, np.full(size, _UNKNOWN, np.int32)
        self._is_doubted, self._next_doubted = np.zeros(0, np.bool_), 0

    @property
    def has_doubts(self) -> bool:
        return bool(self._is_doubted.any())

    def doubt(self, rows: Array) -> None:
        """Have these lists made again, a portion at a time, and published if they then differ."""
        self._is_doubted = grown(self._is_doubted, rows.max(initial=-1) + 1)
        self._is_doubted[rows] = True

    def restock(self, change: StockChange) -> None:
        rows = self._pairs.filled_rows()
        if len(change.withdrawn):
            is_gone = np.isin(self._lists, np.append(self._hashes_of(change.withdrawn), _UNKNOWN))
            self._pairs.mark_changed(rows[np.take(is_gone.any(axis=1), self._slots_of(rows))])
        if len(change.returned):
            for some, cells in self._pairs.counts.portions(rows):
                self.doubt(np.repeat(some, np.diff(cells.offsets))[np.isin(cells.columns, change.returned)])

    def take_due(self, maker: ListMaker, *, with_doubted: bool) -> Iterator[pa.Table]:
        changed = self._pairs.changed_rows()
        self._pairs.mark_unchanged(changed)
        self._is_doubted[changed[changed < len(self._is_doubted)]] = False
        for some, rows in self._pairs.counts.portions(changed):
            records, suggested = maker.records(self._kind, some, rows)
            self._note(some, suggested)
            yield records
        for some, rows in self._pairs.counts.portions(self._take_doubted()) if with_doubted else ():
            records, suggested = maker.records(self._kind, some, rows)
            yield records.filter(self._note(some, suggested))

    def _take_doubted(self) -> Array:
        """In a circle, so that new doubts cannot keep old ones waiting."""
        doubted = np.flatnonzero(self._is_doubted)
        taken = np.roll(doubted, -int(np.searchsorted(doubted, self._next_doubted)))[:_DOUBTS_AT_ONCE]
        self._is_doubted[taken], self._next_doubted = False, int(taken[-1]) + 1 if len(taken) else 0
        return np.asarray(taken[self._pairs.counts.sizes_of(taken) > 0])

    def _note(self, rows: Array, suggested: Array) -> Array:
        """Returns which of them differ from what was published."""
        new = rows[self._slots_of(rows) == 0]
        self._slot_of[new] = self._slots + np.arange(len(new))
        self._slots += len(new)
        self._hashes = grown(self._hashes, self._slots * self._size, _UNKNOWN)
        slots, hashes = self._slot_of[rows], np.where(suggested == NONE, NONE, self._hashes_of(suggested))
        differs = (self._lists[slots] != hashes).any(axis=1)
        self._lists[slots] = hashes
        return np.asarray(differs)

    @property
    def _lists(self) -> Array:
        return self._hashes[: self._slots * self._size].reshape(-1, self._size)

    def _hashes_of(self, items: Array) -> Array:
        return self._ids.hashes(items).view(np.int32)

    def _slots_of(self, rows: Array) -> Array:
        self._slot_of = grown(self._slot_of, rows.max(initial=-1) + 1)
        return np.asarray(self._slot_of[rows])
