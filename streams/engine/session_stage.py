"""The stage keyed by session: events in; scores, closed sessions, baskets and training samples out."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from models.item_statistics import STATISTICS
from models.kernels import Array
from models.purchase_features import CATEGORY_FEATURES
from state.columns import TEXT, numbers_of
from state.item_statistics import StatisticsTable
from state.packing import Delta, Saved, prefixed, under
from state.pool import NONE, grown
from state.sessions import saving
from state.sessions.layout import Arrivals, Known, Rules
from state.sessions.table import SessionTable
from streams.engine.clock import NEVER
from streams.engine.closed import Closed, closed_of
from streams.engine.knowledge import Knowledge
from streams.engine.records import (
    POPULARITY_CHANGES,
    table_of,
)
from streams.engine.scores import Unscored
from streams.engine.user_orders import with_orders_joined
from streams.events.times import local_times
from streams.settings import Settings

OPEN_PREFIX = "open/"
EVENT_COUNT_KEY = "events"
_CATEGORIES = pa.array(list(CATEGORY_FEATURES), TEXT)
_CATEGORY_FEATURES = np.array([*CATEGORY_FEATURES.values(), NONE], np.int8)
_HIGHEST_PRICE = 1e12  # keeps sums of prices finite in 32 bits


class Tracked(NamedTuple):
    popularity: pa.Table
    unscored: Unscored | None


class SessionStage:
    def __init__(self, settings: Settings, saved: Saved) -> None:
        self._settings = settings
        self.table = SessionTable(Rules(settings.gap_us, settings.max_viewed, settings.max_bought))
        self._saved_event_count = self.table.arrays.tally["events"] = int(saved.get(EVENT_COUNT_KEY, 0))
        saving.load(self.table, under(OPEN_PREFIX, saved))
        self._knowledge = Knowledge()
        self._statistics = StatisticsTable(self.table.items)
        self._shop = np.zeros(1, STATISTICS)
        self._popular_codes, self._is_popular = np.zeros(0, np.int32), np.zeros(0, np.bool_)

    def use(self, knowledge: Knowledge, *changed_statistics: pa.Table) -> None:
        """Score with this from here on."""
        for rows in changed_statistics:
            self._statistics.put(rows)
        self._knowledge, self._shop = knowledge, np.frombuffer(bytearray(knowledge.outlook.shop), STATISTICS)
        self._popular_codes = self.table.items.intern(pa.array(knowledge.outlook.popular, TEXT))
        self._is_popular = np.zeros(self.table.items.code_limit, np.bool_)
        self._is_popular[self._popular_codes] = True

    def accept(self, events: pa.Table, arrived_us: Array | None = None) -> Tracked:
        """Take events in any order. `arrived_us` is their wall time, for a driver that closes sessions by it."""
        table, scoring = self.table, not self._settings.counts_only
        events = with_orders_joined(events, table)
        times = numbers_of(events["time"])
        arrivals = Arrivals(
            session=table.ids.intern(events["session"]),
            user=table.users.intern(events["user"]),
            item=table.items.intern(events["item"]),
            type=numbers_of(events["type"]),
            category=_category_features(events["category"]) if scoring else np.zeros(len(events), np.int8),
            price=np.nan_to_num(numbers_of(events["price"]).clip(0, _HIGHEST_PRICE)),
            time=times,
            local_time=local_times(times, self._settings.timezone),
            arrived=np.zeros(len(events), np.int64) if arrived_us is None else arrived_us,
        )
        self._is_popular = grown(self._is_popular, table.items.code_limit)
        known = Known(self._statistics.records, self._shop, self._is_popular)
        changes, progress = table.track(arrivals, known, scoring=scoring)
        day, item, count = changes.T.copy()
        popularity = table_of(POPULARITY_CHANGES, day=day, item=table.items.texts(item), count=count)
        if not scoring:
            return Tracked(popularity, None)
        users = table.users.texts(progress.user)
        unscored = Unscored(
            events, users, progress.clicks, progress.purchased_before, progress.features, self._knowledge
        )
        return Tracked(popularity, unscored)

    def close(self, clock_us: int, silent_until_us: int = NEVER) -> Closed:
        """Close what the clock has passed, and what was last heard long enough before a wall time of silence."""
        wait_us = self._settings.close_after_us
        extract = self.table.close(clock_us - wait_us, silent_until_us - wait_us)
        closed = closed_of(extract, self.table, self._knowledge, scoring=not self._settings.counts_only)
        self.table.forget_unused_ids(self._known_items)
        return closed

    def has_open(self, ids: pa.ChunkedArray) -> Array:
        codes = self.table.ids.intern(ids)
        self.table.reserve(0, 0)
        return np.asarray(self.table.arrays.first_of_id[codes] != NONE)

    def take_delta(self) -> Delta:
        delta = prefixed(OPEN_PREFIX, saving.take_delta(self.table))
        event_count = int(self.table.arrays.tally["events"][0])
        if event_count != self._saved_event_count:
            delta[EVENT_COUNT_KEY], self._saved_event_count = b"%d" % event_count, event_count
        return delta

    def _known_items(self) -> list[Array]:
        return [self._popular_codes, self._statistics.forget_stale(int(self._shop["time"][0]))]


def _category_features(categories: pa.ChunkedArray) -> Array:
    return _CATEGORY_FEATURES.take(numbers_of(pc.index_in(categories, _CATEGORIES).fill_null(NONE)))
