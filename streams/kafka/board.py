"""The board: a compacted topic that every worker follows, holding the latest of each fact that all of them need."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
from aiokafka.errors import KafkaError

from streams.errors import InputError
from streams.kafka.admin import Admin
from streams.kafka.connection import Connection
from streams.kafka.failures import is_passing
from streams.kafka.outbox import Outbox
from streams.kafka.reader import open_reader

DEPLOYMENT, MODEL, OUTLOOK, DRAINED, BUY_LAG = "deployment", "model", "outlook", "drained", "buy-lag"
ROUTER_PREFIX = "router/"
_FOLLOW_INTERVAL_S = 0.1

_Fact = TypeVar("_Fact")
logger = logging.getLogger(__name__)


@dataclass
class _Posted:
    packed: bytes
    decoded: Any = None


class Board:
    def __init__(self, connection: Connection, admin: Admin, topic: str) -> None:
        self._connection, self._admin, self._topic = connection, admin, topic
        self._position: int | None = None
        self.loaded = asyncio.Event()  # up to the first transaction that is still open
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
        while self._position is None or self._position < end:
            await asyncio.sleep(0.01)

    async def follow(self) -> None:
        while True:
            try:
                await self._follow()
            except KafkaError as error:
                if not is_passing(error):
                    raise
                logger.warning("Cannot read %s (%r); trying again", self._topic, error)
                await asyncio.sleep(1)

    async def _follow(self) -> None:
        async with open_reader(self._connection, self._topic, 0) as reader:
            if self._position and self._position > await reader.stable_end():
                raise InputError(
                    f"{self._topic} was recreated or truncated. Start again under a new --prefix and --state."
                )
            # Compaction can move the first offset.
            reader.seek(max(await reader.first_offset(), self._position or 0))
            while True:
                fetch = await reader.fetch(_FOLLOW_INTERVAL_S)
                for record in fetch.records:
                    if record.value is None:
                        self._facts.pop(record.key.decode(), None)
                    else:
                        self._facts[record.key.decode()] = _Posted(record.value)
                self._position = fetch.position
                if not fetch.backlog:
                    self.loaded.set()
                if fetch.records and not fetch.backlog:
                    await asyncio.sleep(_FOLLOW_INTERVAL_S)
