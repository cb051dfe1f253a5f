"""The stage keyed by session: events in; scores, closed sessions, baskets and training samples out."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from models.item_statistics import STATISTICS
from models.kernels import Array, offsets_of
from models.purchase_features import CATEGORY_FEATURES, PRICE, WIDTH
from state.columns import BUY, CART, CLICK, TEXT, numbers_of
from state.item_statistics import StatisticsTable
from state.packing import Delta, Saved, prefixed, under
from state.pool import NONE, grown
from state.sessions import saving
from state.sessions.layout import LONGEST_SESSION_US, Arrivals, Known, Rules
from state.sessions.table import SessionTable
from streams.engine.clock import NEVER
from streams.engine.knowledge import Knowledge
from streams.engine.records import (
    BASKETS,
    NO_OUTCOMES,
    NO_SAMPLES,
    NO_SEQUENCES,
    OUTCOMES,
    POPULARITY_CHANGES,
    SAMPLES,
    SEQUENCES,
    SESSIONS,
    lists_of,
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


@dataclass(frozen=True)
class Closed:
    records: pa.Table  # SESSIONS, without their final scores
    baskets: pa.Table
    outcomes: pa.Table
    samples: pa.Table
    sequences: pa.Table
    last_rows: Array
    is_scored: Array
    knowledge: Knowledge

    @property
    def sessions(self) -> pa.Table:
        """The finished records. Making them changes no state, so a driver may do it on another thread."""
        scores = np.zeros(len(self.records), np.float32)
        scores[self.is_scored] = self.knowledge.score_finished(self.last_rows)
        place = SESSIONS.get_field_index("final_score")
        return self.records.set_column(place, "final_score", pa.array(scores, mask=~self.is_scored))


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
            final_score=pa.nulls(len(sessions), pa.float32()),
            oversized=no_pairs[:, CLICK] | no_pairs[:, BUY],
        )
        baskets = []
        for kind, event_type in enumerate((CLICK, BUY)):
            paired = np.flatnonzero((sessions["entry_count"][:, event_type] > 0) & ~no_pairs[:, event_type])
            kinds, days = np.full(len(paired), kind, np.int8), sessions["end_day"][paired]
            baskets.append(table_of(BASKETS, kind=kinds, day=days, items=lists[event_type].take(paired)))
        outcomes, samples, sequences = NO_OUTCOMES, NO_SAMPLES, NO_SEQUENCES
        if not self._settings.counts_only:
            prices = lists_of(extract.entries[BUY].offsets, extract.entries[BUY].records["features"][:, PRICE])
            labels = {"end": sessions["end"], "purchased": sessions["purchased"]}
            outcomes = table_of(OUTCOMES, **labels, items=lists[CLICK], bought=lists[BUY], prices=prices)
            samples = _samples(self.table, sessions, self._knowledge.outlook.sample_one_in)
            sequences = table_of(SEQUENCES, end=sessions["end"], clicks=self.table.trails(sessions))
            sequences = sequences.filter((sessions["trail_length"] > 0) & ~no_pairs[:, CLICK])
        self.table.forget_unused_ids(self._known_items)
        scored = sessions["scored"] > 0
        last_rows = self.table.last_rows(sessions["slot"][scored])
        return Closed(
            records, pa.concat_tables(baskets), outcomes, samples, sequences, last_rows, scored, self._knowledge
        )

    def trail_of(self, session: str) -> list[str] | None:
        """The items of the latest clicks of this id's latest open session, oldest first."""
        slot = self._first_slots(pa.array([session], TEXT))[0]
        return None if slot == NONE else self.table.trails(self.table.slots[slot : slot + 1])[0].as_py()

    def has_open(self, ids: pa.ChunkedArray) -> Array:
        return np.asarray(self._first_slots(ids) != NONE)

    def take_delta(self) -> Delta:
        delta = prefixed(OPEN_PREFIX, saving.take_delta(self.table))
        event_count = int(self.table.arrays.tally["events"][0])
        if event_count != self._saved_event_count:
            delta[EVENT_COUNT_KEY], self._saved_event_count = b"%d" % event_count, event_count
        return delta

    def _first_slots(self, ids: pa.Array | pa.ChunkedArray) -> Array:
        codes = self.table.ids.intern(ids)
        self.table.reserve(0, 0)
        return np.asarray(self.table.arrays.first_of_id[codes])

    def _known_items(self) -> list[Array]:
        return [self._popular_codes, self._statistics.forget_stale(int(self._shop["time"][0]))]


def _category_features(categories: pa.ChunkedArray) -> Array:
    return _CATEGORY_FEATURES.take(numbers_of(pc.index_in(categories, _CATEGORIES).fill_null(NONE)))


def _samples(table: SessionTable, sessions: Array, one_in: int) -> pa.Table:
    """Every buyer, and one in so many of the others, drawn by their serial numbers."""
    is_drawn = ((sessions["serial"] * 0x9E3779B1) >> 16) % one_in == 0
    drawn = sessions.take(np.flatnonzero((sessions["scored"] > 0) & (sessions["purchased"] | is_drawn)))
    counts, earlier = table.earlier_rows(drawn)
    return table_of(
        SAMPLES,
        last_row=_rows(table.last_rows(drawn["slot"])),
        earlier_rows=lists_of(offsets_of(counts), _rows(earlier)),
        scored=drawn["scored"],
        purchased=drawn["purchased"],
        weight=np.where(drawn["purchased"], 1, one_in),
    )


def _rows(features: Array) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(features.ravel(), WIDTH)
