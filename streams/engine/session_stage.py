"""The stage keyed by session: events in; scores, closed sessions, baskets and training samples out."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from models.kernels import Array, offsets_of
from models.purchase_features import BASIC, CATEGORY_FEATURES, Visits
from state.columns import BUY, CART, CLICK, TEXT, numbers_of
from state.packing import Delta, Saved, prefixed, under
from state.pool import NONE
from state.sessions import saving
from state.sessions.layout import LONGEST_SESSION_US, Arrivals, Rules
from state.sessions.table import Entries, Extract, SessionTable
from streams.engine.clock import NEVER
from streams.engine.knowledge import Knowledge
from streams.engine.records import BASKETS, POPULARITY_CHANGES, SAMPLES, SESSIONS, lists_of, table_of
from streams.engine.scores import Unscored
from streams.events.times import local_times
from streams.settings import Settings

OPEN_PREFIX = "open/"
EVENT_COUNT_KEY = "events"
_CATEGORIES = pa.array(list(CATEGORY_FEATURES), TEXT)
_CATEGORY_FEATURES = np.array([*CATEGORY_FEATURES.values(), NONE], np.int8)


class Tracked(NamedTuple):
    popularity: pa.Table
    unscored: Unscored | None


class Closed(NamedTuple):
    sessions: pa.Table
    baskets: pa.Table
    samples: pa.Table


class SessionStage:
    def __init__(self, settings: Settings, saved: Saved) -> None:
        self._settings = settings
        self.table = SessionTable(Rules(settings.gap_us, settings.max_viewed, settings.max_bought))
        self._saved_event_count = self.table.arrays.tally["events"] = int(saved.get(EVENT_COUNT_KEY, 0))
        saving.load(self.table, under(OPEN_PREFIX, saved))
        self._knowledge = Knowledge()
        self._popular_codes = self._model_codes = np.zeros(0, np.int32)
        self._is_popular, self._model_column = np.zeros(0, np.bool_), np.zeros(0, np.int32)

    def use(self, knowledge: Knowledge) -> None:
        """Score the events from here on with this."""
        if knowledge.model is not self._knowledge.model:
            self._model_codes = self.table.items.intern(
                pa.array((knowledge.model and knowledge.model.items) or [], TEXT)
            )
        self._popular_codes = self.table.items.intern(knowledge.popular)
        self._knowledge = knowledge
        self._index_knowledge()

    def accept(self, events: pa.Table, arrived_us: Array | None = None) -> Tracked:
        """Take events in any order. `arrived_us` is their wall time, for a driver that closes sessions by it."""
        table, scoring = self.table, not self._settings.counts_only
        times = numbers_of(events["time"])
        arrivals = Arrivals(
            session=table.ids.intern(events["session"]),
            user=table.users.intern(events["user"]),
            item=table.items.intern(events["item"]),
            type=numbers_of(events["type"]),
            category=_category_features(events["category"]) if scoring else np.zeros(len(events), np.int8),
            time=times,
            local_time=local_times(times, self._settings.timezone),
            arrived=np.zeros(len(events), np.int64) if arrived_us is None else arrived_us,
        )
        if len(self._is_popular) <= table.items.code_limit:
            self._index_knowledge()
        changes, progress = table.track(arrivals, self._is_popular if scoring else None)
        day, item, count = changes.T.copy()
        popularity = table_of(POPULARITY_CHANGES, day=day, item=table.items.texts(item), count=count)
        if not scoring:
            return Tracked(popularity, None)
        visits = Visits(progress.basic, arrivals.local_time, progress.offsets, self._model_column[progress.popular])
        users = table.users.texts(progress.user)
        unscored = Unscored(events, users, progress.clicks, progress.purchased_before, visits, self._knowledge)
        return Tracked(popularity, unscored)

    def close(self, clock_us: int, silent_until_us: int = NEVER) -> Closed:
        """Close what the clock has passed, and what was last heard long enough before a wall time of silence."""
        wait_us = self._settings.close_after_us
        extract = self.table.close(clock_us - wait_us, silent_until_us - wait_us)
        sessions = extract.sessions
        too_long = sessions["end"] - sessions["start"] > LONGEST_SESSION_US
        no_pairs = (sessions["overflowed"] != 0) | too_long[:, None]
        lists = [lists_of(offsets, self.table.items.texts(records["item"])) for offsets, records in extract.entries]
        records = table_of(
            SESSIONS,
            session=self.table.ids.texts(sessions["id"]),
            user=self.table.users.texts(sessions["user"]),
            start=sessions["start"],
            end=sessions["end"],
            clicks=sessions["clicks"],
            items=lists[CLICK],
            carted=lists[CART],
            bought=lists[BUY],
            purchased=sessions["purchased"],
            oversized=no_pairs[:, CLICK] | no_pairs[:, BUY],
        )
        baskets = []
        for kind, event_type in enumerate((CLICK, BUY)):
            paired = np.flatnonzero((sessions["entry_count"][:, event_type] > 1) & ~no_pairs[:, event_type])
            kinds, days = np.full(len(paired), kind, np.int8), sessions["end_day"][paired]
            baskets.append(table_of(BASKETS, kind=kinds, day=days, items=lists[event_type].take(paired)))
        samples = SAMPLES.empty_table() if self._settings.counts_only else self._samples(extract)
        self.table.forget_unused_ids(self._popular_codes, self._model_codes)
        return Closed(records, pa.concat_tables(baskets), samples)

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

    def _index_knowledge(self) -> None:
        size = self.table.items.code_limit * 5 // 4 + 1
        self._is_popular, self._model_column = np.zeros(size, np.bool_), np.full(size, NONE, np.int32)
        self._is_popular[self._popular_codes] = True
        self._model_column[self._model_codes] = np.arange(len(self._model_codes))

    def _samples(self, extract: Extract) -> pa.Table:
        sessions, popular = extract.sessions, _sampled(extract.entries[CLICK])
        return table_of(
            SAMPLES,
            basic=pa.FixedSizeListArray.from_arrays(sessions["sample"].ravel(), len(BASIC)),
            local_time=sessions["sample_time"],
            popular=lists_of(popular.offsets, self.table.items.texts(popular.records["item"])),
            purchased=sessions["purchased"],
            weight=sessions["scored"],
        )


def _category_features(categories: pa.ChunkedArray) -> Array:
    return _CATEGORY_FEATURES.take(numbers_of(pc.index_in(categories, _CATEGORIES).fill_null(NONE)))


def _sampled(entries: Entries) -> Entries:
    sampled = entries.records["sampled"]
    return Entries(offsets_of(sampled)[entries.offsets], entries.records.compress(sampled))
