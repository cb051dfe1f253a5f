"""The packed forms in which state and columns are stored and sent."""

from collections.abc import Iterator, Mapping

import pyarrow as pa

Saved = Mapping[str, bytes]
Delta = dict[str, bytes | None]  # None deletes its key

# Apache Kafka's default limit is 1,048,588 bytes for a batch. This leaves room for a key and the framing.
MAX_MESSAGE_BYTES = 900_000

_COMPRESSED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
_ONE_THREAD = pa.ipc.IpcReadOptions(use_threads=False)


def pack(table: pa.Table, *, compress: bool = False) -> bytes:
    """State needs no compression here, as RocksDB and the changelog have their own."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=_COMPRESSED if compress else None) as writer:
        writer.write_table(table.combine_chunks())
    return bytes(sink.getvalue())


def packed_pieces(rows: pa.Table) -> Iterator[bytes]:
    """The rows in as many tables as it takes for each to fit in a message."""
    if len(rows):
        packed = pack(rows, compress=True) if rows.nbytes < 4 * MAX_MESSAGE_BYTES or len(rows) == 1 else None
        if packed and (len(packed) <= MAX_MESSAGE_BYTES or len(rows) == 1):
            yield packed
        else:
            size = max(len(rows) * MAX_MESSAGE_BYTES // (len(packed) if packed else rows.nbytes) * 7 // 8, 1)
            for start in range(0, len(rows), size):
                yield from packed_pieces(rows.slice(start, size))


def unpack(packed: bytes) -> pa.Table:
    return pa.ipc.open_stream(packed, options=_ONE_THREAD).read_all()


def under(prefix: str, saved: Saved) -> dict[str, bytes]:
    """The part of a state whose keys have the prefix, without it.

    >>> under("a/", {"a/x": b"1", "b/y": b"2"})
    {'x': b'1'}
    """
    return {key.removeprefix(prefix): value for key, value in saved.items() if key.startswith(prefix)}


def prefixed(prefix: str, delta: Mapping[str, bytes | None]) -> Delta:
    return {prefix + key: value for key, value in delta.items()}
