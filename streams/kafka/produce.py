"""Sending a log to the input topics."""

import asyncio
import time
from collections.abc import AsyncIterator

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from state.columns import BUY, numbers_of
from streams.events.catalogue import encode_entries
from streams.events.messages import encode_events
from streams.kafka.admin import Admin
from streams.kafka.connection import Connection
from streams.kafka.outbox import Outbox
from streams.kafka.topics import TopicPlan, Topics
from streams.kafka.writer import TRANSACTION_TIMEOUT_S, open_writer
from streams.logs.timeline import Timeline
from streams.settings import SECOND_US

# Every partition gets its share of a round before the next starts, so none runs far ahead of the others.
_ROUND_EVENTS = 32_768
_SHORTEST_PAUSE_S = 0.01


async def produce(
    timeline: Timeline, connection: Connection, topics: Topics, partitions: int, speed: float | None
) -> None:
    with Admin(connection) as admin:
        counts = admin.ensure(topics.input_plans(partitions))
    with tqdm(total=len(timeline), unit=" events", unit_scale=True, disable=None) as bar:
        async with open_writer(connection) as writer:
            async for events in _when_due(timeline, speed):
                outbox, is_buy = Outbox(counts), numbers_of(events["type"]) == BUY
                by_topic = {topics.clicks: events.filter(~is_buy), topics.buys: events.filter(is_buy)}
                for topic, rows in (by_topic if len(by_topic) > 1 else {topics.clicks: events}).items():
                    if len(rows):
                        outbox.publish(topic, rows["session"], encode_events(rows))
                await asyncio.wait_for(writer.send(outbox), TRANSACTION_TIMEOUT_S)
                bar.update(len(events))


async def produce_catalogue(entries: pa.Table, connection: Connection, topic: str) -> None:
    with Admin(connection) as admin:
        counts = admin.ensure({topic: TopicPlan(1, advised={"cleanup.policy": "compact"}, written=False)})
    async with open_writer(connection) as writer:
        for start in range(0, len(entries), _ROUND_EVENTS):
            outbox, rows = Outbox(counts), entries.slice(start, _ROUND_EVENTS)
            outbox.publish(topic, rows["item"], encode_entries(rows))
            await asyncio.wait_for(writer.send(outbox), TRANSACTION_TIMEOUT_S)


async def _when_due(timeline: Timeline, speed: float | None) -> AsyncIterator[pa.Table]:
    started, first_us = time.monotonic(), None
    for events in timeline.batches(_ROUND_EVENTS):
        if speed is None:
            yield events
            continue
        times_us = numbers_of(events["time"])
        first_us = times_us[0] if first_us is None else first_us
        due, sent = started + (times_us - first_us) / SECOND_US / speed, 0
        while sent < len(events):
            await asyncio.sleep(max(due[sent] - time.monotonic(), _SHORTEST_PAUSE_S))
            ready = max(int(np.searchsorted(due, time.monotonic(), "right")), sent + 1)
            yield events.slice(sent, ready - sent)
            sent = ready
