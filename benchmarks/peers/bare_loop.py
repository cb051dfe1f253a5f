"""Two transactional hops that do no work: the floor under any exactly-once latency on this broker.

    python bare_loop.py BROKER TURN_INTERVAL_S FIRST_TOPIC MIDDLE_TOPIC LAST_TOPIC

Each hop fetches, copies the records to the same partition of the next topic, and commits. Like a Clickwake task, it
starts a fetch at most once a turn interval, and does not fetch ahead.
"""

import asyncio
import sys
import time
from itertools import pairwise

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord


async def hop(broker: str, interval_s: float, source: str, target: str) -> None:
    async with (
        AIOKafkaConsumer(
            source, bootstrap_servers=broker, isolation_level="read_committed", auto_offset_reset="earliest"
        ) as consumer,
        AIOKafkaProducer(
            bootstrap_servers=broker, transactional_id=source, max_batch_size=900_000, retry_backoff_ms=20
        ) as producer,
    ):
        while True:
            consumer.resume(*consumer.assignment())
            found = await consumer.getmany(timeout_ms=500)
            fetched_at = time.monotonic()
            if found:
                consumer.pause(*consumer.assignment())
                async with producer.transaction():
                    await asyncio.gather(*(copy(producer, found[place], target, place.partition) for place in found))
            await asyncio.sleep(fetched_at + interval_s - time.monotonic())


async def copy(producer: AIOKafkaProducer, records: list[ConsumerRecord], topic: str, partition: int) -> None:
    for start in range(0, len(records), 4000):
        batch = producer.create_batch()
        for record in records[start : start + 4000]:
            batch.append(key=record.key, value=record.value, timestamp=None)
        await (await producer.send_batch(batch, topic, partition=partition))


async def main(broker: str, interval_s: str, *topics: str) -> None:
    await asyncio.gather(*(hop(broker, float(interval_s), *pair) for pair in pairwise(topics)))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
