"""The durable form of a count table: what each day added to it, in chunks.

Rewriting a popular item's row at every commit would cost far more than the change. Keeping the days apart also lets a
window be set later, because expiry subtracts what a day once added.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from models.kernels import Array
from state.columns import numbers_of, one_chunk
from state.ids import IdTable
from state.packing import Delta, Saved, pack, unpack

# `day`, one or two columns of item codes, and `count` with any other amounts, all int32.
Increments = dict[str, Array]
_ITEM_COLUMNS = ("item", "other")
_KEY_COLUMNS = ("day", *_ITEM_COLUMNS)

_MERGE_AT_ONCE = 16
_ROWS_WORTH_SEALING = 50_000


@dataclass
class _Chunk:
    key: str
    increments: Increments

    def __post_init__(self) -> None:
        self.rows = len(self.increments["day"])
        self.first_day = int(self.increments["day"].min())
        self.level = self.rows.bit_length() // 4


class Journal:
    def __init__(self, ids: IdTable, *, expires: bool) -> None:
        self._ids = ids
        self._expires = expires
        self._pending: list[Increments] = []
        self._recent: list[_Chunk] = []  # still being merged with newer ones
        self._sealed: list[_Chunk] = []  # held in memory only while they can expire
        self._unsaved: dict[str, _Chunk | None] = {}
        self._next_number = self._first_unsaved_number = 0

    def append(self, increments: Increments) -> None:
        if len(increments["day"]):
            self._pending.append(increments)

    def load(self, saved: Saved) -> Iterator[Increments]:
        """Take over saved chunks, and yield what they add to the table."""
        for key in sorted(saved):
            chunk = _Chunk(key, self._unpacked(saved[key]))
            self._next_number = self._first_unsaved_number = int(key) + 1
            self._seal_before(chunk)
            self._recent.append(chunk)
            yield chunk.increments

    def expire(self, first_day: int) -> list[Increments]:
        """Remove and return what the days before this one added."""
        self._settle()
        expired = []
        for chunks in (self._sealed, self._recent):
            for chunk in [chunk for chunk in chunks if chunk.first_day < first_day]:
                old = chunk.increments["day"] < first_day
                expired.append(rows_where(chunk.increments, old))
                chunks[:] = [other for other in chunks if other is not chunk]
                self._delete(chunk)
                if not old.all():
                    chunks.append(self._new_chunk(rows_where(chunk.increments, ~old)))
        return expired

    def item_codes(self) -> list[Array]:
        """Every code that the chunks in memory mention."""
        held = self._pending + [chunk.increments for chunk in self._sealed + self._recent]
        return [increments[name] for increments in held for name in _item_columns(increments)]

    def take_delta(self) -> Delta:
        self._settle()
        unsaved, self._unsaved, self._first_unsaved_number = self._unsaved, {}, self._next_number
        return {key: None if chunk is None else self._packed(chunk.increments) for key, chunk in unsaved.items()}

    def forget_delta(self) -> None:
        """For a run that stores nothing: keep only what expiry will need."""
        self._unsaved = {}
        if not self._expires:
            self._pending = []

    def _settle(self) -> None:
        """Make a chunk of what is pending, and merge chunks of a size, so that a row is rewritten only a few times."""
        parts, self._pending = self._pending, []
        if parts and len((summed := _summed(parts))["day"]):
            chunk = self._new_chunk(summed)
            self._seal_before(chunk)
            self._recent.append(chunk)
        while len(self._recent) >= _MERGE_AT_ONCE and self._recent[-_MERGE_AT_ONCE].level <= self._recent[-1].level:
            merging, self._recent = self._recent[-_MERGE_AT_ONCE:], self._recent[:-_MERGE_AT_ONCE]
            for chunk in merging:
                self._delete(chunk)
            if len((summed := _summed([chunk.increments for chunk in merging]))["day"]):
                self._recent.append(self._new_chunk(summed))

    def _seal_before(self, newer: _Chunk) -> None:
        """A new day's rows will not add up with the old days', so merging those again would gain nothing."""
        if (
            sum(chunk.rows for chunk in self._recent) >= _ROWS_WORTH_SEALING
            and newer.first_day > self._recent[0].first_day
        ):
            self._sealed += self._recent if self._expires else []
            self._recent = []

    def _new_chunk(self, increments: Increments) -> _Chunk:
        chunk = _Chunk(f"{self._next_number:012d}", increments)
        self._next_number += 1
        self._unsaved[chunk.key] = chunk
        return chunk

    def _delete(self, chunk: _Chunk) -> None:
        if int(chunk.key) < self._first_unsaved_number:
            self._unsaved[chunk.key] = None
        else:
            self._unsaved.pop(chunk.key, None)

    def _packed(self, increments: Increments) -> bytes:
        columns = dict(increments)
        for name in _item_columns(increments):
            codes = pa.array(increments[name]).dictionary_encode()
            columns[name] = pa.DictionaryArray.from_arrays(codes.indices, self._ids.texts(numbers_of(codes.dictionary)))
        return pack(pa.table(columns))

    def _unpacked(self, packed: bytes) -> Increments:
        table = unpack(packed)
        return {name: self._numbers(one_chunk(table[name]), name) for name in table.column_names}

    def _numbers(self, column: pa.Array, name: str) -> Array:
        if name not in _ITEM_COLUMNS:
            return numbers_of(column)
        return np.asarray(self._ids.intern(column.dictionary)[column.indices.to_numpy()])


def only_items(packed: bytes, wanted: Callable[[pa.Array], Array]) -> bytes | None:
    """A saved chunk's rows that mention an item whose id is wanted, if it has any."""
    table = unpack(packed)
    columns = [one_chunk(table[name]) for name in _item_columns(table.column_names)]
    keep = np.logical_or.reduce([wanted(texts.dictionary)[texts.indices.to_numpy()] for texts in columns])
    if not keep.any():
        return None
    kept = table.filter(keep)
    for name in _item_columns(table.column_names):
        place = table.column_names.index(name)
        kept = kept.set_column(place, name, one_chunk(kept[name]).dictionary_decode().dictionary_encode())
    return pack(kept)


def rows_where(increments: Increments, wanted: Array) -> Increments:
    places = np.flatnonzero(wanted)
    return {name: column.take(places) for name, column in increments.items()}


def negated(increments: Increments) -> Increments:
    return {name: column if name in _KEY_COLUMNS else -column for name, column in increments.items()}


def _item_columns(names: Iterable[str]) -> list[str]:
    return [name for name in names if name in _ITEM_COLUMNS]


def _summed(parts: list[Increments]) -> Increments:
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    keys = [columns[name] - columns[name].min() for name in _KEY_COLUMNS if name in columns]
    cells = np.ravel_multi_index(keys, [int(key.max()) + 1 for key in keys])
    order = np.argsort(cells)
    starts = np.flatnonzero(np.diff(cells.take(order), prepend=-1))
    firsts = order.take(starts)
    totals = {
        name: column.take(firsts)
        if name in _KEY_COLUMNS
        else np.add.reduceat(column.take(order), starts, dtype=np.int32)
        for name, column in columns.items()
    }
    return totals if totals["count"].all() else rows_where(totals, totals["count"] != 0)
