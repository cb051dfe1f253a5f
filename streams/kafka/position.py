"""How far a task has read, and whether the partition is still the one that it read."""

import msgspec

from streams.errors import InputError
from streams.kafka.reader import Fetch, Reader
from streams.kafka.topics import source_name

POSITION_KEY = "position"


class Position(msgspec.Struct, frozen=True):
    offset: int
    # The last record read. A topic that was recreated and has filled up again has another one there.
    last_offset: int = -1
    last_timestamp: int = 0

    def after(self, fetch: Fetch) -> "Position":
        if fetch.records:
            return Position(fetch.position, fetch.records[-1].offset, fetch.records[-1].timestamp)
        return msgspec.structs.replace(self, offset=fetch.position)


async def resume(reader: Reader, packed: bytes | None, *, is_input: bool, skip_lost: bool) -> Position:
    first = await reader.first_offset()
    position = msgspec.json.decode(packed, type=Position) if packed else Position(first)
    loss = None
    if position.offset < first:
        loss = f"was trimmed: offsets {position.offset} to {first - 1} went before they were read"
    elif position.offset > await reader.stable_end() or not await _is_same_log(reader, position, first):
        loss = f"was recreated or truncated: what was read up to offset {position.offset} is not there any more"
    if loss and not (is_input and skip_lost):
        remedy = "Pass --skip-lost-input to go on from its first record, or start" if is_input else "Start"
        raise InputError(f"{source_name(*reader.partition)} {loss}. {remedy} again under a new --prefix and --state.")
    position = Position(first) if loss else position
    reader.seek(position.offset)
    return position


async def _is_same_log(reader: Reader, position: Position, first: int) -> bool:
    if position.last_offset >= first:
        async for record in reader.read(position.last_offset, position.last_offset + 1):
            # Compaction may have removed it, which proves nothing.
            return bool(record.offset != position.last_offset or record.timestamp == position.last_timestamp)
    return True
