"""Events that wait for a slower source, so that a backlog is scored in time order."""

from dataclasses import dataclass

import msgspec
import numpy as np
import pyarrow as pa

from state.columns import TYPE_NAMES, numbers_of
from state.packing import Delta, Saved, pack, unpack
from streams.engine.clock import NEVER

_RELEASED_KEY = "released"


@dataclass
class _Block:
    events: pa.Table  # in time order
    released_until_us: int = NEVER
    stored: bool = False


class HeldEvents:
    """A block is stored once at most. After that only the time up to which it has been released changes."""

    def __init__(self, saved: Saved) -> None:
        released = msgspec.json.decode(saved.get(_RELEASED_KEY, b"{}"))
        self._blocks = {key: _Block(unpack(saved[key]), stored=True) for key in released}
        for key, until_us in released.items():
            _cut(self._blocks[key], until_us)
        self._gone: list[str] = []

    def __len__(self) -> int:
        return sum(len(block.events) for block in self._blocks.values())

    def hold(self, offset: int, events: pa.Table) -> None:
        self._blocks[str(offset)] = _Block(_in_time_order(events))

    def release(self, until_us: int) -> pa.Table | None:
        parts = [events for block in self._blocks.values() if len(events := _cut(block, until_us))]
        for key in [key for key, block in self._blocks.items() if not len(block.events)]:
            if self._blocks.pop(key).stored:
                self._gone.append(key)
        if len(parts) < 2:
            return parts[0] if parts else None
        return _in_time_order(pa.concat_tables(parts))

    def take_delta(self) -> Delta:
        delta: Delta = dict.fromkeys(self._gone)
        self._gone = []
        for key, block in self._blocks.items():
            if not block.stored:
                delta[key], block.stored = pack(block.events), True
        if delta or self._blocks:
            delta[_RELEASED_KEY] = msgspec.json.encode({key: b.released_until_us for key, b in self._blocks.items()})
        return delta


def _cut(block: _Block, until_us: int) -> pa.Table:
    count = int(np.searchsorted(numbers_of(block.events["time"]), until_us, "right"))
    released, block.events = block.events.slice(0, count), block.events.slice(count)
    block.released_until_us = max(block.released_until_us, until_us)
    return released


def _in_time_order(events: pa.Table) -> pa.Table:
    keys = numbers_of(events["time"]) * len(TYPE_NAMES) + numbers_of(events["type"])
    return events.take(np.argsort(keys, kind="stable"))
