"""Sends posted messages on to the clicks topic, each request whole and, if it has a key, only once.

A transaction first writes its keys to a topic that every server follows, and waits until it has read all that came
before them. So the topic's order decides which of two tries was first, whichever servers they reached.
"""

import asyncio
import logging
import uuid
from collections import OrderedDict
from contextlib import AsyncExitStack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from state.columns import TEXT
from streams.http.backends.topic_follower import TopicFollower, patiently
from streams.http.batch import Batch
from streams.http.posts import Outcome, Post, Receipt, Try, tries_of
from streams.kafka.admin import Admin
from streams.kafka.connection import Connection
from streams.kafka.failures import KAFKA_ERRORS
from streams.kafka.outbox import Outbox
from streams.kafka.topics import TopicPlan, Topics
from streams.kafka.writer import Writer, open_writer
from streams.settings import Settings

KEYS_KEPT = 250_000
KEYS_PLAN = TopicPlan(1, True, {"cleanup.policy": "delete"}, {"retention.ms": "86400000"})
# The workers wait this long behind a transaction that a killed server has left open.
_TRANSACTION_TIMEOUT_S = 10

logger = logging.getLogger(__name__)


def keys_topic(topics: Topics) -> str:
    return f"{topics.prefix}.internal.post-keys"


class Forwarder:
    def __init__(self, connection: Connection, admin: Admin, topics: Topics, settings: Settings) -> None:
        self._connection, self._admin, self._topics, self._settings = connection, admin, topics, settings
        self._keys_topic, self._id = keys_topic(topics), f"{topics.prefix}.post.{uuid.uuid4().hex}"
        self._keys = TopicFollower(connection, admin, {self._keys_topic: 2 * KEYS_KEPT})
        self._digests = OrderedDict[str, str]()  # of the body that each key came with first
        self._resources, self._counts = AsyncExitStack(), dict[str, int]()
        self._writer: Writer | None = None

    async def prepare(self) -> None:
        plans = {self._keys_topic: KEYS_PLAN, self._topics.clicks: TopicPlan(1, written=False)}
        self._counts = await patiently(lambda: self._admin.ensure(plans))

    async def follow_keys(self) -> None:
        async with self._resources:
            async for _, records in self._keys.fetches():
                for record in records:
                    self._digests.setdefault(record.key.decode(), record.value.decode())
                while len(self._digests) > KEYS_KEPT:
                    self._digests.popitem(last=False)

    async def commit(self, posts: list[Post]) -> list[Outcome] | None:
        try:
            async with asyncio.timeout(2 * _TRANSACTION_TIMEOUT_S):
                opening = open_writer(self._connection, self._id, _TRANSACTION_TIMEOUT_S)
                writer = self._writer = self._writer or await self._resources.enter_async_context(opening)
                async with writer.transaction():
                    return await self._send(posts, writer)
        except (*KAFKA_ERRORS, OSError) as error:
            logger.warning("Cannot send events to %s: %r", self._topics.clicks, error)
            self._writer = None
            await self._resources.aclose()
            return None

    async def _send(self, posts: list[Post], writer: Writer) -> list[Outcome]:
        if keyed := [post for post in posts if post.key]:
            outbox = Outbox({})
            outbox.add(self._keys_topic, 0, [p.key.encode() for p in keyed], [p.digest.encode() for p in keyed])
            await self._keys.reach({partition: span.start for partition, span in (await writer.send(outbox)).items()})
        tries = tries_of(posts, self._digests.get)
        outbox, receipts = await asyncio.to_thread(self._messages_and_receipts, posts, [t is Try.FIRST for t in tries])
        await writer.send(outbox)
        return [None if tried is Try.CONFLICT else receipt for tried, receipt in zip(tries, receipts, strict=True)]

    def _messages_and_receipts(self, posts: list[Post], is_first: list[bool]) -> tuple[Outbox, list[Receipt]]:
        """The messages go on as they came, also the bad ones, which the workers then count and publish as rejected."""
        batch, outbox = Batch(posts, self._settings), Outbox(self._counts)
        wanted = np.flatnonzero(np.repeat(is_first, [len(post.messages) for post in posts]))
        events = batch.decoded.events
        sessions = events["session"].take(pc.index_in(wanted, events["position"])).fill_null(pa.scalar("", TEXT))
        outbox.publish(self._topics.clicks, sessions, list(map(batch.messages.__getitem__, wanted.tolist())))
        return outbox, batch.receipts()
