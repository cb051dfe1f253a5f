"""The stages joined directly, for one source of events in one process."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from functools import cached_property

import msgspec
import numpy as np
import pyarrow as pa

from state.packing import Delta, Saved, prefixed, under
from streams.engine.catalogue import Catalogue
from streams.engine.clock import FOREVER, NEVER, SourceClock
from streams.engine.closed import Closed
from streams.engine.item_stage import ItemStage
from streams.engine.knowledge import StoredModel
from streams.engine.leaders import recent_days, temporally_popular
from streams.engine.learning_stage import LearningStage
from streams.engine.next_stage import NextStage
from streams.engine.refresh import Refresh
from streams.engine.scores import Unscored
from streams.engine.session_stage import SessionStage
from streams.engine.suggestions import follower_rows
from streams.helper import Helper
from streams.settings import Settings

SESSIONS_PREFIX, ITEMS_PREFIX, LEARNING_PREFIX, NEXT_PREFIX = "sessions/", "items/", "learning/", "next/"
CLOCK_KEY, REFRESH_KEY = "clock", "refresh"

# The item and next stages may be this many calls behind the session stage.
_STEPS_BEHIND = 16


@dataclass
class Output:
    unscored: list[Unscored] = field(default_factory=list)
    closed: list[Closed] = field(default_factory=list)
    rejected: list[pa.Table] = field(default_factory=list)  # events, with a `reason`
    accepted: int = 0

    @cached_property
    def sessions(self) -> list[pa.Table]:
        return [closed.sessions for closed in self.closed]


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
        # Each of those two works on a thread of its own.
        self._item_helper, self._next_helper = Helper(), Helper()
        self._coming_popular: Future[list[str]] | None = None
        self.learning = LearningStage(settings.learner, under(LEARNING_PREFIX, saved))
        self._refresh = msgspec.json.decode(saved.get(REFRESH_KEY, b"{}"), type=Refresh)
        self.sessions.use(self.learning.knowledge, self.learning.all_statistics())
        self._is_frozen = False

    @property
    def items(self) -> ItemStage:
        self._item_helper.wait()
        return self._items

    @property
    def next(self) -> NextStage:
        self._next_helper.wait()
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
            self._item_helper.wait(_STEPS_BEHIND)
            self._next_helper.wait(_STEPS_BEHIND)
            self._item_helper.give(self._items.add_popularity, popularity)
            self._item_helper.give(self._items.advance, clock_us)
            self._close(clock_us, output)
            self._refresh.events_since += count
            if count == until_refresh:
                self._refresh_knowledge(clock_us)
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
        self._share_followers(self.items.items_with_lists())

    def freeze_models(self) -> None:
        """For measuring on later days: train once more now, and never again. Statistics and drift go on."""
        self._refresh_knowledge(self.clock.time_us, regardless=True)
        self._is_frozen = True

    def take_delta(self) -> Delta:
        return self.start_delta()()

    def start_delta(self) -> Callable[[], Delta]:
        """The changes up to here. Feeding can go on while another thread waits for them."""
        of_items, of_next = (
            self._item_helper.give(self._items.take_delta),
            self._next_helper.give(self._next.take_delta),
        )
        own = {
            CLOCK_KEY: self.clock.save(),
            REFRESH_KEY: msgspec.json.encode(self._settled_refresh()),
            **prefixed(SESSIONS_PREFIX, self.sessions.take_delta()),
            **prefixed(LEARNING_PREFIX, self.learning.take_delta()),
        }
        return lambda: own | prefixed(ITEMS_PREFIX, of_items.result()) | prefixed(NEXT_PREFIX, of_next.result())

    def forget_delta(self) -> None:
        """For a run that stores nothing."""
        self._item_helper.give(self._items.forget_delta)

    def _settled_refresh(self) -> Refresh:
        if self._coming_popular:
            self._refresh.popular, self._coming_popular = self._coming_popular.result(), None
        return self._refresh

    def _popular_items(self) -> list[str]:
        return list(temporally_popular(self._items.leaders(recent_days(self._items.today))).to_pylist())

    def _close(self, clock_us: int, output: Output, silent_until_us: int = NEVER) -> None:
        closed = self.sessions.close(clock_us, silent_until_us)
        output.closed.append(closed)
        self._item_helper.give(self._items.add_baskets, closed.baskets)
        if self._scoring:
            self.learning.add(closed.outcomes, closed.samples)
            self._next_helper.give(self._next.add, closed.sequences)

    def _refresh_next(self, clock_us: int) -> None:
        if self._scoring:
            self._next_helper.give(self._next.refresh, max(clock_us, 0))

    def _share_followers(self, items: pa.Array) -> None:
        if self._scoring and len(items):
            self.items.add_followers(follower_rows(self.next, items))

    def _refresh_knowledge(self, clock_us: int, *, regardless: bool = False) -> None:
        popular = self._settled_refresh().popular
        self._coming_popular = self._item_helper.give(self._popular_items)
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
