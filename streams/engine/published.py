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
from streams.engine.suggestions import Suggested

_UNKNOWN = -2
# A doubted list is made again, and published if its suggestions then differ.
_SETTLED, _DOUBTED, _DUE = range(3)


class PublishedLists:
    """Of one kind. Items are held by their hashes, which outlast their codes. After a start all is unknown."""

    def __init__(self, kind: str, pairs: PairTable, ids: IdTable, size: int) -> None:
        self._kind, self._pairs, self._ids = kind, pairs, ids
        # After a list's items comes the sum of their sources, which can change although the items stay.
        self._size = size + 1
        # Slot 0 stands for every list that is unknown.
        self._slot_of, self._slots, self._hashes = np.zeros(0, np.int32), 1, np.full(self._size, _UNKNOWN, np.int32)
        self._urgency, self._next_row = np.zeros(0, np.int8), 0

    def is_waiting(self, *, with_doubted: bool) -> bool:
        return bool(self._urgency.max(initial=_SETTLED) >= (_DOUBTED if with_doubted else _DUE))

    def doubt(self, rows: Array) -> None:
        self._raise(rows, _DOUBTED)

    def note_changed_counts(self) -> None:
        self._raise(changed := self._pairs.changed_rows(), _DUE)
        self._pairs.mark_unchanged(changed)

    def restock(self, change: StockChange) -> None:
        rows = self._pairs.filled_rows()
        if len(change.withdrawn):
            is_gone = np.isin(self._lists[:, :-1], np.append(self._hashes_of(change.withdrawn), _UNKNOWN))
            self._raise(rows[np.take(is_gone.any(axis=1), self._slots_of(rows))], _DUE)
        if len(change.returned):
            self.doubt(rows)

    def take(self, maker: ListMaker, limit: int | None, *, with_doubted: bool) -> Iterator[pa.Table]:
        """Lists that have lost their last pair do not count towards the limit: their ids are about to be forgotten."""
        due = np.flatnonzero(self._urgency == _DUE)
        is_filled = self._pairs.counts.sizes_of(due) > 0
        taken = np.concatenate([due[~is_filled], self._in_turn(due[is_filled], limit)])
        if with_doubted and (limit is None or len(taken) < limit):
            doubted = self._in_turn(np.flatnonzero(self._urgency == _DOUBTED), limit)
            self._urgency[doubted] = _SETTLED
            taken = np.concatenate([taken, doubted[self._pairs.counts.sizes_of(doubted) > 0]])
        for some, rows in self._pairs.counts.portions(taken):
            records, suggested = maker.records(self._kind, some, rows)
            is_news = self._note(some, suggested) | (self._urgency[some] == _DUE)
            self._urgency[some] = _SETTLED
            yield records if is_news.all() else records.filter(is_news)

    def _raise(self, rows: Array, urgency: int) -> None:
        self._urgency = grown(self._urgency, rows.max(initial=-1) + 1)
        self._urgency[rows] = np.maximum(self._urgency[rows], urgency)

    def _in_turn(self, rows: Array, limit: int | None) -> Array:
        """In a circle, so that rows that keep changing cannot keep the others waiting."""
        taken = np.roll(rows, -int(np.searchsorted(rows, self._next_row)))[:limit]
        self._next_row = int(taken[-1]) + 1 if len(taken) < len(rows) else self._next_row
        return taken

    def _note(self, rows: Array, suggested: Suggested) -> Array:
        """Returns which of them differ from what was published."""
        new = rows[self._slots_of(rows) == 0]
        self._slot_of[new] = self._slots + np.arange(len(new))
        self._slots += len(new)
        self._hashes = grown(self._hashes, self._slots * self._size, _UNKNOWN)
        of_items = np.where(suggested.items == NONE, NONE, self._hashes_of(suggested.items))
        slots, hashes = self._slot_of[rows], np.column_stack([of_items, suggested.sources.sum(axis=1, dtype=np.int32)])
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
