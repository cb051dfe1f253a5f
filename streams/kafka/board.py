"""The board: a compacted topic that every worker follows, holding the latest of each fact that all of them need."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from aiokafka.errors import KafkaError

from streams.errors import InputError
from streams.kafka.admin import Admin
from streams.kafka.connection import Connection
from streams.kafka.failures import is_passing
from streams.kafka.outbox import Outbox
from streams.kafka.reader import open_reader

DEPLOYMENT, MODEL, POPULAR, DRAINED, BUY_LAG = "deployment", "model", "popular", "drained", "buy-lag"
ROUTER_PREFIX = "router/"
_FOLLOW_INTERVAL_S = 0.1

_Fact = TypeVar("_Fact")
logger = logging.getLogger(__name__)


class Popular(msgspec.Struct):
    buy_rate: float
    items: list[str]


class Board:
    def __init__(self, connection: Connection, admin: Admin, topic: str) -> None:
        self._connection, self._admin, self._topic = connection, admin, topic
        self._position: int | None = None
        self.loaded = asyncio.Event()  # up to the first transaction that is still open
        self._packed: dict[str, bytes] = {}
        self._decoded: dict[str, Any] = {}

    def get(self, key: str, kind: Callable[..., _Fact]) -> _Fact | None:
        """The same object until the fact changes."""
        if key in self._packed and key not in self._decoded:
            self._decoded[key] = msgspec.msgpack.decode(self._packed[key], type=kind)
        fact: _Fact | None = self._decoded.get(key)
        return fact

    def keys(self, prefix: str) -> list[str]:
        return [key for key in self._packed if key.startswith(prefix)]

    def post(self, outbox: Outbox, key: str, fact: object) -> None:
        outbox.add(self._topic, 0, [key.encode()], [msgspec.msgpack.encode(fact)])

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
                    key = record.key.decode()
                    self._packed[key] = record.value
                    self._decoded.pop(key, None)
                self._position = fetch.position
                if not fetch.backlog:
                    self.loaded.set()
                if fetch.records and not fetch.backlog:
                    await asyncio.sleep(_FOLLOW_INTERVAL_S)
