"""The board: a compacted topic that every worker follows, holding the latest of each fact that all of them need."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
from aiokafka import ConsumerRecord

from streams.kafka.admin import Admin
from streams.kafka.connection import Connection
from streams.kafka.following import Follower
from streams.kafka.outbox import Outbox

DEPLOYMENT, MODEL, OUTLOOK, DRAINED, BUY_LAG = "deployment", "model", "outlook", "drained", "buy-lag"
ROUTER_PREFIX = "router/"

_Fact = TypeVar("_Fact")


@dataclass
class _Posted:
    packed: bytes
    decoded: Any = None


class Board(Follower):
    def __init__(self, connection: Connection, admin: Admin, topic: str) -> None:
        super().__init__(connection, topic, 0, self._take_facts)
        self._admin = admin
        self._facts: dict[str, _Posted] = {}

    def get(self, key: str, kind: Callable[..., _Fact]) -> _Fact | None:
        """The same object until the fact changes. Tasks call this, and `keys`, from their own threads."""
        if (posted := self._facts.get(key)) is None:
            return None
        if posted.decoded is None:
            posted.decoded = msgspec.msgpack.decode(posted.packed, type=kind)
        fact: _Fact | None = posted.decoded
        return fact

    def keys(self, prefix: str) -> list[str]:
        return sorted(key for key in list(self._facts) if key.startswith(prefix))

    def post(self, outbox: Outbox, key: str, fact: object) -> None:
        """None takes the fact down."""
        outbox.add(self._topic, 0, [key.encode()], [None if fact is None else msgspec.msgpack.encode(fact)])

    async def catch_up(self) -> None:
        """Wait until `follow` has seen everything that was committed before this call."""
        end = (await asyncio.to_thread(self._admin.end_offsets, [self._topic]))[self._topic, 0]
        while self.position is None or self.position < end:
            await asyncio.sleep(0.01)

    def _take_facts(self, records: list[ConsumerRecord]) -> None:
        for record in records:
            if record.value is None:
                self._facts.pop(record.key.decode(), None)
            else:
                self._facts[record.key.decode()] = _Posted(record.value)
