"""The owner of the one-partition topic: it alone publishes trending items, the popular items and the model."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor

import msgspec
import pyarrow as pa

from state.columns import TEXT
from state.packing import Delta, Saved, prefixed, under
from streams.engine.clock import NEVER
from streams.engine.knowledge import StoredModel
from streams.engine.leaders import recent_days
from streams.engine.learning_stage import LearningStage
from streams.engine.pipeline import NEXT_PREFIX
from streams.engine.records import NO_OUTCOMES, NO_SAMPLES, NO_SEQUENCES
from streams.events.times import local_day
from streams.kafka.admin import Partition
from streams.kafka.blocks import NO_DRAIN, BuyLag, DrainId, Leaders, Rising, SessionsDrained, ShardStatus, receive
from streams.kafka.board import BUY_LAG, DRAINED, MODEL, OUTLOOK
from streams.kafka.buy_lag import advice, is_serious, updated
from streams.kafka.outbox import Outbox
from streams.kafka.reader import Fetch
from streams.kafka.tasks.next_clicks import NextClicks
from streams.kafka.tasks.task import Context, Readings, Task
from streams.kafka.tasks.trending import Trending
from streams.settings import SECOND_US

_PROGRESS_KEY, _TRENDING_PREFIX = "shards", "trending/"
_REFRESH_INTERVAL_US = SECOND_US
# In a backlog a model ages within seconds. Resting this many times as long as training took leaves the CPU to it.
_REST_AFTER_TRAINING = 8

logger = logging.getLogger(__name__)


class _Progress(msgspec.Struct):
    clock_us: int = NEVER
    drained: dict[int, DrainId] = {}  # by item shard
    buy_lag: BuyLag = msgspec.field(default_factory=BuyLag)
    buy_delay_us: int = 0  # the setting under which that was measured


class Learner(Task):
    bytes_at_once = 8_000_000

    def __init__(self, context: Context, _partition: Partition, saved: Saved) -> None:
        self._context = context
        self._stage = LearningStage(context.settings.learner, saved)
        self._progress = msgspec.json.decode(saved.get(_PROGRESS_KEY, b"{}"), type=_Progress)
        if self._progress.buy_delay_us != context.settings.buy_delay_us:
            self._progress.buy_lag, self._progress.buy_delay_us = BuyLag(), context.settings.buy_delay_us
        self._trending = Trending(under(_TRENDING_PREFIX, saved), context.deployment.shards, context.settings.list_size)
        self._next = NextClicks(context, under(NEXT_PREFIX, saved))
        self._unsaved: Delta = {}
        self._trainer = ThreadPoolExecutor(1)
        self._training: Future[StoredModel] | None = None
        self._posted: dict[str, object] = {MODEL: self._stage.model}
        self._refreshed_at_us = self._train_from_us = self._wall_us = 0

    def process(self, fetch: Fetch, wall_us: int, outbox: Outbox) -> None:
        progress, self._wall_us = self._progress, wall_us
        tables, others = receive(record.value for record in fetch.records)
        for message in others:
            if isinstance(message, Leaders | Rising):
                self._trending.hear(message)
            elif isinstance(message, ShardStatus):
                progress.clock_us = max(progress.clock_us, message.clock_us)
                progress.drained[message.shard] = message.drained
            elif isinstance(message, BuyLag):
                self._note_buy_lag(message)
            elif isinstance(message, SessionsDrained):
                self._next.hear(message)
        self._next.add(tables.get("sequences", NO_SEQUENCES))
        self._next.work(progress.clock_us, wall_us, outbox, is_busy=bool(tables))
        if tables and not is_serious(progress.buy_lag):
            self._stage.add(tables.get("outcomes", NO_OUTCOMES), tables.get("samples", NO_SAMPLES))
        days = self._trending.take_changed()
        outbox.publish(self._context.topics.output("trending"), pa.array(days, TEXT), list(days.values()))
        drained = min(progress.drained.get(shard, NO_DRAIN) for shard in range(self._context.deployment.shards))
        # Until every item shard has sent its leaders, a warm start's popular items are the better ones.
        has_heard_all = len(progress.drained) == self._context.deployment.shards
        is_due = days or wall_us - self._refreshed_at_us >= _REFRESH_INTERVAL_US
        if has_heard_all and (is_due or drained != self._posted.get(DRAINED)):
            self._refresh(outbox)
            self._refreshed_at_us = wall_us
            # Workers exit on word of the drain, which would throw away a model that is being trained.
            self._post(outbox, {} if self._training else {DRAINED: drained})

    def take_delta(self) -> Delta:
        unsaved, self._unsaved = self._unsaved, {}
        unsaved |= prefixed(_TRENDING_PREFIX, self._trending.take_delta()) | prefixed(
            NEXT_PREFIX, self._next.take_delta()
        )
        return self._stage.take_delta() | unsaved | {_PROGRESS_KEY: msgspec.json.encode(self._progress)}

    def readings(self) -> Readings:
        lag, model = self._progress.buy_lag, self._stage.model
        readings: Readings = {("missed_buys_ratio", ""): lag.missed / max(lag.buys, 1)}
        if model:
            readings["model_version", ""] = model.version
            readings["model_age_seconds", ""] = max(self._progress.clock_us - model.trained_at_us, 0) / SECOND_US
        return readings

    def _note_buy_lag(self, news: BuyLag) -> None:
        before = self._progress.buy_lag
        self._progress.buy_lag = updated(before, news)
        if is_serious(self._progress.buy_lag) and not is_serious(before):
            # The sessions that those buys missed were labelled as if nobody had bought.
            self._stage.forget_samples()
            self._training = None
            logger.warning(advice(self._progress.buy_lag))

    def _refresh(self, outbox: Outbox) -> None:
        self._stage.refresh(self._popular())
        self._train()
        statistics, knowledge = self._stage.take_statistics_delta(), self._stage.knowledge
        self._unsaved |= statistics
        for key, chunk in statistics.items():
            self._context.board.post(outbox, key, chunk)
        self._post(outbox, {MODEL: knowledge.model, OUTLOOK: knowledge.outlook, BUY_LAG: self._progress.buy_lag})

    def _train(self) -> None:
        if self._training and self._training.done():
            self._stage.install(self._training.result())
            self._training = None
            self._train_from_us = self._wall_us + _REST_AFTER_TRAINING * (self._wall_us - self._train_from_us)
        clock_us = self._progress.clock_us
        if self._training or clock_us == NEVER or self._wall_us < self._train_from_us:
            return
        if training := self._stage.training_due(clock_us):
            self._training, self._train_from_us = self._trainer.submit(training.run), self._wall_us

    def _popular(self) -> list[str]:
        days = recent_days(local_day(self._progress.clock_us, self._context.settings.timezone)).tolist()
        return list(dict.fromkeys(item for day in days for item, _ in self._trending.ranking(day)))

    def _post(self, outbox: Outbox, facts: dict[str, object]) -> None:
        for key, fact in facts.items():
            if fact != self._posted.get(key):
                self._context.board.post(outbox, key, fact)
                self._posted[key] = fact
