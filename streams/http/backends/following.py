"""The back end that follows the workers' topics, and so answers for all of them."""

import asyncio
from collections import Counter
from operator import attrgetter

from aiokafka import ConsumerRecord

from streams.engine.knowledge import Outlook, StoredModel
from streams.errors import InputError
from streams.explanation import Explanation
from streams.http.backends.backend import Backend, until_one_ends
from streams.http.backends.forwarder import Forwarder
from streams.http.backends.reasons import explain_again
from streams.http.backends.topic_follower import TopicFollower, patiently
from streams.http.view.activity import Progress
from streams.http.view.view import View
from streams.http.view.visits import Visit
from streams.http.warm_up import warm_up, warm_up_next
from streams.kafka.admin import Admin
from streams.kafka.board import DEPLOYMENT, MODEL, OUTLOOK, Board
from streams.kafka.catalogue_feed import CatalogueFeed
from streams.kafka.connection import Connection
from streams.kafka.deployment import Deployment
from streams.kafka.tasks.router import progress_of_routers
from streams.kafka.topics import Topics
from streams.settings import Settings

# A server learns the open sessions from this many of the latest scores.
SCORES_AT_START = 500_000
_key_of, _value_of = attrgetter("key"), attrgetter("value")


class Following(Backend):
    def __init__(self, view: View, connection: Connection, admin: Admin, topics: Topics, settings: Settings) -> None:
        super().__init__(view)
        self._admin, self._topics = admin, topics
        self._board = Board(connection, admin, topics.board)
        self._forwarder = Forwarder(connection, admin, topics, settings)
        tails = {"scores": SCORES_AT_START, "rejected": 100, "recommendations": None, "trending": None}
        self._names = {topics.output(name): name for name in tails} | {topics.next: "next"}
        self._catalogue = CatalogueFeed(
            connection, admin, topics.items, view.items.catalogue, view.items.note_catalogue_change
        )
        self._outputs = TopicFollower(
            connection, admin, {topic: tails.get(name) for topic, name in self._names.items()}
        )
        self._closings = TopicFollower(connection, admin, {topics.output("sessions"): SCORES_AT_START})

    async def run(self) -> None:
        self.view.starting = f"Waiting for the first worker (clickwake run) under the prefix {self._topics.prefix}."
        while not await patiently(lambda: self._admin.partition_counts([self._topics.board])):
            await asyncio.sleep(0.5)
        await until_one_ends(self._board.follow(), self._follow())

    def explain(self, visit: Visit) -> Explanation | None:
        return explain_again(visit, self._board)

    async def _follow(self) -> None:
        while not (deployment := self._board.get(DEPLOYMENT, Deployment)):
            await asyncio.sleep(0.1)
        if deployment.inputs != self._topics.inputs:
            raise InputError(
                f"The workers under the prefix {self._topics.prefix} read {deployment.inputs}. Name those."
            )
        self.view.starting = "Reading the workers' topics."
        await asyncio.gather(self._forwarder.prepare(), warm_up([warm_up_next]))
        await until_one_ends(
            self._catalogue.follow(),
            self._follow_outputs(),
            self._follow_closings(),
            self._follow_progress(deployment),
            self._forwarder.follow_keys(),
            self._commit_in_groups(self._forwarder.commit),
        )

    async def _follow_outputs(self) -> None:
        async for topic, records in self._outputs.fetches():
            self._take(self._names[topic], records)

    async def _follow_closings(self) -> None:
        """A session's scores come in another topic, and have to be in before it closes."""
        async for _, records in self._closings.fetches():
            await self._outputs.catch_up(self._topics.output("scores"))
            self._take("sessions", records)

    def _take(self, name: str, records: list[ConsumerRecord]) -> None:
        keys = [] if name in ("scores", "sessions", "rejected") else list(map(bytes.decode, map(_key_of, records)))
        self.view.take(name, keys, list(map(_value_of, records)))

    async def _follow_progress(self, deployment: Deployment) -> None:
        await asyncio.gather(self._catalogue.loaded.wait(), self._outputs.catch_up(), self._closings.catch_up())
        while True:
            unread, routers = await patiently(self._unread), progress_of_routers(self._board).values()
            model, outlook = self._board.get(MODEL, StoredModel), self._board.get(OUTLOOK, Outlook) or Outlook()
            self.view.activity.progress = Progress(
                events=sum(router.events for router in routers),
                rejected=sum((Counter(router.rejected) for router in routers), Counter()),
                skipped=sum((Counter(router.skipped) for router in routers), Counter()),
                backlog=unread,
                clock_us=max((router.clock_us for router in routers), default=-1),
                timezone=deployment.counting["--timezone"],
                scoring=deployment.counting["--counts-only"] == "off",
                model=model.version if model else 0,
                buy_rate=outlook.buy_rate,
            )
            self.view.starting = None
            await asyncio.sleep(1)

    def _unread(self) -> int:
        ends, read = self._admin.end_offsets(self._topics.inputs), self._admin.group_offsets(self._topics.prefix)
        return sum(max(end - max(read.get(partition, 0), 0), 0) for partition, end in ends.items())
