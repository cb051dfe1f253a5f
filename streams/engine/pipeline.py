"""The stages joined directly, for one source of events in one process."""

import math
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import msgspec
import numpy as np
import pyarrow as pa

from models.kernels import Array
from state.packing import Delta, Saved, prefixed, under
from streams.engine.catalogue import Catalogue
from streams.engine.clock import FOREVER, NEVER, SourceClock
from streams.engine.item_stage import ItemStage
from streams.engine.knowledge import StoredModel
from streams.engine.leaders import recent_days, temporally_popular
from streams.engine.learning_stage import LearningStage
from streams.engine.next_stage import NextStage
from streams.engine.scores import Unscored
from streams.engine.session_stage import Closed, SessionStage
from streams.engine.suggestions import follower_rows
from streams.settings import MINUTE_US, Settings

SESSIONS_PREFIX, ITEMS_PREFIX, LEARNING_PREFIX, NEXT_PREFIX = "sessions/", "items/", "learning/", "next/"
CLOCK_KEY, REFRESH_KEY = "clock", "refresh"

# Knowledge is refreshed after this much event time, but after no fewer and no more events than these. Both limits
# start small and grow with the log.
_REFRESH_AFTER_US = 10 * MINUTE_US
_REFRESH_EVENTS = (16_384, 131_072)

_Result = TypeVar("_Result")


@dataclass
class Output:
    unscored: list[Unscored] = field(default_factory=list)
    closed: list[Closed] = field(default_factory=list)
    rejected: list[pa.Table] = field(default_factory=list)  # events, with a `reason`
    accepted: int = 0

    @cached_property
    def sessions(self) -> list[pa.Table]:
        return [closed.sessions for closed in self.closed]


class Refresh(msgspec.Struct):
    """The last point at which knowledge changed. Such points depend on the log alone, never on its batches."""

    events_before: int = 0
    events_since: int = 0
    clock_us: int = NEVER

    def events_until_next(self, clocks: Array) -> int:
        """How many of the events with these clocks come before the next point. It can be more than there are."""
        fewest, most = _REFRESH_EVENTS
        earliest = min(fewest, 4 * math.isqrt(self.events_before), self.events_before // 8) + 1 - self.events_since
        latest = min(most, self.events_before // 2 + 1) - self.events_since
        return min(max(earliest, int(np.searchsorted(clocks, self.clock_us + _REFRESH_AFTER_US)) + 1), latest)


class Pipeline:
    def __init__(
        self,
        settings: Settings,
        saved: Saved,
        *,
        live: bool = False,
        trainer: Executor | None = None,
        catalogue: Catalogue | None = None,
    ) -> None:
        """With a `trainer`, nothing waits for training, and a model takes over at the first `tick` after it."""
        self._trainer = trainer
        self._training: Future[StoredModel] | None = None
        self._scoring = not settings.counts_only
        self.clock = SourceClock(settings, saved.get(CLOCK_KEY), live=live)
        self.sessions = SessionStage(settings, under(SESSIONS_PREFIX, saved))
        self._items = ItemStage(settings, under(ITEMS_PREFIX, saved), catalogue=catalogue, live=live)
        self._next = NextStage(settings, under(NEXT_PREFIX, saved))
        # Those two work on a thread of their own, in order, at most a step behind the session stage.
        self._items_thread = ThreadPoolExecutor(1)
        self._items_work: list[Future[Any]] = []
        self.learning = LearningStage(settings.learner, under(LEARNING_PREFIX, saved))
        self._refresh = msgspec.json.decode(saved.get(REFRESH_KEY, b"{}"), type=Refresh)
        self.sessions.use(self.learning.knowledge, self.learning.all_statistics())
        self._is_frozen = False

    @property
    def items(self) -> ItemStage:
        self._wait_for_items()
        return self._items

    @property
    def next(self) -> NextStage:
        self._wait_for_items()
        return self._next

    @property
    def is_training(self) -> bool:
        return self._training is not None

    def feed(self, events: pa.Table, wall_us: int) -> Output:
        events, clocks, rejected = self.clock.admit(events, wall_us)
        output = Output(rejected=[rejected] if len(rejected) else [], accepted=len(events))
        arrived_us = np.full(len(events), wall_us if self.clock.live else 0)
        while len(events):
            until_refresh = self._refresh.events_until_next(clocks) if self._scoring else FOREVER
            count = min(until_refresh, len(events))
            popularity, unscored = self.sessions.accept(events.slice(0, count), arrived_us[:count])
            output.unscored += [unscored] if unscored else []
            clock_us = int(clocks[count - 1])
            self._wait_for_items()
            self._give_items(self._items.add_popularity, popularity)
            self._give_items(self._items.advance, clock_us)
            popular = self._give_items(self._popular_items) if count == until_refresh else None
            self._close(clock_us, output)
            self._refresh.events_since += count
            if popular:
                self._refresh_knowledge(clock_us, popular.result())
            events, clocks = events.slice(count), clocks[count:]
        return output

    def tick(self, silent_until_us: int = NEVER) -> Output:
        """What a live source needs between events: a finished model, and the closing of sessions by wall time."""
        if self._training and self._training.done():
            self.learning.install(self._training.result())
            self.sessions.use(self.learning.knowledge)
            self._training = None
        output = Output()
        self._close(self.clock.time_us, output, silent_until_us)
        self._refresh_next(self.clock.time_us)
        self._share_followers(self.next.take_changed_items())
        return output

    def finish(self) -> Output:
        """No more events are coming: close every session."""
        strays = self.clock.finish()
        output = Output(rejected=[] if strays is None else [strays])
        self._close(FOREVER, output)
        self._refresh_next(self.clock.time_us)
        return output

    def complete_lists(self) -> None:
        """Before a replay's lists are read: until then nothing needs the followers that top them up."""
        self._share_followers(self.items.items_with_short_lists())

    def freeze_models(self) -> None:
        """For measuring on later days: train once more now, and never again. Statistics and drift go on."""
        self._refresh_knowledge(self.clock.time_us, self._give_items(self._popular_items).result(), regardless=True)
        self._is_frozen = True

    def take_delta(self) -> Delta:
        return {
            CLOCK_KEY: self.clock.save(),
            REFRESH_KEY: msgspec.json.encode(self._refresh),
            **prefixed(SESSIONS_PREFIX, self.sessions.take_delta()),
            **prefixed(ITEMS_PREFIX, self.items.take_delta()),
            **prefixed(NEXT_PREFIX, self.next.take_delta()),
            **prefixed(LEARNING_PREFIX, self.learning.take_delta()),
        }

    def forget_delta(self) -> None:
        """For a run that stores nothing."""
        self._give_items(self._items.forget_delta)

    def _give_items(self, work: Callable[..., _Result], *arguments: object) -> Future[_Result]:
        self._items_work.append(future := self._items_thread.submit(work, *arguments))
        return future

    def _wait_for_items(self) -> None:
        while self._items_work:
            self._items_work.pop(0).result()

    def _popular_items(self) -> list[str]:
        return list(temporally_popular(self._items.leaders(recent_days(self._items.today))).to_pylist())

    def _close(self, clock_us: int, output: Output, silent_until_us: int = NEVER) -> None:
        closed = self.sessions.close(clock_us, silent_until_us)
        output.closed.append(closed)
        self._give_items(self._items.add_baskets, closed.baskets)
        if self._scoring:
            self.learning.add(closed.outcomes, closed.samples)
            self._give_items(self._next.add, closed.sequences)

    def _refresh_next(self, clock_us: int) -> None:
        if self._scoring:
            self._give_items(self._next.refresh, max(clock_us, 0))

    def _share_followers(self, items: pa.Array) -> None:
        if self._scoring and len(items):
            self.items.add_followers(follower_rows(self.next, items))

    def _refresh_knowledge(self, clock_us: int, popular: list[str], *, regardless: bool = False) -> None:
        self._refresh_next(clock_us)
        changed_statistics = self.learning.refresh(popular)
        may_train = not (self._is_frozen or self._training)
        if may_train and (training := self.learning.training_due(clock_us, regardless=regardless)):
            if self._trainer:
                self._training = self._trainer.submit(training.run)
            else:
                self.learning.install(training.run())
        self._refresh = Refresh(self._refresh.events_before + self._refresh.events_since, 0, clock_us)
        self.sessions.use(self.learning.knowledge, changed_statistics)
