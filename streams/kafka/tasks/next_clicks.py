"""The learner's work on next clicks, and its step in a drain."""

import msgspec
import pyarrow as pa

from state.columns import TEXT
from state.packing import Delta, Saved
from streams.engine.next_stage import NextStage
from streams.engine.suggestions import follower_rows
from streams.kafka.blocks import NO_DRAIN, DrainId, SessionsDrained
from streams.kafka.outbox import Outbox
from streams.kafka.tasks.pace import Pace
from streams.kafka.tasks.task import Context
from streams.settings import SECOND_US

_PROGRESS_KEY = "task"
_FOLLOWERS_AT_ONCE = 65_536


class _Progress(msgspec.Struct):
    drained: dict[int, DrainId] = {}  # by session shard
    passed_on: DrainId = NO_DRAIN
    has_unsent: bool = False


class NextClicks:
    def __init__(self, context: Context, saved: Saved) -> None:
        self._context, self._stage = context, NextStage(context.settings, saved)
        self._progress = msgspec.json.decode(saved.get(_PROGRESS_KEY, b"{}"), type=_Progress)
        if self._progress.has_unsent:
            self._stage.mark_all_changed()
        self._unsent, self._collected_for = pa.array([], TEXT), self._progress.passed_on
        self._unsaved: Delta = {}
        self._refresh_pace, self._followers_pace = Pace(SECOND_US), Pace(5 * SECOND_US)

    def add(self, sequences: pa.Table) -> None:
        self._stage.add(sequences)

    def hear(self, message: SessionsDrained) -> None:
        self._progress.drained[message.shard] = message.id

    def work(self, clock_us: int, wall_us: int, outbox: Outbox, *, is_busy: bool) -> None:
        progress, topics = self._progress, self._context.topics
        drained = min(progress.drained.get(shard, NO_DRAIN) for shard in range(self._context.deployment.shards))
        starts_draining = drained != self._collected_for
        if starts_draining or self._refresh_pace.is_due(wall_us, is_busy=False):
            with self._refresh_pace.working(wall_us):
                self._refresh(clock_us, outbox)
        if len(self._unsent) or starts_draining or self._followers_pace.is_due(wall_us, is_busy=is_busy):
            with self._followers_pace.working(wall_us):
                if not len(self._unsent):
                    self._unsent, self._collected_for = self._stage.take_changed_items(), drained
                self._send_followers(outbox)
        progress.has_unsent = bool(len(self._unsent)) or self._stage.has_changed_items
        if self._collected_for != progress.passed_on and not len(self._unsent):
            # Every basket was sent to the item shards before this, so now they have all that their lists need.
            progress.passed_on = self._collected_for
            outbox.broadcast(topics.inbox("items"), SessionsDrained(0, progress.passed_on))

    def take_delta(self) -> Delta:
        unsaved, self._unsaved = self._unsaved, {}
        return unsaved | self._stage.take_delta() | {_PROGRESS_KEY: msgspec.json.encode(self._progress)}

    def _refresh(self, clock_us: int, outbox: Outbox) -> None:
        self._stage.refresh(max(clock_us, 0))
        if published := self._stage.take_published():
            self._unsaved |= published
            outbox.add(self._context.topics.next, 0, map(str.encode, published), published.values())

    def _send_followers(self, outbox: Outbox) -> None:
        items, self._unsent = self._unsent[:_FOLLOWERS_AT_ONCE], self._unsent[_FOLLOWERS_AT_ONCE:]
        if len(items):
            outbox.scatter(self._context.topics.inbox("items"), "followers", follower_rows(self._stage, items), "item")
