"""Reads the committed records of whole topics, outside any consumer group."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from typing import TypeVar

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from streams.kafka.admin import Admin, Partition
from streams.kafka.aiokafka_tuning import tune_fetcher
from streams.kafka.connection import Connection
from streams.kafka.failures import KAFKA_ERRORS, is_passing

# Requests are answered between two fetches, so each must be quick to take in.
_RECORDS_AT_ONCE = 250
_WAIT_MS, _CLOSE_TIMEOUT_S, _LOOK_FOR_PARTITIONS_S = 50, 3, 10

_Answer = TypeVar("_Answer")
logger = logging.getLogger(__name__)


class TopicFollower:
    def __init__(self, connection: Connection, admin: Admin, tails: Mapping[str, int | None]) -> None:
        """`tails` says how many of each topic's latest records to start with: None for all."""
        self._connection, self._admin, self._tails = connection, admin, tails
        self._positions: dict[Partition, int] = {}

    async def reach(self, offsets: Mapping[Partition, int]) -> None:
        """Wait until every record before these offsets has been taken from `fetches` and dealt with."""
        while any(self._positions.get(partition, 0) < offset for partition, offset in offsets.items()):
            await asyncio.sleep(0.005)

    async def catch_up(self, *topics: str) -> None:
        await self.reach(await patiently(lambda: self._admin.end_offsets(topics or self._tails)))

    async def fetches(self) -> AsyncIterator[tuple[str, list[ConsumerRecord]]]:
        consumer = AIOKafkaConsumer(
            **self._connection.client_options(),
            isolation_level="read_committed",
            enable_auto_commit=False,
            # What retention or compaction has taken is of no use to a view of the present.
            auto_offset_reset="earliest",
        )
        try:
            await consumer.start()
            tune_fetcher(consumer)
            while True:
                await self._assign(consumer)
                until = time.monotonic() + _LOOK_FOR_PARTITIONS_S
                while time.monotonic() < until:
                    found = await consumer.getmany(timeout_ms=_WAIT_MS, max_records=_RECORDS_AT_ONCE)
                    for partition, records in found.items():
                        yield partition.topic, records
                    for partition in consumer.assignment():
                        self._positions[partition.topic, partition.partition] = await consumer.position(partition)
                    await asyncio.sleep(0)
        finally:
            with suppress(Exception, asyncio.CancelledError):
                await asyncio.wait_for(consumer.stop(), _CLOSE_TIMEOUT_S)

    async def _assign(self, consumer: AIOKafkaConsumer) -> None:
        """Partitions can be added at any time."""
        ends = await patiently(lambda: self._admin.end_offsets(self._tails))
        if ends.keys() == self._positions.keys():
            return
        counts = Counter(topic for topic, _ in ends)
        tails = {topic: tail // counts[topic] for topic in counts if (tail := self._tails[topic])}
        starts = {(topic, number): max(end - tails.get(topic, end), 0) for (topic, number), end in ends.items()}
        self._positions = {partition: self._positions.get(partition, start) for partition, start in starts.items()}
        consumer.assign([TopicPartition(*partition) for partition in ends])
        for partition, position in self._positions.items():
            consumer.seek(TopicPartition(*partition), position)


async def patiently(call: Callable[[], _Answer]) -> _Answer:
    """Make a blocking call to the brokers, again and again while they are away."""
    while True:
        try:
            return await asyncio.to_thread(call)
        except (*KAFKA_ERRORS, OSError) as error:
            if not is_passing(error):
                raise
            logger.warning("Cannot reach Kafka (%r); trying again", error)
            await asyncio.sleep(2)
