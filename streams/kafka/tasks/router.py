"""A router reads one input partition: it decodes, rejects, and sends each event to the shard of its session."""

import logging
from bisect import bisect_left
from collections import Counter, deque
from operator import attrgetter

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from aiokafka import ConsumerRecord

from state.columns import BUY, CLICK, TEXT, numbers_of
from state.packing import Delta, Saved
from streams.engine.clock import FOREVER, NEVER, SourceClock
from streams.engine.user_orders import is_user_order
from streams.events.messages import decode_messages, encode_events, encode_records
from streams.events.schema import rejections
from streams.kafka.admin import Partition
from streams.kafka.blocks import SourceStatus, blocks_of
from streams.kafka.board import ROUTER_PREFIX, Board
from streams.kafka.outbox import Outbox
from streams.kafka.reader import Fetch
from streams.kafka.tasks.task import Context, Readings, Task
from streams.kafka.topics import source_name
from streams.settings import SECOND_US

logger = logging.getLogger(__name__)

IDLE_AFTER_US = 3 * SECOND_US
HEARTBEAT_US = SECOND_US * 9 // 10
# The session shards hold what a router sends ahead of the slowest one, so this bounds their memory.
MAX_EVENTS_AHEAD = 65_536
ALREADY_REPLAYED = "(already replayed)"

_MAX_SKIPPED_NAMES = 100
_MESSAGES_BEFORE_WARNING = 1000
# A rejection has to fit in a message itself, even if every byte of it needs escaping.
_MAX_RAW_BYTES, _MAX_KEY_BYTES = 100_000, 10_000
_CLOCK_KEY, _PROGRESS_KEY = "clock", "progress"
_offset_of, _value_of, _headers_of = attrgetter("offset"), attrgetter("value"), attrgetter("headers")


class RouterProgress(msgspec.Struct):
    clock_us: int = NEVER
    backlog: bool = False
    events: int = 0
    rejected: dict[str, int] = {}
    skipped: dict[str, int] = {}


def progress_of_routers(board: Board) -> dict[str, RouterProgress]:
    saved = {
        key.removeprefix(ROUTER_PREFIX): board.get(key, dict[str, bytes]) or {} for key in board.keys(ROUTER_PREFIX)
    }
    return {source: _progress(state) for source, state in saved.items()}


class Router(Task):
    records_at_once, bytes_at_once = 32_768, None

    def __init__(self, context: Context, partition: Partition, saved: Saved) -> None:
        self._context, self._source = context, source_name(*partition)
        self._default_type = CLICK if partition[0] == context.topics.clicks else BUY
        self._clock = SourceClock(context.settings, saved.get(_CLOCK_KEY), live=True)
        self._progress = _progress(saved)
        self._status: SourceStatus | None = None
        self._active_at_us = NEVER
        self._messages_without_items: int | None = 0
        self._sent_ahead: deque[tuple[int, int]] = deque()  # the clock after each block, and its size

    def process(self, fetch: Fetch, wall_us: int, outbox: Outbox) -> None:
        if fetch.records:
            self._route(fetch.records, wall_us, outbox)
        drain = self._context.drain
        if drain and fetch.position >= drain.end_offsets.get(self._source, 0) and (strays := self._clock.finish()):
            self._reject(strays, fetch.records, outbox)
        if self._status is None or fetch.backlog or self._clock.time_us != self._progress.clock_us:
            self._active_at_us = wall_us
        self._progress.clock_us, self._progress.backlog = self._clock.time_us, fetch.backlog
        last = self._status
        if last is None or fetch.records or fetch.position != last.position or wall_us - last.wall_us >= HEARTBEAT_US:
            idle = wall_us - self._active_at_us >= IDLE_AFTER_US
            partitions = {topic: self._context.partition_counts[topic] for topic in self._context.topics.inputs}
            self._status = SourceStatus(
                self._source, self._clock.time_us, fetch.position, fetch.backlog, idle, wall_us, partitions
            )
            outbox.broadcast(self._context.topics.inbox("sessions"), self._status)

    def is_paused(self) -> bool:
        if not self._progress.backlog:
            self._sent_ahead.clear()
        if sum(size for _, size in self._sent_ahead) < MAX_EVENTS_AHEAD:
            return False
        others = progress_of_routers(self._context.board)
        others.pop(self._source, None)
        slowest_us = min((other.clock_us for other in others.values() if other.backlog), default=FOREVER)
        while self._sent_ahead and self._sent_ahead[0][0] <= slowest_us:
            self._sent_ahead.popleft()
        return sum(size for _, size in self._sent_ahead) >= MAX_EVENTS_AHEAD

    def take_delta(self) -> Delta:
        return {_CLOCK_KEY: self._clock.save(), _PROGRESS_KEY: msgspec.json.encode(self._progress)}

    def readings(self) -> Readings:
        rejected = {("rejected", reason): float(count) for reason, count in self._progress.rejected.items()}
        return rejected | {("events", ""): self._progress.events, ("skipped", ""): sum(self._progress.skipped.values())}

    def _route(self, records: list[ConsumerRecord], wall_us: int, outbox: Outbox) -> None:
        context = self._context
        values, offsets = list(map(_value_of, records)), list(map(_offset_of, records))
        events, problems, skipped = decode_messages(
            values, offsets, self._default_type, context.settings, list(map(_headers_of, records))
        )
        self._warn_if_no_items(events, len(records))
        if context.deployment.replayed_until_us != NEVER:
            fresh = events.filter(pc.greater(events["time"], context.deployment.replayed_until_us))
            events, skipped = fresh, skipped + Counter({ALREADY_REPLAYED: len(events) - len(fresh)})
        accepted, _, refused = self._clock.admit(events, wall_us)
        self._reject(problems, records, outbox)
        self._reject(refused, records, outbox)
        self._forward(accepted.drop_columns(["position", "quantity"]), outbox)
        self._sent_ahead.append((self._clock.time_us, len(accepted)))
        self._progress.events += len(accepted)
        totals = self._progress.skipped
        for name, count in skipped.items():
            counted_as = name if name in totals or len(totals) < _MAX_SKIPPED_NAMES else "(other)"
            totals[counted_as] = totals.get(counted_as, 0) + count

    def _warn_if_no_items(self, events: pa.Table, messages: int) -> None:
        """No single message shows that the item or the types go by unknown names. The first thousand do."""
        if self._messages_without_items is None or events["item"].null_count < len(events):
            self._messages_without_items = None
        elif (count := self._messages_without_items + messages) < _MESSAGES_BEFORE_WARNING:
            self._messages_without_items = count
        else:
            self._messages_without_items = None
            logger.warning(
                "None of the first %d messages of %s gave an event with an item. Save some as lines of a file, and "
                "`clickwake inspect` names the --column or --type that they need.",
                count,
                self._source,
            )

    def _forward(self, events: pa.Table, outbox: Outbox) -> None:
        """The session of an order that names only its user could be on any shard."""
        topic = self._context.topics.inbox("sessions")
        if (is_order := is_user_order(events)).any():
            for block in blocks_of("events", events.filter(is_order)):
                outbox.broadcast(topic, block)
            events = events.filter(~is_order)
        outbox.scatter(topic, "events", events, "session")

    def _reject(self, rows: pa.Table, records: list[ConsumerRecord], outbox: Outbox) -> None:
        if not len(rows):
            return
        # The items of one message are refused together, and the message is shown once.
        rows = rows.take(np.unique(numbers_of(rows["position"]), return_index=True)[1])
        keys, raws = [], []
        for row, offset in enumerate(rows["position"].to_pylist()):
            if records and offset >= records[0].offset:
                record = records[bisect_left(records, offset, key=_offset_of)]
                key, raw = record.key, record.value
            else:
                # It has waited since an earlier fetch, and only its fields were kept.
                key, raw = rows["session"][row].as_py().encode(), encode_events(rows.slice(row, 1))[0]
            keys.append(key and key[:_MAX_KEY_BYTES])
            raws.append(None if raw is None else raw[:_MAX_RAW_BYTES].decode(errors="backslashreplace"))
        found = rejections(rows["reason"], self._source, rows["position"], pa.array(raws, TEXT))
        outbox.add(self._context.topics.output("rejected"), 0, keys, encode_records(found))
        self._progress.rejected = dict(Counter(self._progress.rejected) + Counter(rows["reason"].to_pylist()))


def _progress(saved: Saved) -> RouterProgress:
    return msgspec.json.decode(saved.get(_PROGRESS_KEY, b"{}"), type=RouterProgress)
