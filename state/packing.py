"""The packed forms in which state and columns are stored and sent."""

from collections.abc import Mapping

import pyarrow as pa

Saved = Mapping[str, bytes]
Delta = dict[str, bytes | None]  # None deletes its key

_COMPRESSED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
_ONE_THREAD = pa.ipc.IpcReadOptions(use_threads=False)


def pack(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=_COMPRESSED) as writer:
        writer.write_table(table.combine_chunks())
    return bytes(sink.getvalue().to_pybytes())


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
