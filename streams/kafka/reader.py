"""Reading one partition's committed records, a whole fetch at a time."""

import asyncio
from bisect import bisect_left
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import accumulate
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from streams.kafka.aiokafka_tuning import tune_fetcher
from streams.kafka.connection import Connection

_FETCH_BYTES = 4 << 20
_CLOSE_TIMEOUT_S = 3


class Fetch(NamedTuple):
    records: list[ConsumerRecord]  # with `offset`, `timestamp`, `key` and `value` only
    position: int  # where the next fetch starts; transaction markers and aborted records move it too
    end: int

    @property
    def backlog(self) -> bool:
        return self.position < self.end


class Reader:
    def __init__(self, consumer: AIOKafkaConsumer, partition: TopicPartition) -> None:
        self._consumer, self.partition = consumer, partition
        self._rest: Fetch | None = None

    async def first_offset(self) -> int:
        return int((await self._consumer.beginning_offsets([self.partition]))[self.partition])

    async def stable_end(self) -> int:
        return int((await self._consumer.end_offsets([self.partition]))[self.partition])

    def seek(self, offset: int) -> None:
        self._consumer.seek(self.partition, offset)
        self._rest = None

    async def fetch(self, wait_s: float, max_records: int | None = None, max_bytes: int | None = None) -> Fetch:
        """At most `max_records`, and no more of them than it takes to reach `max_bytes`."""
        fetch, self._rest = self._rest or await self._fetch(wait_s, max_records), None
        if max_bytes is None:
            return fetch
        count = bisect_left(list(accumulate(len(record.value) for record in fetch.records)), max_bytes) + 1
        if count >= len(fetch.records):
            return fetch
        self._rest = fetch._replace(records=fetch.records[count:])
        return Fetch(fetch.records[:count], fetch.records[count].offset, fetch.end)

    async def read(self, start: int, end: int) -> AsyncIterator[ConsumerRecord]:
        """Waits for the transactions that are still open below `end`."""
        if start < end:
            self.seek(start)
        while start < end:
            records, start, _ = await self.fetch(0.05, 256)
            for record in records:
                yield record

    async def _fetch(self, wait_s: float, max_records: int | None) -> Fetch:
        self._consumer.resume(self.partition)
        found = await self._consumer.getmany(timeout_ms=int(wait_s * 1000), max_records=max_records)
        records = found.get(self.partition, [])
        position = await self._consumer.position(self.partition)
        end = self._consumer.last_stable_offset(self.partition) if records else None
        if end is not None and position >= end:
            # A fetch sent now would be answered early, and what arrives during this turn would wait for two.
            self._consumer.pause(self.partition)
        # Silence could also be a broker that does not answer, so it counts as the end only if the broker says so.
        return Fetch(records, position, await self.stable_end() if end is None else end)


@asynccontextmanager
async def open_reader(connection: Connection, topic: str, partition: int) -> AsyncIterator[Reader]:
    consumer = AIOKafkaConsumer(
        **connection.client_options(),
        isolation_level="read_committed",
        enable_auto_commit=False,
        # A position that the broker no longer has must be an error, never a jump.
        auto_offset_reset="none",
        max_partition_fetch_bytes=_FETCH_BYTES,
    )
    try:
        await consumer.start()
        tune_fetcher(consumer)
        consumer.assign([TopicPartition(topic, partition)])
        yield Reader(consumer, TopicPartition(topic, partition))
    finally:
        with suppress(Exception, asyncio.CancelledError):
            await asyncio.wait_for(consumer.stop(), _CLOSE_TIMEOUT_S)
