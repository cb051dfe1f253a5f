"""The item stage for one shard of the item ids."""

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from state.columns import TEXT, numbers_of
from state.item_tables import Shard
from state.packing import Delta, Saved
from streams.engine.item_stage import ItemStage
from streams.events.messages import encode_records
from streams.kafka.admin import Partition
from streams.kafka.blocks import NO_DRAIN, DrainId, Leaders, Rising, SessionsDrained, ShardClock, ShardStatus, receive
from streams.kafka.outbox import Outbox, within_limit
from streams.kafka.reader import Fetch
from streams.kafka.tasks.pace import Pace
from streams.kafka.tasks.task import Context, Task
from streams.settings import SECOND_US

_PROGRESS_KEY = "progress"
_LEADERS_INTERVAL_US = SECOND_US // 2
_LISTS_INTERVAL_US = 2 * SECOND_US
_LISTS_AT_ONCE = 16_384  # of each kind, which bounds a transaction


class _Progress(msgspec.Struct):
    draining: DrainId = NO_DRAIN
    drained: DrainId = NO_DRAIN
    published_with: str | None = None  # the settings of the lists, if none is waiting to go out


class ItemShard(Task):
    bytes_at_once = 4_000_000

    def __init__(self, context: Context, partition: Partition, saved: Saved) -> None:
        settings = context.settings
        self._context, self._shard = context, partition[1]
        shard = Shard(self._shard, context.deployment.shards)
        self._stage = ItemStage(settings, saved, shard, catalogue=context.catalogue, live=True)
        self._progress = msgspec.json.decode(saved.get(_PROGRESS_KEY, b"{}"), type=_Progress)
        self._list_settings = repr((settings.fit_rule, settings.strict, settings.list_size))
        # Loading counts as a change to every list. Which ones had really changed is not stored, only whether any had.
        if self._progress.published_with == self._list_settings and not self._stage.expired_on_loading:
            self._stage.mark_lists_unchanged()
        self._expired = self._stage.expired
        self._has_counted = self._sessions_have_backlog = False
        self._status: ShardStatus | None = None
        self._leaders_at_us, self._lists_pace = 0, Pace(_LISTS_INTERVAL_US)

    def process(self, fetch: Fetch, wall_us: int, outbox: Outbox) -> None:
        stage, progress, asked_before = self._stage, self._progress, self._progress.draining
        self._take(fetch)
        is_draining = progress.draining != progress.drained
        starts_draining = is_draining and (self._status is None or progress.draining != asked_before)
        if starts_draining:
            stage.doubt_all_lists()
        # What expiry removes leaves nothing to publish from after a restart, so it goes out in the same commit.
        at_once = self._status is None or starts_draining or stage.expired != self._expired
        self._expired = stage.expired
        # An item that cannot be bought any more must leave the lists however busy the shard is.
        is_busy, sweep = bool(fetch.records) and not stage.is_restocked, is_draining or not fetch.backlog
        if at_once or self._lists_pace.is_due(wall_us, is_busy=is_busy, backlog=self._sessions_have_backlog):
            with self._lists_pace.working(wall_us):
                self._publish(stage.take_changed_lists(_LISTS_AT_ONCE, sweep=sweep), outbox)
                self._send_rises(outbox)
        elif is_draining or not fetch.backlog:
            self._publish(stage.take_waiting_lists(_LISTS_AT_ONCE, sweep=is_draining), outbox)
        if is_draining and not stage.has_waiting_lists(sweep=True):
            progress.drained, at_once = progress.draining, True
        progress.published_with = None if stage.has_unpublished_changes else self._list_settings
        if at_once or wall_us - self._leaders_at_us >= _LEADERS_INTERVAL_US:
            self._send_leaders(ShardStatus(self._shard, stage.clock_us, progress.drained), outbox)
            self._leaders_at_us = wall_us

    def take_delta(self) -> Delta:
        return self._stage.take_delta() | {_PROGRESS_KEY: msgspec.json.encode(self._progress)}

    def _take(self, fetch: Fetch) -> None:
        tables, others = receive(record.value for record in fetch.records)
        self._has_counted |= "popularity" in tables or "baskets" in tables
        if "popularity" in tables:
            self._stage.add_popularity(tables["popularity"])
        if "baskets" in tables:
            self._stage.add_baskets(tables["baskets"])
        if "followers" in tables:
            self._stage.add_followers(tables["followers"])
        for message in others:
            if isinstance(message, ShardClock):
                self._stage.advance(message.clock_us)
                self._sessions_have_backlog = message.backlog
            elif isinstance(message, SessionsDrained):
                self._progress.draining = message.id

    def _publish(self, records: pa.Table | None, outbox: Outbox) -> None:
        if records:
            keys = pc.binary_join_element_wise(records["kind"], records["item"], pc.cast(":", TEXT))
            has_pairs = (numbers_of(records["n"]) > 0).tolist()
            encoded = within_limit(encode_records(records))
            values = [value if kept else None for value, kept in zip(encoded, has_pairs, strict=True)]
            outbox.publish(self._context.topics.output("recommendations"), keys, values)

    def _send_rises(self, outbox: Outbox) -> None:
        if self._has_counted:
            rising = Rising(self._shard, self._stage.today, self._stage.rises())
            outbox.send(self._context.topics.inbox("learning"), 0, [rising])
        self._has_counted = False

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
