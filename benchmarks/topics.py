"""Fill and read the benchmarks' topics. None of this is timed."""

import asyncio
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import polars as pl
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from kafka.admin import KafkaAdminClient

from benchmarks.process import BenchmarkError
from tests.broker import Broker, unique_name

PARTITIONS = 4
SAVING_VARIABLE = "CLICKWAKE_BROKER_SAVES"
READ_TIMEOUT_S = 600


class Score(msgspec.Struct):
    type: str


@contextmanager
def fresh_broker() -> Iterator[tuple[str, str]]:
    """A broker's address, and a name for all topics of one run to contain. They are gone afterwards."""
    name = unique_name("bench")
    with Broker(saving=bool(os.environ.get(SAVING_VARIABLE))) as broker:
        try:
            yield broker.address, name
        finally:
            if broker.external:
                with KafkaAdminClient(bootstrap_servers=broker.address) as admin:
                    if ours := [topic for topic in admin.list_topics() if name in topic]:
                        admin.delete_topics(ours, raise_errors=False)


def fill_for_peer(address: str, topic: str, log: Path) -> None:
    """Send a log's events as JSON, keyed by session. Times are epoch milliseconds, which spares the peers parsing."""
    with KafkaAdminClient(bootstrap_servers=address) as admin:
        admin.create_topics({topic: {"num_partitions": PARTITIONS, "replication_factor": 1}}, wait_for_metadata=True)
    events = pl.read_csv(log, infer_schema=False).with_columns(
        pl.col("time").str.to_datetime(time_zone="UTC").dt.epoch("ms"),
        pl.col("price").cast(pl.Float64),
        pl.col("quantity").cast(pl.Int64),
    )
    asyncio.run(_send(address, topic, events))


def count_scores(address: str, topic: str) -> int:
    """The committed scores of clicks and carts, leaving out the records that announce a buy."""
    with KafkaAdminClient(bootstrap_servers=address) as admin:
        if topic not in admin.list_topics():
            raise BenchmarkError(f"there is no topic {topic}")
    return asyncio.run(_count_scores(address, topic))


async def _send(address: str, topic: str, events: pl.DataFrame) -> None:
    async with AIOKafkaProducer(bootstrap_servers=address, linger_ms=50, max_batch_size=500_000) as producer:
        deliveries = []
        for event in events.iter_rows(named=True):
            value = msgspec.json.encode({field: value for field, value in event.items() if value is not None})
            deliveries.append(await producer.send(topic, value, key=event["session"].encode()))
        await asyncio.gather(*deliveries)


async def _count_scores(address: str, topic: str) -> int:
    decode = msgspec.json.Decoder(Score).decode
    deadline = time.monotonic() + READ_TIMEOUT_S
    async with AIOKafkaConsumer(
        topic, bootstrap_servers=address, isolation_level="read_committed", auto_offset_reset="earliest"
    ) as consumer:
        partitions = [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)]
        scores = 0
        for partition, end in (await consumer.end_offsets(partitions)).items():
            while await consumer.position(partition) < end:
                if time.monotonic() > deadline:
                    raise BenchmarkError(f"could not read {topic} to its end in {READ_TIMEOUT_S} s")
                for records in (await consumer.getmany(timeout_ms=200)).values():
                    scores += sum(decode(record.value).type != "buy" for record in records)
        return scores
