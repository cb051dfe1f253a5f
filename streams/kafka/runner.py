"""One partition's life on this worker: fence, restore, then fetch, process and commit until told to stop."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from state.store import Store
from streams.kafka.admin import Admin, Partition
from streams.kafka.changelog import Changelog
from streams.kafka.commit import Committer, CommitTimes, Target
from streams.kafka.connection import Connection
from streams.kafka.failures import is_passing
from streams.kafka.outbox import Outbox
from streams.kafka.position import POSITION_KEY, resume
from streams.kafka.reader import Fetch, Reader, open_reader
from streams.kafka.router_log import RouterLog
from streams.kafka.tasks.item_shard import ItemShard
from streams.kafka.tasks.learner import Learner
from streams.kafka.tasks.router import Router
from streams.kafka.tasks.session_shard import SessionShard
from streams.kafka.tasks.task import Context, Readings, Task
from streams.kafka.topics import source_name
from streams.kafka.writer import open_writer

TASKS = {"router": Router, "sessions": SessionShard, "items": ItemShard, "learning": Learner}
# The least time from one fetch to the next, unless there is a backlog. It bounds the transactions a second.
TURN_INTERVALS_S = {"router": 0.1, "sessions": 0.1, "items": 0.25, "learning": 0.25}
# No click waits for a buy, and under load each transaction for a few buys takes the event loop from the clicks.
_BUYS_INTERVAL_S = 0.5
_LONGEST_WAIT_S = 0.5
_RETRY_AFTER_S = 2.0
_HAND_OVER_S = 10.0

logger = logging.getLogger(__name__)


@dataclass
class Resources:
    context: Context
    connection: Connection
    admin: Admin
    store: Store
    skip_lost_input: bool
    # Has the role's Faust agent run a task on a fetch.
    process: Callable[[str, Task, Fetch], Awaitable[Outbox]]


class Runner:
    def __init__(self, resources: Resources, role: str, partition: Partition) -> None:
        self._resources, self.role, self.partition = resources, role, partition
        self._name = source_name(*partition)
        has_buys_only = role == "router" and partition[0] != resources.context.topics.clicks
        self._interval_s = _BUYS_INTERVAL_S if has_buys_only else TURN_INTERVALS_S[role]
        self._stopping = asyncio.Event()
        self._is_held = self._is_waiting = False
        self.turned_at: float | None = None  # None until it has restored
        self.readings: Readings = {}
        self.commit_times = CommitTimes()
        self.running = asyncio.create_task(self._run_until_stopped())

    async def stop(self) -> None:
        """Lets a runner that is ready commit what it has done. One that is stuck is cut off, which is safe too."""
        self._stopping.set()
        if self.turned_at is not None:
            await asyncio.wait([self.running], timeout=_HAND_OVER_S)
        self.running.cancel()
        await asyncio.wait([self.running])

    async def hold(self) -> None:
        """Commit and wait, so that a new owner's fence finds no transaction to abort."""
        self._is_held = True
        with suppress(TimeoutError):
            async with asyncio.timeout(_HAND_OVER_S):
                while self._is_held and self.turned_at is not None and not self._is_waiting:
                    await asyncio.sleep(0.01)

    def release(self) -> None:
        self._is_held = False

    async def _run_until_stopped(self) -> None:
        while not self._stopping.is_set():
            if self._is_held:
                await self._rest(0.02)
                continue
            try:
                await self._run()
            except Exception as error:
                if not is_passing(error):
                    raise
                # Memory may be ahead of Kafka now, so nothing of it is kept.
                self.turned_at = None
                logger.warning("%s stopped on %r; it will be restored from its last commit", self._name, error)
                await self._rest(_RETRY_AFTER_S)

    async def _run(self) -> None:
        resources, context = self._resources, self._resources.context
        log = self._open_log()
        async with (
            open_writer(resources.connection, f"{context.topics.prefix}.{self._name}") as writer,
            open_reader(resources.connection, *self.partition) as reader,
        ):
            # The writer has fenced the earlier owner, so what is restored now is final.
            saved = await log.restore()
            is_input = self.role == "router"
            position = await resume(
                reader, saved.get(POSITION_KEY), is_input=is_input, skip_lost=resources.skip_lost_input
            )
            task = await asyncio.to_thread(TASKS[self.role], context, self.partition, saved)
            del saved
            logger.debug("%s starts at offset %d", self._name, position.offset)
            target = Target(context.topics.prefix, self.partition, is_input, resources.admin, self.commit_times)
            await self._take_turns(task, reader, Committer(task, writer, log, position, target))

    async def _take_turns(self, task: Task, reader: Reader, committer: Committer) -> None:
        # Restored during a rebalance, it has nothing to commit, and may not be the owner any more.
        wait_s, self._is_waiting = 0.0, self._is_held
        while not self._stopping.is_set():
            self.turned_at = time.monotonic()
            if self._is_held and not self._is_waiting:
                await committer.commit_position()
            self._is_waiting = self._is_held
            if self._is_held or task.is_paused():
                await self._rest(0.02)
                continue
            fetch = await reader.fetch(wait_s, task.records_at_once, task.bytes_at_once)
            fetched_at, wait_s = time.monotonic(), _LONGEST_WAIT_S
            outbox = await self._resources.process(self.role, task, fetch)
            await committer.commit_if_due(fetch, outbox)
            self.readings = task.readings() | {
                ("lag", ""): max(fetch.end - fetch.position, 0),
                ("state_bytes", ""): committer.log.state_bytes,
            }
            if not fetch.backlog:
                await self._rest(fetched_at + self._interval_s - time.monotonic())
        if not self._is_waiting:
            await committer.commit_position()
        await committer.delete_what_is_done()

    def _open_log(self) -> Changelog | RouterLog:
        resources, context = self._resources, self._resources.context
        if self.role == "router":
            return RouterLog(context.board, self.partition)
        return Changelog(
            resources.connection, resources.admin, resources.store, context.topics, self.role, self.partition[1]
        )

    async def _rest(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(max(seconds, 0)):
                await self._stopping.wait()
