"""Whether a deployment is keeping up, from what Kafka holds."""

import asyncio
import time
from collections import Counter
from typing import NamedTuple

from streams.engine.clock import NEVER
from streams.engine.knowledge import StoredModel
from streams.errors import InputError
from streams.kafka.admin import Admin
from streams.kafka.blocks import BuyLag
from streams.kafka.board import BUY_LAG, DEPLOYMENT, MODEL, Board
from streams.kafka.connection import Connection
from streams.kafka.deployment import Deployment
from streams.kafka.tasks.router import progress_of_routers
from streams.kafka.topics import Topics, shard_counts

# Longer than a worker waits between two commits of the group's offsets.
_WATCH_S = 3.0
_BOARD_TIMEOUT_S = 20


class Status(NamedTuple):
    workers: int
    is_moving: bool  # running workers send heartbeats, but a static one stays in the group for a while after it stops
    unread: int  # messages that were in the input topics when the watch began, and are still unread at its end
    unread_blocks: int  # the same for the internal topics
    read_a_second: float
    arriving_a_second: float
    events: int
    rejected: Counter[str]
    skipped: Counter[str]
    clock_us: int
    model: StoredModel | None
    buy_lag: BuyLag


async def read_status(connection: Connection, prefix: str) -> Status:
    topics = Topics(prefix)
    with Admin(connection) as admin:
        board = Board(connection, admin, topics.board)
        if admin.partition_counts([topics.board]):
            following = asyncio.create_task(board.follow())
            try:
                # A killed worker's open transaction can hold the board back; what was read until then will do.
                await asyncio.wait(
                    [following, asyncio.create_task(board.catch_up())],
                    timeout=_BOARD_TIMEOUT_S,
                    return_when=asyncio.FIRST_COMPLETED,
                )
                if following.done():
                    following.result()
                if not board.loaded.is_set():
                    raise InputError(f"{topics.board} could not be read in {_BOARD_TIMEOUT_S} s. Try again.")
                if deployment := board.get(DEPLOYMENT, Deployment):
                    return await _watch(admin, board, topics, deployment.inputs)
            finally:
                following.cancel()
                await asyncio.wait([following])
    raise InputError(f"No worker has ever run under the prefix {prefix} on {connection.broker}.")


async def _watch(admin: Admin, board: Board, topics: Topics, inputs: list[str]) -> Status:
    internal = [topics.inbox(role) for role in shard_counts(1)]
    started, ends, before = time.monotonic(), admin.end_offsets(inputs + internal), admin.group_offsets(topics.prefix)
    await asyncio.sleep(_WATCH_S)
    later_ends, after = admin.end_offsets(inputs), admin.group_offsets(topics.prefix)
    seconds = time.monotonic() - started
    is_moving = after != before or not admin.end_offsets(internal).items() <= ends.items()
    unread = {partition: max(end - max(after.get(partition, 0), 0), 0) for partition, end in ends.items()}
    routers = progress_of_routers(board).values()
    return Status(
        workers=admin.group_size(topics.prefix),
        is_moving=is_moving,
        unread=sum(count for (topic, _), count in unread.items() if topic in inputs),
        unread_blocks=sum(count for (topic, _), count in unread.items() if topic in internal),
        read_a_second=sum(after.get(partition, 0) - before.get(partition, 0) for partition in later_ends) / seconds,
        arriving_a_second=sum(end - ends.get(partition, 0) for partition, end in later_ends.items()) / seconds,
        events=sum(router.events for router in routers),
        rejected=sum((Counter(router.rejected) for router in routers), Counter()),
        skipped=sum((Counter(router.skipped) for router in routers), Counter()),
        clock_us=max((router.clock_us for router in routers), default=NEVER),
        model=board.get(MODEL, StoredModel),
        buy_lag=board.get(BUY_LAG, BuyLag) or BuyLag(),
    )
