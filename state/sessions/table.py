"""The table of open sessions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from models.kernels import Array, offsets_of
from models.purchase_features import EARLIER_ROWS, WIDTH
from state.columns import BUY
from state.ids import IdTable
from state.pool import NONE, ever_used, grown, in_use, new_pool, with_room
from state.sessions.layout import (
    DAYS_OF_A_SESSION,
    ENTRY,
    FEATURE_ROWS,
    SESSION,
    TALLY,
    TRAIL_CLICKS,
    Arrivals,
    Known,
    Progress,
    Rules,
    Sessions,
)
from state.sessions.lifecycle import free_sessions, list_entries
from state.sessions.tracking import track

_NO_CHANGES = np.zeros((0, 3), np.int32)


class Entries(NamedTuple):
    """The ENTRY records of several sessions, packed one session after another."""

    offsets: Array
    records: Array


class Extract(NamedTuple):
    """Copies of some sessions."""

    sessions: Array
    entries: list[Entries]  # indexed by event type


class SessionTable:
    def __init__(self, rules: Rules) -> None:
        self.ids, self.users, self.items = IdTable(), IdTable(), IdTable()
        self.arrays = Sessions(
            new_pool(SESSION),
            np.zeros(0, FEATURE_ROWS),
            new_pool(ENTRY),
            np.zeros(0, np.int32),
            self.items.arrays,
            self.users.arrays,
            rules,
            np.zeros(1, TALLY),
            _NO_CHANGES,
            np.zeros(0, np.int64),
        )
        self._items_after_sweep = 0

    def __len__(self) -> int:
        return in_use(self.arrays.slots)

    @property
    def slots(self) -> Array:
        return ever_used(self.arrays.slots)

    def track(self, events: Arrivals, known: Known, *, scoring: bool) -> tuple[Array, Progress]:
        """Apply events. Returns rows of (day, item, count) to add to popularity, and, if scoring, their progress."""
        count = len(events.time)
        self.reserve(count, count)
        # An event adds at most one count, and each count held so far can be taken back once.
        changes = np.empty((2 * count + DAYS_OF_A_SESSION * in_use(self.arrays.entries), 3), np.int32)
        self.arrays.tally["popularity_changes"] = 0
        described = count if scoring else 0
        progress = Progress(
            np.empty(described, np.int64),
            np.empty(described, np.int32),
            np.empty(described, np.bool_),
            np.zeros((described, WIDTH), np.float32),
        )
        track(self.arrays._replace(popularity_changes=changes), events, known, progress)
        return changes[: self.arrays.tally["popularity_changes"][0]], progress

    def close(self, ended_before: int, arrived_before: int) -> Extract:
        """Remove and return the sessions that ended, or last heard an event, before these times."""
        slots = self.slots
        due = np.flatnonzero(
            ((slots["end"] < ended_before) | (slots["arrived"] < arrived_before)) & (slots["serial"] != 0)
        )
        due = due[np.argsort(slots["touched"][due])]
        closed = self.extract(due)
        free_sessions(self.arrays, due)
        return closed

    def extract(self, slots: Array) -> Extract:
        self.reserve(0, 0)
        sessions, entries = self.slots.take(slots), []
        for event_type in range(BUY + 1):
            offsets = offsets_of(sessions["entry_count"][:, event_type])
            found = np.empty(offsets[-1], np.int64)
            list_entries(self.arrays, slots, event_type, found)
            entries.append(Entries(offsets, self.arrays.entries.records.take(found)))
        return Extract(sessions, entries)

    def last_rows(self, slots: Array) -> Array:
        """Of scored sessions. Those of closed ones last until the next events are tracked."""
        return np.asarray(self.arrays.feature_rows["last"][slots])

    def earlier_rows(self, sessions: Array) -> tuple[Array, Array]:
        """How many each has, and those rows, one session's after another's."""
        is_used = np.arange(EARLIER_ROWS) < sessions["scored"][:, None] - 1
        owners, places = np.nonzero(is_used)
        return is_used.sum(axis=1), self.arrays.feature_rows["earlier"][sessions["slot"][owners], places]

    def trails(self, sessions: Array) -> pa.Array:
        """The items of these sessions' latest clicks, as lists of ids."""
        items = self.items.texts(sessions["trail"][in_trails(sessions)])
        return pa.LargeListArray.from_arrays(offsets_of(sessions["trail_length"]), items)

    def forget_unused_ids(self, other_items: Callable[[], list[Array]]) -> None:
        """Drop the ids of closed sessions, as soon as they outnumber the open ones."""
        if max(len(self.ids), len(self.users)) > 2 * len(self):
            is_open = self.slots["serial"] != 0
            self.ids.retain(self.slots["id"][is_open])
            self.users.retain(self.slots["user"][is_open])
        if len(self.items) > 2 * self._items_after_sweep + 100_000:
            sessions = self.slots[self.slots["serial"] != 0]
            held = ever_used(self.arrays.entries)["item"], sessions["last_item"], sessions["trail"][in_trails(sessions)]
            self.items.retain(*held, *other_items())
            self._items_after_sweep = len(self.items)

    def reserve(self, sessions: int, entries: int) -> None:
        """Make room for kernels to add this much, and show them the id tables as they are now."""
        old = self.arrays
        slots, feature_rows = with_room(old.slots, sessions), old.feature_rows
        if slots is not old.slots:
            feature_rows = grown(feature_rows[: len(self.slots)], len(slots.records))
        self.arrays = old._replace(
            slots=slots,
            feature_rows=feature_rows,
            entries=with_room(old.entries, entries),
            first_of_id=grown(old.first_of_id, self.ids.code_limit, NONE),
            items=self.items.arrays,
            users=self.users.arrays,
            deleted=grown(old.deleted, old.tally["deleted"][0] + len(self)),
        )


def in_trails(sessions: Array) -> Array:
    """Which places of each session's `trail` are in use."""
    return np.asarray(np.arange(TRAIL_CLICKS) < sessions["trail_length"][:, None])
