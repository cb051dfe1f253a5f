"""The learner's work on next clicks, and its step in a drain."""

import msgspec
import pyarrow as pa

from state.packing import Delta, Saved
from streams.engine.next_stage import NextStage
from streams.engine.suggestions import follower_rows
from streams.kafka.blocks import NO_DRAIN, DrainId, SessionsDrained
from streams.kafka.outbox import Outbox
from streams.kafka.tasks.pace import Pace
from streams.kafka.tasks.task import Context
from streams.settings import SECOND_US

_DRAINED_KEY = "drained"


class NextClicks:
    def __init__(self, context: Context, saved: Saved) -> None:
        self._context, self._stage = context, NextStage(context.settings, saved)
        self._drained = msgspec.json.decode(saved.get(_DRAINED_KEY, b"{}"), type=dict[int, DrainId])
        self._passed_on = self._all_drained()
        self._unsaved: Delta = {}
        self._followers_pace = Pace(5 * SECOND_US)

    def add(self, sequences: pa.Table) -> None:
        self._stage.add(sequences)

    def hear(self, message: SessionsDrained) -> None:
        self._drained[message.shard] = message.id
        self._unsaved[_DRAINED_KEY] = msgspec.json.encode(self._drained)

    def work(self, clock_us: int, wall_us: int, outbox: Outbox, *, is_busy: bool) -> None:
        topics, has_drained = self._context.topics, self._all_drained() != self._passed_on
        self._stage.refresh(max(clock_us, 0))
        if published := self._stage.take_published():
            self._unsaved |= published
            outbox.add(topics.next, 0, map(str.encode, published), published.values())
        if has_drained or self._followers_pace.is_due(wall_us, is_busy=is_busy):
            with self._followers_pace.working(wall_us):
                if len(items := self._stage.take_changed_items()):
                    outbox.scatter(topics.inbox("items"), "followers", follower_rows(self._stage, items), "item")
        if has_drained:
            # Every basket was sent to the item shards before this, so now they have all that their lists need.
            self._passed_on = self._all_drained()
            outbox.broadcast(topics.inbox("items"), SessionsDrained(0, self._passed_on))

    def take_delta(self) -> Delta:
        unsaved, self._unsaved = self._unsaved, {}
        return unsaved | self._stage.take_delta()

    def _all_drained(self) -> DrainId:
        return min(self._drained.get(shard, NO_DRAIN) for shard in range(self._context.deployment.shards))
