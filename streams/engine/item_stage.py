"""The stage keyed by item: baskets and popularity changes in; lists and each day's leading items out."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import msgspec
import numpy as np
import pyarrow as pa

from models.kernels import Array
from state.columns import numbers_of, one_chunk
from state.counts import leaders
from state.ids import IdTable
from state.item_tables import DailyTable, PairTable, PopularityTable, Shard
from state.journal import only_items
from state.packing import Delta, Saved, prefixed, under
from streams.engine.clock import NEVER
from streams.engine.leaders import LEADERS_A_DAY
from streams.engine.lists import recommendations
from streams.engine.records import KINDS, TRENDING, ranked_lists, table_of
from streams.errors import InputError
from streams.events.times import local_day
from streams.settings import Settings

CALENDAR_KEY = "calendar"
_CELLS_AT_ONCE = 1 << 21


class _Calendar(msgspec.Struct):
    clock_us: int = NEVER
    window_days: int | None = None
    first_day: int = 0
    expired: int = 0


class ItemStage:
    def __init__(self, settings: Settings, saved: Saved, shard: Shard | None = None) -> None:
        self._settings = settings
        self._calendar = msgspec.json.decode(saved.get(CALENDAR_KEY, b"{}"), type=_Calendar)
        self._saved_calendar = saved.get(CALENDAR_KEY)
        self._set_window(settings.window_days)
        expires = settings.window_days is not None
        self.ids = IdTable()
        self.pairs = {kind: PairTable(self.ids, shard, expires=expires) for kind in KINDS}
        self.popularity = PopularityTable(self.ids, expires=expires)
        self._tables: dict[str, DailyTable] = {**self.pairs, "popularity": self.popularity}
        for name, table in self._tables.items():
            table.load(under(f"{name}/", saved))
        expired_before = self.expired
        self._expire(self._calendar.first_day)
        self.advance(self._calendar.clock_us)
        self.expired_on_loading = self.expired != expired_before

    @property
    def clock_us(self) -> int:
        return self._calendar.clock_us

    @property
    def expired(self) -> int:
        """The sum of the pair and popularity counts that have left the window."""
        return self._calendar.expired

    @property
    def today(self) -> int:
        return local_day(self.clock_us, self._settings.timezone)

    def add_popularity(self, changes: pa.Table) -> None:
        increments = {"day": numbers_of(changes["day"]), "item": self.ids.intern(changes["item"])}
        self._calendar.expired += self.popularity.add(increments | {"count": numbers_of(changes["count"])})

    def add_baskets(self, baskets: pa.Table) -> None:
        kinds = numbers_of(baskets["kind"])
        for kind, table in enumerate(self.pairs.values()):
            if (kinds == kind).any():
                of_kind = baskets.filter(kinds == kind)
                lists = one_chunk(of_kind["items"])
                offsets, items = numbers_of(lists.offsets), self.ids.intern(lists.flatten())
                self._calendar.expired += table.add_baskets(offsets - offsets[0], items, numbers_of(of_kind["day"]))

    def advance(self, clock_us: int) -> None:
        self._calendar.clock_us = max(self.clock_us, clock_us)
        if self._settings.window_days is not None:
            first_day = self.today - self._settings.window_days + 1
            if first_day > self._calendar.first_day:
                self._expire(first_day)

    def lists(self, kind: str, items: Array) -> Iterator[pa.Table]:
        """The records of these items, a bounded number of pair counts at a time."""
        counts = self.pairs[kind].counts
        for some in in_portions(items, counts.sizes_of(items)):
            yield recommendations(some, kind, counts.read(some), self.ids, self.clock_us, self._settings)

    def take_changed_lists(self) -> pa.Table | None:
        """A record for each item whose counts changed since the last call. One with `n` 0 has lost its last pair."""
        records: list[pa.Table] = []
        for kind, table in self.pairs.items():
            changed = table.changed_rows()
            records += self.lists(kind, changed)
            table.mark_unchanged(changed)
        return pa.concat_tables(records) if records else None

    def mark_lists_unchanged(self) -> None:
        for table in self.pairs.values():
            table.mark_unchanged(table.changed_rows())

    def leaders(self, days: Array) -> pa.Table:
        rows = self.popularity.counts.read(days)
        # Knowing the lowest count that can lead spares sorting the rest.
        lowest = [
            np.partition(counts, -LEADERS_A_DAY)[-LEADERS_A_DAY] if len(counts) > LEADERS_A_DAY else 1
            for counts in (rows.counts[start:end] for start, end in pairwise(rows.offsets))
        ]
        best = leaders(rows, np.array(lowest), LEADERS_A_DAY, self.ids.arrays)
        items = ranked_lists(best.offsets, self.ids.texts(best.columns), best.counts, "sessions")
        return table_of(TRENDING, day=days.astype(np.int32), items=items)

    def take_changed_leaders(self) -> pa.Table:
        days = self.popularity.changed_rows()
        self.popularity.mark_unchanged(days)
        return self.leaders(days)

    def take_delta(self) -> Delta:
        delta: Delta = {}
        for name, table in self._tables.items():
            delta |= prefixed(f"{name}/", table.journal.take_delta())
        if (calendar := msgspec.json.encode(self._calendar)) != self._saved_calendar:
            delta[CALENDAR_KEY] = self._saved_calendar = calendar
        return delta

    def forget_delta(self) -> None:
        for table in self._tables.values():
            table.journal.forget_delta()

    def _set_window(self, window_days: int | None) -> None:
        before = self._calendar.window_days
        if self._calendar.expired and before is not None and (window_days is None or window_days > before):
            raise InputError(
                f"This state has dropped what lay outside its window of {before} days, so the window cannot grow. "
                f"Pass --window {before}d or less, or count the history again into a new state."
            )
        if window_days != before and not self._calendar.expired:
            self._calendar.first_day = 0
        self._calendar.window_days = window_days

    def _expire(self, first_day: int) -> None:
        self._calendar.first_day = first_day
        if self._settings.window_days is None:
            return
        expired = sum(table.expire(first_day) for table in self._tables.values())
        self._calendar.expired += expired
        if expired:
            # An item whose list has just gone keeps its id until that is published.
            unpublished = [table.changed_rows() for table in self.pairs.values()]
            counted = [codes for table in self._tables.values() for codes in table.journal.item_codes()]
            self.ids.retain(*unpublished, *counted)


def part_of_state(saved: Iterable[tuple[str, bytes]], wanted: Callable[[pa.Array], Array]) -> dict[str, bytes]:
    """As much of a saved stage as the items whose ids are wanted need."""
    part = {}
    for key, value in saved:
        if key == CALENDAR_KEY:
            part[key] = value
        elif key.split("/")[0] in (*KINDS, "popularity") and (rows := only_items(value, wanted)):
            part[key] = rows
    return part


def saved_clock(calendar: bytes | None) -> int:
    return msgspec.json.decode(calendar or b"{}", type=_Calendar).clock_us


def in_portions(rows: Array, sizes: Array) -> Iterator[Array]:
    portion = np.cumsum(sizes) // _CELLS_AT_ONCE
    if len(rows):
        yield from np.split(rows, np.flatnonzero(np.diff(portion)) + 1)
