"""Pair counts and daily popularity: count tables that journal their changes and note which rows changed."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from models.kernels import Array, kernel
from state.counts import CountTable
from state.ids import IdTable
from state.journal import Increments, Journal, rows_where
from state.packing import Saved
from state.pool import grown

# Bounds the memory that expanding many large baskets at once takes.
_PAIRS_AT_ONCE = 1 << 20


class Shard(NamedTuple):
    number: int
    of: int


class DailyTable(ABC):
    """Counts that days add to, and that lose a day's share when it leaves the window."""

    def __init__(self, ids: IdTable, *, expires: bool) -> None:
        self.counts = CountTable()
        self.journal = Journal(ids, expires=expires)
        self._first_day = 0
        self._changed = np.zeros(0, np.bool_)

    def load(self, saved: Saved) -> None:
        for increments in self.journal.load(saved):
            self._apply(increments)

    def add(self, increments: Increments) -> int:
        """Returns the sum of the counts that were already outside the window."""
        old, expired = increments["day"] < self._first_day, 0
        if old.any():
            expired, increments = _total(rows_where(increments, old)), rows_where(increments, ~old)
        self.journal.append(increments)
        self._apply(increments)
        return expired

    def expire(self, first_day: int) -> int:
        """Returns the sum of the counts that left."""
        self._first_day = first_day
        expired = self.journal.expire(first_day)
        for increments in expired:
            self._apply(increments | {"count": -increments["count"]})
        return sum(map(_total, expired))

    def filled_rows(self) -> Array:
        return np.flatnonzero(self.counts.row_sizes)

    def changed_rows(self) -> Array:
        return np.flatnonzero(self._changed)

    def mark_unchanged(self, rows: Array) -> None:
        self._changed[rows] = False

    def _add_cells(self, rows: Array, columns: Array, amounts: Array) -> None:
        self.counts.add(rows, columns, amounts)
        self._changed = grown(self._changed, len(self.counts.row_sizes))
        self._changed[rows] = True

    @abstractmethod
    def _apply(self, increments: Increments) -> None: ...


class PopularityTable(DailyTable):
    """A row for each day, a column for each item."""

    def _apply(self, increments: Increments) -> None:
        self._add_cells(increments["day"], increments["item"], increments["count"])


class PairTable(DailyTable):
    """A row for each item that this shard owns, a column for each of its neighbours."""

    def __init__(self, ids: IdTable, shard: Shard | None, *, expires: bool) -> None:
        super().__init__(ids, expires=expires)
        self._ids, self._shard = ids, shard

    def add_baskets(self, offsets: Array, items: Array, days: Array) -> int:
        """Count each unordered pair of each basket once. Returns how many were already outside the window."""
        sizes = np.diff(offsets)
        pairs_before = np.concatenate([[0], np.cumsum(sizes * (sizes - 1) // 2)])
        expired = start = 0
        while pairs_before[start] < pairs_before[-1]:
            end = min(int(np.searchsorted(pairs_before, pairs_before[start] + _PAIRS_AT_ONCE)), len(sizes))
            day, item, other = np.empty((3, pairs_before[end] - pairs_before[start]), np.int32)
            _list_pairs(offsets[start : end + 1], items, days[start:end], day, item, other)
            pairs = {"day": day, "item": item, "other": other, "count": np.ones(len(day), np.int32)}
            expired += self.add(rows_where(pairs, self._owns(item) | self._owns(other)) if self._shard else pairs)
            start = end
        return expired

    def _apply(self, increments: Increments) -> None:
        for row, column in (("item", "other"), ("other", "item")):
            owned = rows_where(increments, self._owns(increments[row])) if self._shard else increments
            self._add_cells(owned[row], owned[column], owned["count"])

    def _owns(self, items: Array) -> Array:
        assert self._shard
        return np.asarray(self._ids.shards(items, self._shard.of) == self._shard.number)


def _total(increments: Increments) -> int:
    return int(increments["count"].sum())


@kernel
def _list_pairs(offsets: Array, items: Array, days: Array, day: Array, item: Array, other: Array) -> None:
    used = 0
    for basket in range(len(days)):
        for left in range(offsets[basket], offsets[basket + 1]):
            for right in range(left + 1, offsets[basket + 1]):
                day[used] = days[basket]
                item[used], other[used] = min(items[left], items[right]), max(items[left], items[right])
                used += 1
