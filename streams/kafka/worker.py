"""A worker: it joins its deployment, runs the partitions that the group gives it, and stops cleanly."""

import asyncio
import logging
import signal
import time
from dataclasses import dataclass
from pathlib import Path

from state.packing import prefixed
from state.store import Store
from streams.engine.catalogue import Catalogue
from streams.errors import InputError
from streams.kafka.admin import Admin
from streams.kafka.app import App
from streams.kafka.assignment import Assignment, resharded
from streams.kafka.blocks import DrainRequest
from streams.kafka.board import DRAINED, Board
from streams.kafka.catalogue_feed import CatalogueFeed
from streams.kafka.connection import Connection
from streams.kafka.deployment import claim_store, join_deployment, refuse_replayed_store
from streams.kafka.failures import KAFKA_ERRORS, is_passing
from streams.kafka.outbox import Outbox
from streams.kafka.runner import Resources
from streams.kafka.tasks.router import progress_of_routers
from streams.kafka.tasks.task import Context
from streams.kafka.topics import DEFAULT_PARTITIONS, Topics, source_name
from streams.kafka.writer import open_writer
from streams.settings import Settings
from streams.state_keys import CATALOGUE_PREFIX

_LEAVE_TIMEOUT_S = 10

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class WorkerOptions:
    instance_id: str | None = None
    shards: int | None = None
    drain: bool = False
    warm_start: Path | None = None
    skip_lost_input: bool = False


class Worker:
    def __init__(self, connection: Connection, topics: Topics, settings: Settings, options: WorkerOptions) -> None:
        self._connection, self._topics, self._settings, self._options = connection, topics, settings, options
        self.assignment = Assignment(topics)
        self._was_ready = False
        self._unread_sources: set[str] = set()
        self.looped_at: float | None = None
        self.drained = False

    async def run(self, store: Store, catalogue: Catalogue) -> None:
        """Returns after SIGTERM or SIGINT, or once drained."""
        refuse_replayed_store(store)
        with Admin(self._connection) as admin:
            counts = self._ensure_topics(admin)
            board = Board(self._connection, admin, self._topics.board)

            def keep_catalogue() -> None:
                """Only commands that read this worker's store need it there."""
                store.write(prefixed(CATALOGUE_PREFIX, catalogue.take_delta()))

            store.write({}, replacing=CATALOGUE_PREFIX)
            keep_catalogue()
            feed = CatalogueFeed(self._connection, admin, self._topics.items, catalogue, keep_catalogue)
            serving = self._serve(admin, board, feed, store, counts)
            tasks = [asyncio.create_task(work) for work in (board.follow(), feed.follow(), serving)]
            for stop_signal in (signal.SIGTERM, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(stop_signal, _cancel_once, tasks[-1])
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in reversed(tasks):
                _cancel_once(task)
                await asyncio.wait([task])
            for task in tasks:
                if not task.cancelled():
                    task.result()

    def _ensure_topics(self, admin: Admin) -> dict[str, int]:
        inbox, asked = self._topics.inbox("sessions"), self._options.shards
        existing = admin.partition_counts([inbox]).get(inbox)
        if existing and asked and existing != asked:
            raise InputError(f"The prefix {self._topics.prefix} has {existing} shards. That cannot change to {asked}.")
        return admin.ensure(self._topics.plans(existing or asked or DEFAULT_PARTITIONS))

    async def _serve(
        self, admin: Admin, board: Board, feed: CatalogueFeed, store: Store, counts: dict[str, int]
    ) -> None:
        connection, topics, options, assignment = self._connection, self._topics, self._options, self.assignment
        deployment = await join_deployment(connection, admin, board, topics, self._settings, options.warm_start)
        if counts[topics.inbox("sessions")] != deployment.shards:
            raise resharded(topics)
        counts.update(admin.partition_counts(topics.inputs) | deployment.compacted_partitions)
        if gone := progress_of_routers(board).keys() - self._sources(counts):
            raise InputError(
                f"{min(gone)} has gone, and sessions would wait for it for ever. Give its topic as many partitions as "
                "it had and pass --skip-lost-input, or start again under a new --prefix and --state."
            )
        claim_store(store, deployment)
        await feed.loaded.wait()
        context = Context(self._settings, topics, deployment, board, counts, feed.catalogue)
        if options.drain:
            context.drain = await self._request_drain(admin, counts)

        async def notice_new_partitions() -> None:
            try:
                # When a static leader of the group restarts, it is not told that it leads, and stops watching for them.
                # One timer's wait leaves the routers that are already assigned time to post their progress.
                unread = (
                    self._sources(counts) - progress_of_routers(board).keys() if not assignment.waiting_for() else set()
                )
                if unread & self._unread_sources:
                    await app.rejoin()
                self._unread_sources = unread
                # A running producer does not know of an output's new partitions, so those wait for the next start.
                counts.update(await asyncio.to_thread(admin.partition_counts, topics.inputs))
            except KAFKA_ERRORS as error:
                logger.debug("Cannot describe the topics: %r", error)

        app = App(connection, topics.prefix, options.instance_id, store.directory, assignment.roles, counts)
        app.before_rebalance(assignment.hold)
        app.on_assignment(assignment.note)
        app.every(5, notice_new_partitions)
        resources = Resources(context, connection, admin, store, options.skip_lost_input, app.process)
        try:
            await app.start()
            while not self.drained:
                await self._supervise(app, resources)
                self.drained = bool(context.drain and (board.get(DRAINED, tuple[int, int]) or ()) >= context.drain.id)
                await asyncio.sleep(0.05)
        finally:
            await assignment.stop()
            await asyncio.wait([asyncio.create_task(app.stop())], timeout=_LEAVE_TIMEOUT_S)

    async def _supervise(self, app: App, resources: Resources) -> None:
        self.looped_at = time.monotonic()
        self.assignment.check()
        try:
            await app.check()
        except KAFKA_ERRORS as error:
            if not is_passing(error):
                raise
            logger.warning("Trouble in the consumer group: %r", error)
        await self.assignment.follow(resources)
        if (ready := not (waiting := self.assignment.waiting_for())) != self._was_ready:
            self._was_ready = ready
            count = len(self.assignment.runners)
            logger.info(f"Ready, with {count} partitions" if ready else f"Waiting for {', '.join(waiting)}")

    def _sources(self, counts: dict[str, int]) -> set[str]:
        return {source_name(topic, number) for topic in self._topics.inputs for number in range(counts[topic])}

    async def _request_drain(self, admin: Admin, counts: dict[str, int]) -> DrainRequest:
        drain_id = sum(admin.end_offsets([self._topics.inbox("sessions")]).values()), time.time_ns()
        ends = {source_name(*partition): end for partition, end in admin.end_offsets(self._topics.inputs).items()}
        request, outbox = DrainRequest(drain_id, ends), Outbox(counts)
        outbox.broadcast(self._topics.inbox("sessions"), request)
        async with open_writer(self._connection) as writer:
            await writer.send(outbox)
        return request


def _cancel_once(task: asyncio.Task[None]) -> None:
    """A second cancellation would interrupt the clean stop that the first one began."""
    if not task.cancelling():
        task.cancel()
