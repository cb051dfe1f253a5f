"""The messages of one transaction."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl
import pyarrow as pa

from models.kernels import Array
from state.packing import MAX_MESSAGE_BYTES
from state.texts import shards_of
from streams.kafka import blocks
from streams.kafka.admin import Partition


class Messages(NamedTuple):
    keys: list[bytes | None]
    values: list[bytes | None]


class Outbox:
    def __init__(self, partition_counts: Mapping[str, int]) -> None:
        self._partition_counts = partition_counts
        self.messages: dict[Partition, Messages] = defaultdict(lambda: Messages([], []))

    def add(self, topic: str, partition: int, keys: Iterable[bytes | None], values: Iterable[bytes | None]) -> None:
        self.messages[topic, partition].keys.extend(keys)
        self.messages[topic, partition].values.extend(values)

    def publish(self, topic: str, keys: pa.Array | pa.ChunkedArray, values: Sequence[bytes | None]) -> None:
        """Records for consumers, partitioned by their keys as Kafka's Java producer would."""
        key_bytes = pl.Series(keys).cast(pl.Binary).to_list()
        for partition, rows in rows_by_shard(keys, self._partition_counts[topic]):
            if len(rows) == len(values):
                self.add(topic, partition, key_bytes, values)
            else:
                places = rows.tolist()
                self.add(topic, partition, map(key_bytes.__getitem__, places), map(values.__getitem__, places))

    def send(self, topic: str, partition: int, messages: Iterable[blocks.Message]) -> None:
        if values := list(map(blocks.encode, messages)):
            self.add(topic, partition, [None] * len(values), values)

    def broadcast(self, topic: str, message: blocks.Message) -> None:
        value = blocks.encode(message)
        for partition in range(self._partition_counts[topic]):
            self.add(topic, partition, [None], [value])

    def scatter(self, topic: str, name: str, rows: pa.Table, key: str) -> None:
        """Send each row to the shard that owns its id."""
        for shard, places in rows_by_shard(rows[key], self._partition_counts[topic]):
            self.send(topic, shard, blocks.blocks_of(name, rows if len(places) == len(rows) else rows.take(places)))


def rows_by_shard(ids: pa.Array | pa.ChunkedArray, shard_count: int) -> Iterator[tuple[int, Array]]:
    shards = shards_of(ids, shard_count)
    order = np.argsort(shards.astype(np.int16), kind="stable")
    sizes = np.bincount(shards, minlength=shard_count)
    for shard, end in zip(np.flatnonzero(sizes).tolist(), np.cumsum(sizes[sizes > 0]).tolist(), strict=True):
        yield shard, order[end - sizes[shard] : end]


def within_limit(values: list[bytes]) -> list[bytes]:
    """Only limits far above the defaults, with very long ids, make a record that the broker would refuse."""
    return values if max(map(len, values), default=0) <= MAX_MESSAGE_BYTES else list(map(_shortened, values))


def _shortened(value: bytes) -> bytes:
    while len(value) > MAX_MESSAGE_BYTES:
        record = msgspec.json.decode(value)
        cut = {name: field[: len(field) // 2] for name, field in record.items() if isinstance(field, list)}
        value = msgspec.json.encode(record | cut | {"truncated": True})
    return value
