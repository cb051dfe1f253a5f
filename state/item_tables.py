"""Pair counts and daily popularity: count tables that journal their changes and note which rows changed."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from models.association import lasting_growth
from models.kernels import Array, kernel
from state.counts import CountTable
from state.ids import IdTable
from state.journal import Increments, Journal, negated, rows_where
from state.packing import Saved
from state.pool import grown

# Bounds the memory that expanding many large baskets at once takes.
_PAIRS_AT_ONCE = 1 << 20


class Shard(NamedTuple):
    number: int
    of: int


class Baskets(NamedTuple):
    """The items of basket i are `items[offsets[i]:offsets[i + 1]]`."""

    offsets: Array
    items: Array
    days: Array
    weights: Array


class _Pairs(NamedTuple):
    day: Array
    item: Array
    other: Array
    weight: Array


class DailyTable(ABC):
    """Counts that days add to, and that lose a day's share when it leaves the window."""

    def __init__(self, ids: IdTable, *, expires: bool) -> None:
        self.journal = Journal(ids, expires=expires)
        self._first_day = 0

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
            self._apply(negated(increments))
        return sum(map(_total, expired))

    @abstractmethod
    def _apply(self, increments: Increments) -> None: ...


class RowTable(DailyTable):
    def __init__(self, ids: IdTable, *, expires: bool) -> None:
        super().__init__(ids, expires=expires)
        self.counts = CountTable()
        self._changed = np.zeros(0, np.bool_)

    def filled_rows(self) -> Array:
        return np.flatnonzero(self.counts.row_sizes)

    def changed_rows(self) -> Array:
        return np.flatnonzero(self._changed)

    def mark_changed(self, rows: Array) -> None:
        self._changed = grown(self._changed, len(self.counts.row_sizes))
        self._changed[rows] = True

    def mark_unchanged(self, rows: Array) -> None:
        self._changed[rows] = False

    def _add_cells(self, rows: Array, columns: Array, amounts: Array, strengths: Array | None = None) -> None:
        self.counts.add(rows, columns, amounts, strengths)
        self.mark_changed(rows)


class PopularityTable(RowTable):
    """A row for each day, a column for each item."""

    def __init__(self, ids: IdTable, *, expires: bool) -> None:
        super().__init__(ids, expires=expires)
        self.totals = np.zeros(0, np.int32)  # by day

    def _apply(self, increments: Increments) -> None:
        self._add_cells(increments["day"], increments["item"], increments["count"])
        self.totals = grown(self.totals, len(self.counts.row_sizes))
        np.add.at(self.totals, increments["day"], increments["count"])


class PairTable(RowTable):
    """A row for each item that this shard owns, a column for each of its neighbours."""

    def __init__(self, ids: IdTable, shard: Shard | None, *, expires: bool, live: bool) -> None:
        super().__init__(ids, expires=expires)
        self._ids, self._shard = ids, shard
        # For finding rising pairs: the latest day's counts, each pair in one row of one shard.
        self.latest_day, self.latest_counts = 0, CountTable() if live else None

    def add_baskets(self, baskets: Baskets) -> int:
        """Count each unordered pair of each basket once. Returns how many were already outside the window."""
        sizes, owned = np.diff(baskets.offsets), self._owns(baskets.items)
        pairs_before = np.concatenate([[0], np.cumsum(sizes * (sizes - 1) // 2)])
        expired = start = 0
        while pairs_before[start] < pairs_before[-1]:
            end = min(int(np.searchsorted(pairs_before, pairs_before[start] + _PAIRS_AT_ONCE)), len(sizes))
            room = _Pairs(*np.empty((4, pairs_before[end] - pairs_before[start]), np.int32))
            count = _list_pairs(baskets, start, end, owned, room)
            pairs = {name: column[:count] for name, column in room._asdict().items()}
            expired += self.add(pairs | {"count": np.ones(count, np.int32)})
            start = end
        return expired

    def _apply(self, increments: Increments) -> None:
        item, other, count = increments["item"], increments["other"], increments["count"]
        strength = increments["weight"].astype(np.float32) * lasting_growth(increments["day"])
        for rows, columns in ((item, other), (other, item)):
            owned = np.flatnonzero(self._owns(rows)) if self._shard else slice(None)
            self._add_cells(rows[owned], columns[owned], count[owned], strength[owned])
        if self.latest_counts and len(item):
            if (day := int(increments["day"].max())) > self.latest_day:
                self.latest_day, self.latest_counts = day, CountTable()
            rows = np.where(self._ids.hashes(item) <= self._ids.hashes(other), item, other)
            wanted = np.flatnonzero((increments["day"] == self.latest_day) & self._owns(rows))
            self.latest_counts.add(rows[wanted], (item + other - rows)[wanted], count[wanted])

    def _owns(self, items: Array) -> Array:
        if not self._shard:
            return np.ones(len(items), np.bool_)
        return np.asarray(self._ids.hashes(items) % np.uint32(self._shard.of) == self._shard.number)


def _total(increments: Increments) -> int:
    return int(increments["count"].sum())


@kernel
def _list_pairs(baskets: Baskets, start: int, end: int, owned: Array, pairs: _Pairs) -> int:
    used, items = 0, baskets.items
    for basket in range(start, end):
        for left in range(baskets.offsets[basket], baskets.offsets[basket + 1]):
            for right in range(left + 1, baskets.offsets[basket + 1]):
                pairs.day[used], pairs.weight[used] = baskets.days[basket], baskets.weights[basket]
                pairs.item[used], pairs.other[used] = min(items[left], items[right]), max(items[left], items[right])
                used += owned[left] | owned[right]
    return used
