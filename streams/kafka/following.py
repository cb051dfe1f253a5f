"""Following one partition of a compacted topic from its start, for ever."""

import asyncio
import logging
from collections.abc import Callable

from aiokafka import ConsumerRecord
from aiokafka.errors import KafkaError

from streams.errors import InputError
from streams.kafka.connection import Connection
from streams.kafka.failures import is_passing
from streams.kafka.reader import open_reader

_INTERVAL_S = 0.1
_RECORDS_AT_ONCE = 10_000

logger = logging.getLogger(__name__)


class Follower:
    def __init__(
        self,
        connection: Connection,
        topic: str,
        partition: int,
        take: Callable[[list[ConsumerRecord]], None],
        remedy: str = "Start again under a new --prefix and --state.",
    ) -> None:
        self._connection, self._topic, self._partition = connection, topic, partition
        self._take, self._remedy = take, remedy
        self.position: int | None = None
        self.loaded = asyncio.Event()  # up to the first transaction that is still open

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
        async with open_reader(self._connection, self._topic, self._partition) as reader:
            if self.position and self.position > await reader.stable_end():
                raise InputError(f"{self._topic} was recreated or truncated. {self._remedy}")
            # Compaction can move the first offset.
            reader.seek(max(await reader.first_offset(), self.position or 0))
            while True:
                fetch = await reader.fetch(_INTERVAL_S, _RECORDS_AT_ONCE)
                if fetch.records:
                    self._take(fetch.records)
                self.position = fetch.position
                if not fetch.backlog:
                    self.loaded.set()
                if fetch.records and not fetch.backlog:
                    await asyncio.sleep(_INTERVAL_S)
