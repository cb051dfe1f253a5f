"""The stages joined directly, for one source of events in one process."""

from dataclasses import dataclass, field

import msgspec
import numpy as np
import pyarrow as pa

from models.kernels import Array
from state.packing import Delta, Saved, prefixed, under
from streams.engine.clock import FOREVER, NEVER, SourceClock
from streams.engine.item_stage import ItemStage
from streams.engine.leaders import recent_days, temporally_popular
from streams.engine.learning_stage import LearningStage
from streams.engine.scores import Unscored
from streams.engine.session_stage import SessionStage
from streams.settings import HOUR_US, Settings

SESSIONS_PREFIX, ITEMS_PREFIX, LEARNING_PREFIX = "sessions/", "items/", "learning/"
CLOCK_KEY, REFRESH_KEY = "clock", "refresh"

# Knowledge is refreshed after an hour of event time, but after no fewer and no more events than these. Both limits
# start small and grow with the log.
_REFRESH_EVENTS = (4096, 131_072)


@dataclass
class Output:
    unscored: list[Unscored] = field(default_factory=list)
    sessions: list[pa.Table] = field(default_factory=list)
    rejected: list[pa.Table] = field(default_factory=list)  # events, with a `reason`
    accepted: int = 0


class Refresh(msgspec.Struct):
    """The last point at which knowledge changed. Such points depend on the log alone, never on its batches."""

    events_before: int = 0
    events_since: int = 0
    clock_us: int = NEVER

    def events_until_next(self, clocks: Array) -> int:
        """How many of the events with these clocks come before the next point. It can be more than there are."""
        fewest, most = _REFRESH_EVENTS
        earliest = min(fewest, self.events_before // 8 + 1) - self.events_since
        latest = min(most, self.events_before // 2 + 1) - self.events_since
        return min(max(earliest, int(np.searchsorted(clocks, self.clock_us + HOUR_US)) + 1), latest)


class Pipeline:
    def __init__(self, settings: Settings, saved: Saved, *, live: bool = False) -> None:
        self._scoring = not settings.counts_only
        self.clock = SourceClock(settings, saved.get(CLOCK_KEY), live=live)
        self.sessions = SessionStage(settings, under(SESSIONS_PREFIX, saved))
        self.items = ItemStage(settings, under(ITEMS_PREFIX, saved))
        self.learning = LearningStage(settings.learner, under(LEARNING_PREFIX, saved))
        self._refresh = msgspec.json.decode(saved.get(REFRESH_KEY, b"{}"), type=Refresh)
        self.sessions.use(self.learning.knowledge, self.learning.all_statistics())
        self._is_frozen = False

    def feed(self, events: pa.Table, wall_us: int) -> Output:
        events, clocks, rejected = self.clock.admit(events, wall_us)
        output = Output(rejected=[rejected] if len(rejected) else [], accepted=len(events))
        while len(events):
            until_refresh = self._refresh.events_until_next(clocks) if self._scoring else FOREVER
            count = min(until_refresh, len(events))
            popularity, unscored = self.sessions.accept(events.slice(0, count))
            output.unscored += [unscored] if unscored else []
            clock_us = int(clocks[count - 1])
            self.items.add_popularity(popularity)
            self._close(clock_us, output)
            self.items.advance(clock_us)
            self._refresh.events_since += count
            if count == until_refresh:
                self._refresh_knowledge(clock_us)
            events, clocks = events.slice(count), clocks[count:]
        return output

    def finish(self) -> Output:
        """No more events are coming: close every session."""
        strays = self.clock.finish()
        output = Output(rejected=[] if strays is None else [strays])
        self._close(FOREVER, output)
        return output

    def freeze_models(self) -> None:
        """For measuring on later days: train once more now, and never again. Statistics and drift go on."""
        self._refresh_knowledge(self.clock.time_us, train_regardless=True)
        self._is_frozen = True

    def take_delta(self) -> Delta:
        return {
            CLOCK_KEY: self.clock.save(),
            REFRESH_KEY: msgspec.json.encode(self._refresh),
            **prefixed(SESSIONS_PREFIX, self.sessions.take_delta()),
            **prefixed(ITEMS_PREFIX, self.items.take_delta()),
            **prefixed(LEARNING_PREFIX, self.learning.take_delta()),
        }

    def _close(self, clock_us: int, output: Output) -> None:
        closed = self.sessions.close(clock_us)
        output.sessions.append(closed.sessions)
        self.items.add_baskets(closed.baskets)
        self.learning.add(closed.outcomes, closed.samples)

    def _refresh_knowledge(self, clock_us: int, *, train_regardless: bool = False) -> None:
        popular = temporally_popular(self.items.leaders(recent_days(self.items.today)))
        changed_statistics = self.learning.refresh(popular.to_pylist())
        if not self._is_frozen and (training := self.learning.training_due(clock_us, regardless=train_regardless)):
            self.learning.install(training.run())
        self._refresh = Refresh(self._refresh.events_before + self._refresh.events_since, 0, clock_us)
        self.sessions.use(self.learning.knowledge, changed_statistics)
