"""A shard's state in Kafka, of which its RocksDB is a copy.

The changelog holds deltas. When they outweigh the state, a snapshot starts: a marker, then every key written again, a
slice in each commit, between the ordinary deltas. Once the last slice is in, everything before the marker is deleted.
"""

import asyncio
from collections.abc import Iterator

import cramjam
import msgspec

from state.packing import MAX_MESSAGE_BYTES, Delta, Saved, prefixed
from state.store import Store
from streams.errors import InputError
from streams.kafka.admin import Admin, Partition
from streams.kafka.connection import Connection
from streams.kafka.outbox import Outbox
from streams.kafka.reader import Reader, open_reader
from streams.kafka.topics import Topics
from streams.state_keys import KAFKA_PREFIX, shard_prefix

SNAPSHOT_AFTER_BYTES = 1 << 20
_SLICE_BYTES = 4 << 20
# A delta is cut into messages. Their keys say whether more of it follows.
_MARKER, _MORE, _LAST = b"snapshot", b"more", b"last"


class _Local(msgspec.Struct):
    """How far the copy in RocksDB has come."""

    offset: int
    logged_bytes: int = 0  # since the latest marker


class _Snapshot(msgspec.Struct):
    marker_offset: int | None = None
    next_key: str | None = ""
    size: int = 0


class Changelog:
    def __init__(self, connection: Connection, admin: Admin, store: Store, topics: Topics, role: str, shard: int):
        self._connection, self._admin, self._store = connection, admin, store
        self._partition = (topics.changelog(role), shard)
        self._prefix, self._local_key = shard_prefix(role, shard), _local_key(role, shard)
        self._local = _Local(0)
        self._snapshot: _Snapshot | None = None
        self.state_bytes = 0
        self.deletable_before = 0

    async def restore(self) -> Saved:
        """Bring RocksDB up to the end of the changelog. The earlier owner must have been fenced."""
        end = (await asyncio.to_thread(self._admin.end_offsets, self._partition[:1]))[self._partition]
        packed = self._store.get(self._local_key)
        async with open_reader(self._connection, *self._partition) as reader:
            first = await reader.first_offset()
            is_whole = await _starts_with_marker(reader, first, end)
            self._local = msgspec.json.decode(packed, type=_Local) if packed else _Local(-1)
            if self._local.offset > end or (self._local.offset < first and not is_whole):
                raise InputError(
                    f"{self._partition[0]} was trimmed or recreated, and no longer holds shard {self._partition[1]}. "
                    "Start again under a new --prefix and --state: from the input topics, or with --warm-start."
                )
            if self._local.offset < first:
                self._local = _Local(first)
                self._store.write({self._local_key: None}, replacing=self._prefix)
            await self._apply_tail(reader, end)
        saved = await asyncio.to_thread(self._store.read, self._prefix)
        self.state_bytes = sum(map(len, saved.values()))
        if not is_whole:
            self._snapshot = _Snapshot()
        return saved

    @property
    def has_work(self) -> bool:
        return self._snapshot is not None

    def stage(self, delta: Delta, outbox: Outbox) -> None:
        if not self._snapshot and self._local.logged_bytes > 3 * self.state_bytes + SNAPSHOT_AFTER_BYTES:
            self._snapshot = _Snapshot()
        if self._snapshot and self._snapshot.marker_offset is None:
            mark_snapshot(outbox, self._partition)
            self._local.logged_bytes = 0
        logged = self._next_slice(self._snapshot) | delta if self._snapshot else delta
        self._local.logged_bytes += append_delta(outbox, self._partition, logged)

    def committed(self, delta: Delta, sent: dict[Partition, range]) -> None:
        offsets = sent[self._partition]
        self._apply(delta, offsets.stop)
        if snapshot := self._snapshot:
            if snapshot.marker_offset is None:
                snapshot.marker_offset = offsets.start
            if snapshot.next_key is None:
                self._snapshot, self.state_bytes, self.deletable_before = None, snapshot.size, snapshot.marker_offset

    @property
    def deletable(self) -> dict[Partition, int]:
        return {self._partition: self.deletable_before}

    async def _apply_tail(self, reader: Reader, end: int) -> None:
        pieces = []
        async for record in reader.read(self._local.offset, end):
            # The size before a marker still counts: whoever wrote it may not have lived to delete anything.
            if record.key != _MARKER:
                pieces.append(record.value)
            if record.key == _LAST:
                packed = cramjam.lz4.decompress_block(b"".join(pieces))
                self._local.logged_bytes += len(packed)
                self._apply(msgspec.msgpack.decode(packed), record.offset + 1)
                pieces.clear()

    def _apply(self, delta: Delta, offset: int) -> None:
        self._local.offset = offset
        self._store.write(prefixed(self._prefix, delta) | {self._local_key: msgspec.json.encode(self._local)})

    def _next_slice(self, snapshot: _Snapshot) -> Delta:
        entries: Delta = {}
        start, snapshot.next_key, size = snapshot.next_key or "", None, 0
        for key, value in self._store.scan(self._prefix, start):
            if size >= _SLICE_BYTES:
                snapshot.next_key = key
                break
            entries[key] = value
            size += len(key) + len(value)
        snapshot.size += size
        return entries


def mark_snapshot(outbox: Outbox, partition: Partition) -> None:
    outbox.add(*partition, [_MARKER], [b""])


def append_delta(outbox: Outbox, partition: Partition, delta: Delta) -> int:
    """Returns its size in bytes before compression, which is how the state is measured too."""
    packed = msgspec.msgpack.encode(delta)
    pieces = list(_pieces(bytes(cramjam.lz4.compress_block(packed))))
    outbox.add(*partition, [_MORE] * (len(pieces) - 1) + [_LAST], pieces)
    return len(packed)


def drop_local_copy(store: Store, role: str, shard: int) -> None:
    if store.get(_local_key(role, shard)):
        store.write({_local_key(role, shard): None}, replacing=shard_prefix(role, shard))


def _local_key(role: str, shard: int) -> str:
    return f"{KAFKA_PREFIX}copied/{role}/{shard}"


def _pieces(packed: bytes) -> Iterator[bytes]:
    for start in range(0, len(packed), MAX_MESSAGE_BYTES):
        yield packed[start : start + MAX_MESSAGE_BYTES]


async def _starts_with_marker(reader: Reader, first: int, end: int) -> bool:
    async for record in reader.read(first, end):
        return bool(record.key == _MARKER)
    return False
