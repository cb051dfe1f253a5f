"""The session stage for one shard of the session ids."""

import msgspec
import numpy as np
import pyarrow as pa

from state.columns import BUY, numbers_of
from state.packing import Delta, Saved, prefixed, under, unpack
from streams.engine.clock import FOREVER, NEVER
from streams.engine.knowledge import Knowledge, Outlook, StoredModel
from streams.engine.learning_stage import STATISTICS_PREFIX
from streams.engine.session_stage import SessionStage
from streams.events.messages import encode_records
from streams.kafka.admin import Partition
from streams.kafka.blocks import BuyLag, DrainRequest, SessionsDrained, ShardClock, SourceStatus, blocks_of, receive
from streams.kafka.board import MODEL, OUTLOOK
from streams.kafka.outbox import Outbox, within_limit
from streams.kafka.reader import Fetch
from streams.kafka.tasks.claims import CLAIMS, Claims
from streams.kafka.tasks.held import HeldEvents
from streams.kafka.tasks.task import Context, Readings, Task
from streams.kafka.tasks.watermark import Watermark
from streams.settings import SECOND_US
from streams.state_keys import EXPLAINING_KEY

_WATERMARK_KEY, _HELD_PREFIX = "watermark", "held/"
# Closing looks at every open session, and nobody waits for it as for a score.
_CLOSE_INTERVAL_US = SECOND_US // 2
_EVENTS_AT_ONCE = 16_384


class SessionShard(Task):
    def __init__(self, context: Context, partition: Partition, saved: Saved) -> None:
        self._context, self._shard = context, partition[1]
        self._stage = SessionStage(context.settings, saved)
        self._held = HeldEvents(under(_HELD_PREFIX, saved))
        self._claims = Claims(saved, context.topics.inbox("sessions"), self._shard, context.deployment.shards)
        self._watermark = msgspec.json.decode(saved.get(_WATERMARK_KEY, b"{}"), type=Watermark)
        self._knowledge, self._last_statistics_key = Knowledge(), ""
        self._saved_model: StoredModel | None = None
        self._sent_clock_us = NEVER
        self._closed_at_us = self._wall_us = 0
        self._has_backlog = False

    def process(self, fetch: Fetch, wall_us: int, outbox: Outbox) -> None:
        watermark, self._wall_us = self._watermark, wall_us
        tables, others = receive(record.value for record in fetch.records)
        for message in others:
            if isinstance(message, SourceStatus):
                watermark.hear(message)
            elif isinstance(message, DrainRequest):
                watermark.request_drain(message)
        if "events" in tables:
            self._held.hold(fetch.position, tables["events"])
        released = self._held.release(watermark.release_until_us())
        released = self._claims.exchange(released, tables.get(CLAIMS), self._stage.table, outbox)
        if released and (lag := self._buy_lag(released)):
            outbox.send(self._context.topics.inbox("learning"), 0, [lag])
        watermark.advance()
        self._has_backlog = fetch.backlog or len(self._held) > 0
        if released:
            self._work_through(released, outbox)
        if self._claims.earliest_us == FOREVER and watermark.take_finished_drain():
            self._close(FOREVER, outbox)
            outbox.send(self._context.topics.inbox("learning"), 0, [SessionsDrained(self._shard, watermark.drained)])
        elif self._has_backlog or wall_us - self._closed_at_us >= _CLOSE_INTERVAL_US:
            self._close(watermark.clock_us, outbox)
            self._closed_at_us = wall_us

    def take_delta(self) -> Delta:
        delta = self._stage.take_delta() | prefixed(_HELD_PREFIX, self._held.take_delta()) | self._claims.take_delta()
        if self._knowledge.model is not self._saved_model:
            # Only `clickwake explain` reads this, which has the worker's store and no broker.
            delta[EXPLAINING_KEY], self._saved_model = msgspec.msgpack.encode(self._knowledge), self._knowledge.model
        return delta | {_WATERMARK_KEY: msgspec.json.encode(self._watermark)}

    def readings(self) -> Readings:
        readings: Readings = {("open_sessions", ""): len(self._stage.table), ("held_events", ""): len(self._held)}
        if self._watermark.clock_us != NEVER:
            readings["watermark_delay_seconds", ""] = (self._wall_us - self._watermark.clock_us) / SECOND_US
        return readings

    def _work_through(self, events: pa.Table, outbox: Outbox) -> None:
        """Closing as a backlog goes by keeps the table small. The clock must not pass the events still to come."""
        for start in range(0, len(events), _EVENTS_AT_ONCE):
            if start:
                self._close(min(self._watermark.clock_us, events["time"][start].as_py()), outbox)
            self._accept(events.slice(start, _EVENTS_AT_ONCE), outbox)

    def _accept(self, events: pa.Table, outbox: Outbox) -> None:
        topics = self._context.topics
        self._use_latest_knowledge()
        popularity, unscored = self._stage.accept(events, np.full(len(events), self._watermark.wall_us))
        outbox.scatter(topics.inbox("items"), "popularity", popularity, "item")
        if unscored:
            scores = unscored.scores()
            outbox.publish(topics.output("scores"), scores["session"], encode_records(scores))

    def _close(self, clock_us: int, outbox: Outbox) -> None:
        context, watermark = self._context, self._watermark
        # The open sessions of a warm start arrived when the deployment began.
        has_waited = watermark.silent_until_us > context.deployment.created_us + context.settings.close_after_us
        self._use_latest_knowledge()
        claimed_us = self._claims.earliest_us
        silent_until_us = watermark.silent_until_us if has_waited and claimed_us == FOREVER else NEVER
        closed = self._stage.close(min(clock_us, claimed_us), silent_until_us)
        if len(closed.records):
            sessions = closed.sessions
            values = within_limit(encode_records(sessions))
            outbox.publish(context.topics.output("sessions"), sessions["session"], values)
            lessons = {"outcomes": closed.outcomes, "samples": closed.samples, "sequences": closed.sequences}
            for name, rows in lessons.items():
                outbox.send(context.topics.inbox("learning"), 0, blocks_of(name, rows))
            for block in blocks_of("baskets", closed.baskets):
                outbox.broadcast(context.topics.inbox("items"), block)
        if (passed_us := min(watermark.clock_us, claimed_us)) != self._sent_clock_us:
            outbox.broadcast(context.topics.inbox("items"), ShardClock(passed_us, self._has_backlog))
            self._sent_clock_us = passed_us

    def _use_latest_knowledge(self) -> None:
        board = self._context.board
        outlook, model = board.get(OUTLOOK, Outlook), board.get(MODEL, StoredModel)
        if outlook and (outlook is not self._knowledge.outlook or model is not self._knowledge.model):
            # The learner posts the statistics before the outlook that goes with them.
            keys = [key for key in board.keys(STATISTICS_PREFIX) if key > self._last_statistics_key]
            self._knowledge, self._last_statistics_key = (
                Knowledge(outlook, model),
                max(keys, default=self._last_statistics_key),
            )
            self._stage.use(self._knowledge, *(unpack(chunk) for key in keys if (chunk := board.get(key, bytes))))

    def _buy_lag(self, events: pa.Table) -> BuyLag | None:
        """A buy has missed its session if it finds none open, and is so old that one could have closed."""
        is_buy = numbers_of(events["type"]) == BUY
        if not is_buy.any():
            return None
        settings, buys = self._context.settings, events.select(["session", "time"]).filter(is_buy)
        behind_us = self._watermark.clock_us - numbers_of(buys["time"])
        missed = (behind_us > settings.grace_us + settings.buy_delay_us) & ~self._stage.has_open(buys["session"])
        return BuyLag(len(buys), int(missed.sum()), int(behind_us[missed].max(initial=0)))
