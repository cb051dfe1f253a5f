"""The messages of the internal topics: columns in blocks, and what a sender says about its own progress."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec
import pyarrow as pa

from state.packing import packed_pieces, unpack
from streams.engine.rising import Rises

# How far the session shards' topic had come when a drain began, and the wall time. A later drain's is larger, and
# covers it. The input's offsets would not do: they start again when a topic is recreated.
DrainId = tuple[int, int]
NO_DRAIN: DrainId = (-1, 0)


class Rows(msgspec.Struct, tag=True):
    name: str
    packed: bytes


class SourceStatus(msgspec.Struct, tag=True):
    """From a router, after its events."""

    source: str
    clock_us: int
    position: int
    backlog: bool
    idle: bool  # at its end offset, with a clock that has stood still for a while
    wall_us: int
    partitions: dict[str, int]  # of each input topic, so that a shard knows whom to wait for


class DrainRequest(msgspec.Struct, tag=True):
    id: DrainId
    end_offsets: dict[str, int]  # by source


class SessionsDrained(msgspec.Struct, tag=True):
    """From a session shard to the learner, which tells the item shards once it has heard all."""

    shard: int
    id: DrainId


class ShardClock(msgspec.Struct, tag=True):
    """From a session shard to the item shards."""

    clock_us: int
    backlog: bool


class ShardStatus(msgspec.Struct, tag=True):
    """From an item shard to the learner."""

    shard: int
    clock_us: int
    drained: DrainId


class Leaders(msgspec.Struct, tag=True):
    """An item shard's most popular items of one day, as (item, sessions)."""

    shard: int
    day: int
    items: list[tuple[str, int]]


class Rising(msgspec.Struct, tag=True):
    """An item shard's candidates for the rising items and pairs of one day."""

    shard: int
    day: int
    rises: Rises


class BuyLag(msgspec.Struct, tag=True):
    """How many buys came after their sessions had closed, and how far behind the clock the worst one was."""

    buys: float = 0
    missed: float = 0
    worst_us: int = 0


Message = Rows | SourceStatus | DrainRequest | SessionsDrained | ShardClock | ShardStatus | Leaders | Rising | BuyLag
encode = msgspec.msgpack.Encoder().encode
decode = msgspec.msgpack.Decoder(Message).decode


class Received(NamedTuple):
    tables: dict[str, pa.Table]
    others: list[Message]


def blocks_of(name: str, rows: pa.Table) -> Iterator[Rows]:
    return (Rows(name, packed) for packed in packed_pieces(rows))


def receive(values: Iterable[bytes]) -> Received:
    """The blocks of each name as one table."""
    tables: dict[str, list[pa.Table]] = {}
    others: list[Message] = []
    for message in map(decode, values):
        if isinstance(message, Rows):
            tables.setdefault(message.name, []).append(unpack(message.packed))
        else:
            others.append(message)
    return Received({name: pa.concat_tables(parts) for name, parts in tables.items()}, others)
