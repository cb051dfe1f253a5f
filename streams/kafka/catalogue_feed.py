"""The catalogue from the shop's compacted topic, which need not exist."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial

from aiokafka import ConsumerRecord
from kafka.errors import TopicAuthorizationFailedError

from streams.engine.catalogue import Catalogue
from streams.events.catalogue import decode_entries
from streams.events.schema import REASONS
from streams.kafka.admin import Admin
from streams.kafka.connection import Connection
from streams.kafka.failures import KAFKA_ERRORS
from streams.kafka.following import Follower
from streams.kafka.topics import source_name

_LOOK_INTERVAL_S = 5.0

logger = logging.getLogger(__name__)


class CatalogueFeed:
    def __init__(
        self,
        connection: Connection,
        admin: Admin,
        topic: str,
        catalogue: Catalogue,
        on_change: Callable[[], None] = lambda: None,
    ) -> None:
        self._connection, self._admin, self._topic = connection, admin, topic
        self.catalogue, self._on_change = catalogue, on_change
        self._was_denied = False
        self.loaded = asyncio.Event()

    async def follow(self) -> None:
        """The topic may come, or get more partitions, at any time."""
        followers: list[Follower] = []
        running: list[asyncio.Task[object]] = []
        try:
            while True:
                for partition in range(len(followers), await self._partition_count()):
                    take, remedy = partial(self._take, partition), "Restart to read it anew."
                    followers.append(Follower(self._connection, self._topic, partition, take, remedy))
                    running.append(asyncio.create_task(followers[-1].follow()))
                for _ in range(round(_LOOK_INTERVAL_S * 20)):
                    if all(follower.loaded.is_set() for follower in followers):
                        self.loaded.set()
                    for task in filter(asyncio.Task.done, running):
                        task.result()
                    await asyncio.sleep(1 / 20)
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)

    async def _partition_count(self) -> int:
        while True:
            try:
                return (await asyncio.to_thread(self._admin.partition_counts, [self._topic])).get(self._topic, 0)
            except TopicAuthorizationFailedError:
                # A broker answers so whether or not the topic exists.
                if not self._was_denied:
                    logger.warning("This user may not read %s, so no catalogue comes from there", self._topic)
                self._was_denied = True
                return 0
            except KAFKA_ERRORS as error:
                logger.debug("Cannot describe %s: %r", self._topic, error)
                await asyncio.sleep(1)

    def _take(self, partition: int, records: list[ConsumerRecord]) -> None:
        entries, problems = decode_entries([record.key for record in records], [record.value for record in records])
        if len(problems):
            offset, reason = records[problems["position"][0].as_py()].offset, problems["reason"][0].as_py()
            place = f"{source_name(self._topic, partition)} at offset {offset}"
            logger.warning(
                "%d catalogue entries cannot be read; the first is in %s: %s", len(problems), place, REASONS[reason]
            )
        self.catalogue.put(entries)
        self._on_change()
