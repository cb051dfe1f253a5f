"""A source's clock, which decides which of its events are late or stray."""

from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from models.kernels import Array, kernel, subkernel
from state.columns import BUY, TEXT, numbers_of
from state.packing import pack, unpack
from state.texts import Texts, compare, text_at, texts_of
from streams.settings import HOUR_US, Settings

NEVER = -(2**62)  # the time before any event
FOREVER = 2**62
# One visitor cannot fill memory with events that wait for someone to confirm them.
MAX_WAITING = 100

_ACCEPTED, _WAITING, _LATE, _STRAY = range(4)
_REASONS = pa.array([None, None, "late", "stray"], TEXT)


class Admitted(NamedTuple):
    events: pa.Table
    clocks: Array  # the clock just after each
    rejected: pa.Table  # events, with a `reason`


class _Limits(NamedTuple):
    lateness_us: int
    buy_delay_us: int
    max_jump_us: int
    wall_us: int
    live: bool


class _Batch(NamedTuple):
    """The last accepted event, then the waiting ones, then the new ones."""

    sessions: Texts
    times: Array
    types: Array
    verdicts: Array
    waiting: Array
    accepted: Array
    clocks: Array


class _Saved(msgspec.Struct):
    time_us: int = NEVER
    previous: tuple[str, int] = ("", NEVER)
    waiting: bytes | None = None


class SourceClock:
    """Advances to the earlier of two consecutive events with different ids, so no single visitor moves it."""

    def __init__(self, settings: Settings, saved: bytes | None = None, *, live: bool) -> None:
        state = msgspec.msgpack.decode(saved, type=_Saved) if saved else _Saved()
        self._settings, self.live = settings, live
        self.time_us = state.time_us
        self._previous = state.previous
        self.waiting = unpack(state.waiting) if state.waiting else None

    @property
    def last_event_us(self) -> int:
        return self._previous[1]

    def admit(self, events: pa.Table, wall_us: int) -> Admitted:
        waiting_count = 0 if self.waiting is None else len(self.waiting)
        if waiting_count:
            events = pa.concat_tables([self.waiting, events])
        size = len(events) + 1
        batch = _Batch(
            texts_of(pa.chunked_array([pa.array(self._previous[:1], TEXT), *events["session"].chunks])),
            np.concatenate([self._previous[1:], numbers_of(events["time"])]),
            np.concatenate([np.zeros(1, np.int8), numbers_of(events["type"])]),
            np.full(size, _WAITING, np.int8),
            np.arange(1, MAX_WAITING + 1),
            np.empty(size, np.int64),
            np.empty(size, np.int64),
        )
        settings = self._settings
        limits = _Limits(settings.lateness_us, settings.buy_delay_us, settings.max_jump_us, wall_us, self.live)
        self.time_us, count = _judge(batch, limits, self.time_us, waiting_count)

        order, verdicts = batch.accepted[:count] - 1, batch.verdicts[1:]
        if count:
            self._previous = (events["session"][order[-1]].as_py(), events["time"][order[-1]].as_py())
        self.waiting = None
        if count == len(events) and (order[1:] > order[:-1]).all():
            return Admitted(events, batch.clocks[:count], _with_reasons(events.slice(0, 0), verdicts[:0]))
        if (verdicts == _WAITING).any():
            self.waiting = events.filter(verdicts == _WAITING)
        refused = verdicts >= _LATE
        return Admitted(
            events.take(order), batch.clocks[:count], _with_reasons(events.filter(refused), verdicts[refused])
        )

    def finish(self) -> pa.Table | None:
        """At the end of the input, nothing can confirm the waiting events any more."""
        waiting, self.waiting = self.waiting, None
        return None if waiting is None else _with_reasons(waiting, np.full(len(waiting), _STRAY))

    def save(self) -> bytes:
        waiting = None if self.waiting is None else pack(self.waiting)
        return msgspec.msgpack.encode(_Saved(self.time_us, self._previous, waiting))


def _with_reasons(events: pa.Table, verdicts: Array) -> pa.Table:
    return events.append_column("reason", _REASONS.take(verdicts))


@subkernel
def _same_session(batch: _Batch, left: int, right: int) -> bool:
    return compare(text_at(batch.sessions, left), text_at(batch.sessions, right)) == 0


@subkernel
def _advanced(batch: _Batch, limits: _Limits, clock: int, previous: int, event: int) -> int:
    if _same_session(batch, previous, event):
        return clock
    return int(max(clock, min(batch.times[previous], batch.times[event], limits.wall_us)))


@kernel
def _judge(batch: _Batch, limits: _Limits, clock: int, waiting: int) -> tuple[int, int]:
    """Returns the clock and the number of accepted events."""
    previous = accepted = 0
    for event in range(1 + waiting, len(batch.times)):
        time = batch.times[event]
        # Sorting a log puts its misdated rows side by side, where they would confirm each other.
        is_jump = NEVER < batch.times[previous] < time - limits.max_jump_us
        if time > limits.wall_us + HOUR_US and (limits.live or is_jump):
            batch.verdicts[event] = _STRAY
            continue
        if waiting and not _same_session(batch, batch.waiting[0], event):
            advanced = _advanced(batch, limits, clock, previous, batch.waiting[0])
            confirmed = time > advanced + limits.max_jump_us
            clock = advanced if confirmed else clock
            for held in batch.waiting[:waiting]:
                batch.verdicts[held] = _ACCEPTED if confirmed else _STRAY
                if confirmed:
                    batch.accepted[accepted], batch.clocks[accepted] = held, clock
                    previous, accepted = held, accepted + 1
            waiting = 0
        # Only an accepted event moves the clock, or a stray would vouch for a fast phone before it.
        advanced = _advanced(batch, limits, clock, previous, event)
        if time < clock - limits.lateness_us - (limits.buy_delay_us if batch.types[event] == BUY else 0):
            batch.verdicts[event] = _LATE
        elif advanced == NEVER or time <= advanced + limits.max_jump_us:
            clock = advanced
            batch.verdicts[event], batch.accepted[accepted], batch.clocks[accepted] = _ACCEPTED, event, clock
            previous, accepted = event, accepted + 1
        elif waiting < MAX_WAITING:
            batch.waiting[waiting] = event
            waiting += 1
        else:
            batch.verdicts[event] = _STRAY
    return clock, accepted
