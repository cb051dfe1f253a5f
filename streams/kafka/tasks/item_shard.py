"""The item stage for one shard of the item ids."""

import time

import msgspec
import pyarrow.compute as pc

from state.columns import TEXT, numbers_of
from state.item_tables import Shard
from state.packing import Delta, Saved
from streams.engine.item_stage import ItemStage
from streams.events.messages import encode_records
from streams.kafka.admin import Partition
from streams.kafka.blocks import NO_DRAIN, DrainId, Leaders, ShardStatus, receive
from streams.kafka.outbox import Outbox
from streams.kafka.reader import Fetch
from streams.kafka.tasks.task import Context, Task
from streams.settings import SECOND_US

_PROGRESS_KEY = "progress"
_LEADERS_INTERVAL_US = SECOND_US // 2
_LISTS_INTERVAL_US = 2 * SECOND_US
# In a backlog most lists change again at once, so publishing waits this many times as long as it took.
_REST_AFTER_LISTS = 40


class _Progress(msgspec.Struct):
    drained: dict[int, DrainId] = {}  # by session shard
    published_with: tuple[int, bool, int] | None = None  # the settings of the lists, if none is waiting to go out


class ItemShard(Task):
    bytes_at_once = 4_000_000

    def __init__(self, context: Context, partition: Partition, saved: Saved) -> None:
        settings = context.settings
        self._context, self._shard = context, partition[1]
        self._stage = ItemStage(settings, saved, Shard(self._shard, context.deployment.shards))
        self._progress = msgspec.json.decode(saved.get(_PROGRESS_KEY, b"{}"), type=_Progress)
        self._list_settings = (settings.cutoff, settings.strict, settings.list_size)
        # Loading counts as a change to every list. Which ones had really changed is not stored, only whether any had.
        if self._progress.published_with == self._list_settings and not self._stage.expired_on_loading:
            self._stage.mark_lists_unchanged()
        self._expired = self._stage.expired
        self._status: ShardStatus | None = None
        self._leaders_at_us = self._lists_at_us = self._lists_took_us = 0

    def process(self, fetch: Fetch, wall_us: int, outbox: Outbox) -> None:
        stage, drained = self._stage, self._progress.drained
        tables, others = receive(record.value for record in fetch.records)
        if "popularity" in tables:
            stage.add_popularity(tables["popularity"])
        if "baskets" in tables:
            stage.add_baskets(tables["baskets"])
            self._progress.published_with = None
        for message in others:
            if isinstance(message, ShardStatus):
                stage.advance(message.clock_us)
                drained[message.shard] = message.drained
        all_drained = min(drained.get(shard, NO_DRAIN) for shard in range(self._context.deployment.shards))
        # What expiry removes leaves nothing to publish from after a restart, so it goes out in the same commit.
        at_once = self._status is None or all_drained != self._status.drained or stage.expired != self._expired
        self._expired = stage.expired
        rest_us = max(_LISTS_INTERVAL_US, _REST_AFTER_LISTS * self._lists_took_us if fetch.records else 0)
        if at_once or wall_us - self._lists_at_us >= rest_us:
            started_ns = time.process_time_ns()
            self._publish_lists(outbox)
            self._lists_at_us, self._lists_took_us = wall_us, (time.process_time_ns() - started_ns) // 1000
        if at_once or wall_us - self._leaders_at_us >= _LEADERS_INTERVAL_US:
            self._send_leaders(ShardStatus(self._shard, stage.clock_us, all_drained), outbox)
            self._leaders_at_us = wall_us

    def take_delta(self) -> Delta:
        return self._stage.take_delta() | {_PROGRESS_KEY: msgspec.json.encode(self._progress)}

    def _publish_lists(self, outbox: Outbox) -> None:
        self._progress.published_with = self._list_settings
        if records := self._stage.take_changed_lists():
            keys = pc.binary_join_element_wise(records["kind"], records["item"], pc.cast(":", TEXT))
            has_pairs = (numbers_of(records["n"]) > 0).tolist()
            values = [value if kept else None for value, kept in zip(encode_records(records), has_pairs, strict=True)]
            outbox.publish(self._context.topics.output("recommendations"), keys, values)

    def _send_leaders(self, status: ShardStatus, outbox: Outbox) -> None:
        days = self._stage.take_changed_leaders()
        leaders = [
            Leaders(self._shard, day, [(entry["item"], entry["sessions"]) for entry in items])
            for day, items in zip(days["day"].cast("int32").to_pylist(), days["items"].to_pylist(), strict=True)
        ]
        outbox.send(
            self._context.topics.inbox("learning"), 0, [*leaders, *([status] if status != self._status else [])]
        )
        self._status = status
