"""Sending an outbox, in whole batches."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiokafka import AIOKafkaProducer, TopicPartition

from state.packing import MAX_MESSAGE_BYTES
from streams.kafka.admin import Partition
from streams.kafka.aiokafka_tuning import fill_batch
from streams.kafka.connection import Connection
from streams.kafka.outbox import Messages, Outbox

TRANSACTION_TIMEOUT_S = 60
_CLOSE_TIMEOUT_S = 3


class Writer:
    def __init__(self, producer: AIOKafkaProducer) -> None:
        self._producer = producer

    async def send(self, outbox: Outbox) -> dict[Partition, range]:
        """Returns the offsets that each partition's messages span.

        It waits for every batch, because aiokafka commits a transaction even if a batch of it has failed.
        """
        ranges = await asyncio.gather(
            *(self._send_to(*partition, messages) for partition, messages in outbox.messages.items()),
            return_exceptions=True,
        )
        sent = {}
        for partition, offsets in zip(outbox.messages, ranges, strict=True):
            if isinstance(offsets, BaseException):
                raise offsets
            sent[partition] = offsets
        return sent

    async def send_offset(self, group: str, partition: Partition, offset: int) -> None:
        await self._producer.send_offsets_to_transaction({TopicPartition(*partition): offset}, group)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[None]:
        """After an error the writer is of no more use. Its successor aborts what it left open."""
        await self._producer.begin_transaction()
        yield
        await self._producer.commit_transaction()

    async def _send_to(self, topic: str, partition: int, messages: Messages) -> range:
        starts = []
        for batch in self._batches(messages):
            delivered = await (await self._producer.send_batch(batch, topic, partition=partition))
            starts.append(delivered.offset)
        return range(starts[0], starts[-1] + batch.record_count())

    def _batches(self, messages: Messages) -> Iterator[Any]:
        # The current time, not the event's: retention goes by it, and would drop an old log at once.
        now_ms, done = time.time_ns() // 1_000_000, 0
        while done < len(messages.keys):
            batch = self._producer.create_batch()
            done += fill_batch(batch, messages.keys, messages.values, done, now_ms)
            yield batch


@asynccontextmanager
async def open_writer(
    connection: Connection, transactional_id: str | None = None, timeout_s: int = TRANSACTION_TIMEOUT_S
) -> AsyncIterator[Writer]:
    """With a transactional id, this fences every earlier writer of that id and ends its open transaction."""
    producer = AIOKafkaProducer(
        **connection.client_options(),
        enable_idempotence=True,
        transactional_id=transactional_id,
        transaction_timeout_ms=timeout_s * 1000,
        max_batch_size=MAX_MESSAGE_BYTES,
        retry_backoff_ms=20,
    )
    try:
        await producer.start()
        yield Writer(producer)
    finally:
        # A producer that has failed raises that failure again as it stops, or waits for a broker that is gone.
        with suppress(Exception):
            await asyncio.wait_for(producer.stop(), _CLOSE_TIMEOUT_S)
        with suppress(Exception):
            await producer.client.close()
