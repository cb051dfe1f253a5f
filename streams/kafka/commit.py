"""The commit: a task's outputs, its change of state and its input position, all or nothing."""

import asyncio
import logging
import time
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from streams.kafka.admin import Admin, Partition
from streams.kafka.changelog import Changelog
from streams.kafka.failures import KAFKA_ERRORS
from streams.kafka.outbox import Outbox
from streams.kafka.position import POSITION_KEY, Position
from streams.kafka.reader import Fetch
from streams.kafka.router_log import RouterLog
from streams.kafka.tasks.task import Task
from streams.kafka.writer import TRANSACTION_TIMEOUT_S, Writer

# Work with no output can wait for a later commit, and so can the group's offset, which only lag monitors read.
_QUIET_INTERVAL_S = 1.0
_DELETE_INTERVAL_S = 10.0

logger = logging.getLogger(__name__)


@dataclass
class CommitTimes:
    count: int = 0
    seconds: float = 0.0


class Target(NamedTuple):
    group: str
    partition: Partition
    is_input: bool  # the shop's own topic, from which nothing is deleted
    admin: Admin
    times: CommitTimes


class Committer:
    def __init__(self, task: Task, writer: Writer, log: Changelog | RouterLog, position: Position, target: Target):
        self._task, self._writer, self.log, self._target = task, writer, log, target
        self._position = position
        self._group_offset: int | None = None
        self._group_offset_at = 0.0
        self._deleted: dict[Partition, int] = {}
        self._deleted_at = time.monotonic()

    async def commit_if_due(self, fetch: Fetch, outbox: Outbox) -> None:
        self._position = self._position.after(fetch)
        with_offset = self._is_behind() and time.monotonic() - self._group_offset_at >= _QUIET_INTERVAL_S
        if outbox.messages or with_offset or self.log.has_work:
            await self._commit(outbox, with_offset=with_offset)
        if time.monotonic() - self._deleted_at >= _DELETE_INTERVAL_S:
            await self.delete_what_is_done()

    async def commit_position(self) -> None:
        if self._is_behind():
            await self._commit(Outbox({}), with_offset=True)

    def _is_behind(self) -> bool:
        return self._position.offset != self._group_offset

    async def _commit(self, outbox: Outbox, *, with_offset: bool) -> None:
        started, target = time.monotonic(), self._target
        delta = self._task.take_delta() | {POSITION_KEY: msgspec.json.encode(self._position)}
        self.log.stage(delta, outbox)
        async with asyncio.timeout(TRANSACTION_TIMEOUT_S), self._writer.transaction():
            # 1. Outputs, blocks for the next stage, and the changelog's delta.
            sent = await self._writer.send(outbox)
            # 2. The group's offset.
            if with_offset:
                await self._writer.send_offset(target.group, target.partition, self._position.offset)
            # 3. The end of the transaction, from which on all of it counts.
        # 4. The local copy, which is thus never ahead of Kafka.
        self.log.committed(delta, sent)
        if with_offset:
            self._group_offset, self._group_offset_at = self._position.offset, started
        target.times.count += 1
        target.times.seconds += time.monotonic() - started

    async def delete_what_is_done(self) -> None:
        """5. Blocks that have been counted, and deltas that a snapshot covers."""
        self._deleted_at = time.monotonic()
        # The position itself may not have been committed yet.
        read = {} if self._target.is_input else {self._target.partition: self._group_offset or 0}
        for partition, offset in (read | self.log.deletable).items():
            if offset > self._deleted.get(partition, 0):
                try:
                    await asyncio.to_thread(self._target.admin.delete_before, *partition, offset)
                    self._deleted[partition] = offset
                except KAFKA_ERRORS as error:
                    logger.warning("Cannot delete old records of %s, which grows meanwhile: %r", partition[0], error)
