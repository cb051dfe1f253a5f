"""What all workers under one prefix agree on. The first to start writes it, with each shard's first snapshot."""

import asyncio
import time
import uuid
from pathlib import Path

import msgspec

from state.store import FORMAT_VERSION, Store
from streams.engine.clock import NEVER
from streams.errors import InputError
from streams.kafka.admin import Admin
from streams.kafka.board import DEPLOYMENT, Board
from streams.kafka.changelog import append_delta, mark_snapshot
from streams.kafka.connection import Connection
from streams.kafka.failures import is_passing
from streams.kafka.outbox import Outbox
from streams.kafka.topics import Topics, shard_counts
from streams.kafka.warm_start import WarmStart
from streams.kafka.writer import open_writer
from streams.settings import Settings
from streams.state_keys import DEPLOYMENT_KEY, REPLAY_PREFIX

# The longest that Apache Kafka allows by default. A large warm start is one transaction.
_SET_UP_TIMEOUT_S = 900


class Deployment(msgspec.Struct):
    id: str
    format: int
    shards: int
    counting: dict[str, str]
    inputs: list[str]
    created_us: int
    # A key that moved to another partition would leave its old record behind for ever.
    compacted_partitions: dict[str, int]
    replay: str = ""  # the fingerprint of the replay that it started from
    replayed_until_us: int = NEVER


async def join_deployment(
    connection: Connection, admin: Admin, board: Board, topics: Topics, settings: Settings, warm_start: Path | None
) -> Deployment:
    # Not `catch_up`: a transaction that this worker left open when it died ends only once it has been fenced.
    await board.loaded.wait()
    while not (deployment := board.get(DEPLOYMENT, Deployment)):
        try:
            await _found(connection, admin, board, topics, settings, warm_start)
        except Exception as error:
            if not is_passing(error):
                raise
            # Another worker has fenced this one to do the same. Its open transaction holds `catch_up` back.
            await asyncio.sleep(2)
        await board.catch_up()
    place = f"The state under the prefix {topics.prefix}"
    if deployment.format != FORMAT_VERSION:
        raise InputError(f"{place} has format {deployment.format}. Upgrade Clickwake, or use another --prefix.")
    settings.check_counting(deployment.counting, place, "another --prefix")
    if deployment.inputs != topics.inputs:
        raise InputError(f"{place} counts the topics {deployment.inputs}. Name those, or use another --prefix.")
    if warm_start and WarmStart(warm_start, settings).fingerprint != deployment.replay:
        raise InputError(f"{place} did not start from {warm_start}. Leave out --warm-start, or use another --prefix.")
    return deployment


def claim_store(store: Store, deployment: Deployment) -> None:
    claimed = store.get(DEPLOYMENT_KEY)
    if claimed and msgspec.json.decode(claimed, type=Deployment).id != deployment.id:
        raise InputError(
            f"{store.directory} belongs to another prefix or cluster, or to topics that have been recreated. "
            "Use an empty --state."
        )
    store.write({DEPLOYMENT_KEY: msgspec.json.encode(deployment)})


def refuse_replayed_store(store: Store) -> None:
    if store.holds(REPLAY_PREFIX):
        raise InputError(
            f"{store.directory} holds a replay. To go live from it, pass it as --warm-start, with another --state."
        )


async def _found(
    connection: Connection, admin: Admin, board: Board, topics: Topics, settings: Settings, warm_start: Path | None
) -> None:
    replayed = WarmStart(warm_start, settings) if warm_start else None
    # One transactional id for every founder: whoever fences last sees what the others committed.
    async with open_writer(connection, f"{topics.prefix}.set-up", _SET_UP_TIMEOUT_S) as writer:
        # Asked before the board is read, since another founder can overtake this one in between.
        has_run = any(admin.end_offsets([topics.inbox("sessions")]).values())
        await board.catch_up()
        if board.get(DEPLOYMENT, Deployment):
            return
        if has_run:
            raise InputError(f"{topics.board} was trimmed or recreated. Start again under a new --prefix and --state.")
        shards = admin.partition_counts([topics.inbox("sessions")])[topics.inbox("sessions")]
        compacted = admin.partition_counts(map(topics.output, ("recommendations", "trending")))
        created_us = time.time_ns() // 1000
        deployment = Deployment(
            uuid.uuid4().hex, FORMAT_VERSION, shards, settings.counting(), topics.inputs, created_us, compacted
        )
        outbox = Outbox({})
        if replayed:
            deployment.replay, deployment.replayed_until_us = replayed.fingerprint, replayed.last_event_us
            replayed.post_knowledge(board, topics, outbox)
        board.post(outbox, DEPLOYMENT, deployment)
        async with writer.transaction():
            await writer.send(outbox)
            for role, count in shard_counts(shards).items():
                for shard in range(count):
                    outbox, partition = Outbox({}), (topics.changelog(role), shard)
                    mark_snapshot(outbox, partition)
                    append_delta(outbox, partition, dict(replayed.shard(role, shard, count)) if replayed else {})
                    await writer.send(outbox)
