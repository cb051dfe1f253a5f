"""A shop's own producer and consumer."""

import asyncio
from contextlib import contextmanager

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from streams.kafka.aiokafka_tuning import tune_fetcher


def send(address, messages, **options):
    """Each message is (topic, partition, key, value). Without a partition, the producer chooses."""

    async def run():
        async with AIOKafkaProducer(
            bootstrap_servers=address, acks="all", max_batch_size=1 << 18, **options
        ) as producer:
            await asyncio.gather(
                *[await producer.send(topic, value, key, partition) for topic, partition, key, value in messages]
            )

    asyncio.run(run())


def read_committed(address, topic):
    """Partition by partition, up to the first transaction that is still open."""

    async def run():
        consumer = AIOKafkaConsumer(
            bootstrap_servers=address,
            isolation_level="read_committed",
            auto_offset_reset="earliest",
            fetch_max_wait_ms=10,
        )
        async with consumer:
            # Without it, the test broker hides what a producer commits after an abort.
            tune_fetcher(consumer, longest_pause_s=0.005)
            metadata = await consumer._client.fetch_all_metadata()
            partitions = [TopicPartition(topic, number) for number in metadata.partitions_for_topic(topic) or ()]
            if not partitions:
                return []
            consumer.assign(partitions)
            found = {partition: [] for partition in sorted(partitions)}
            for partition, end in (await consumer.end_offsets(partitions)).items():
                while await consumer.position(partition) < end:
                    found[partition] += (await consumer.getmany(partition, timeout_ms=20)).get(partition, [])
            return [message for messages in found.values() for message in messages]

    return asyncio.run(run())


@contextmanager
def transaction_to_abort(address, topic, value):
    """Open on the first partition for the length of the block."""

    async def begin():
        producer = AIOKafkaProducer(bootstrap_servers=address, transactional_id=f"{topic}.aborter")
        await producer.start()
        await producer.begin_transaction()
        await producer.send_and_wait(topic, value, partition=0)
        return producer

    with asyncio.Runner() as runner:
        producer = runner.run(begin())
        try:
            yield
        finally:
            runner.run(producer.abort_transaction())
            runner.run(producer.stop())
