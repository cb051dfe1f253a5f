"""The Faust app: group membership, an agent for each role, and timers.

Faust's own tables and offsets are not exact after a crash, so it keeps neither. Each runner reads its partition from
the position in its own state, and hands every fetch to its role's agent.
"""

import asyncio
import time
from collections.abc import AsyncIterable, Awaitable, Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import faust
from faust.tables import TableManager
from faust.transport.drivers import aiokafka as driver
from mode.utils.queues import FlowControlEvent, ThrowableQueue

from streams.kafka.admin import Partition
from streams.kafka.connection import Connection
from streams.kafka.outbox import Outbox
from streams.kafka.reader import Fetch
from streams.kafka.tasks.task import Task

_SESSION_TIMEOUT_S = 30
_NEW_PARTITIONS_NOTICED_MS = 5000


class _Turn(NamedTuple):
    task: Task
    fetch: Fetch
    begun: asyncio.Future[Future[Outbox]]


class App:
    def __init__(
        self,
        connection: Connection,
        group: str,
        instance_id: str | None,
        directory: Path,
        roles: Mapping[str, str],
        partition_counts: Mapping[str, int],
    ) -> None:
        self._partition_counts = partition_counts
        self._faust = _FaustApp(
            group,
            broker=[f"kafka://{server}" for server in connection.servers],
            broker_credentials=_credentials(connection),
            broker_client_id="clickwake",
            broker_session_timeout=_SESSION_TIMEOUT_S,
            broker_heartbeat_interval=1,
            consumer_group_instance_id=instance_id,
            consumer_metadata_max_age_ms=_NEW_PARTITIONS_NOTICED_MS,
            datadir=directory,
            stream_wait_empty=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
            TableManager=_NoTables,
        )
        self._faust.topics.add(self._faust.topic(*roles, acks=False))
        self._channels = {role: _TurnChannel(self._faust) for role in roles.values()}
        for role, channel in self._channels.items():
            self._faust.agent(channel, name=role)(self._agent_function())

    def on_assignment(self, handle: Callable[[set[Partition]], None]) -> None:
        async def assigned(_app: Any, partitions: set[Any], **_: Any) -> None:
            handle({(partition.topic, partition.partition) for partition in partitions})

        self._faust.on_partitions_assigned.connect(assigned)

    def before_rebalance(self, prepare: Callable[[], Awaitable[None]]) -> None:
        async def revoked(_app: Any, _partitions: set[Any], **_: Any) -> None:
            await prepare()

        self._faust.on_partitions_revoked.connect(revoked)

    def every(self, seconds: float, action: Callable[[], Awaitable[None]]) -> None:
        async def timer(_app: Any) -> None:
            await action()

        self._faust.timer(seconds, name=action.__name__)(timer)

    async def process(self, role: str, task: Task, fetch: Fetch) -> Outbox:
        turn = _Turn(task, fetch, asyncio.get_running_loop().create_future())
        await self._channels[role].put(turn)
        return await asyncio.wrap_future(await turn.begun)

    async def start(self) -> None:
        await self._faust.start()

    async def stop(self) -> None:
        """Leaves the group, unless the membership is static."""
        await self._faust.stop()

    async def rejoin(self) -> None:
        """If this worker leads the group, the partitions are shared out anew."""
        await self._faust.consumer.rejoin()

    async def check(self) -> None:
        """Raise what has gone wrong with Faust or with the membership, if anything."""
        if self._faust.crashed:
            raise self._faust.crash_reason
        await self._faust.consumer.check_membership()

    def _agent_function(self) -> Callable[[AsyncIterable[_Turn]], Awaitable[None]]:
        """Each agent works on a thread of its own, so commits and the other agents go on meanwhile."""
        thread = ThreadPoolExecutor(1)

        async def take_turns(turns: AsyncIterable[_Turn]) -> None:
            async for turn in turns:
                # The runner waits for the work, so the thread goes from turn to turn without waiting for the loop.
                # An error is the runner's too. Faust would restart the agent and go on with a half-changed task.
                if not turn.begun.cancelled():
                    turn.begun.set_result(thread.submit(self._outbox_of, turn.task, turn.fetch))

        return take_turns

    def _outbox_of(self, task: Task, fetch: Fetch) -> Outbox:
        outbox = Outbox(self._partition_counts)
        task.process(fetch, time.time_ns() // 1000, outbox)
        return outbox


class _TurnChannel(faust.Channel):  # type: ignore[misc]
    """A rebalance empties an ordinary channel, and a lost fetch would be lost events."""

    @cached_property
    def queue(self) -> Any:
        return ThrowableQueue(flow_control=FlowControlEvent(initially_suspended=False))


class _NoTables(TableManager):  # type: ignore[misc]
    """With no recovery to end, Faust never starts fetching for itself."""

    async def on_start(self) -> None:
        await self._update_channels()

    async def on_rebalance(self, *_: Any) -> None:
        self.app.on_rebalance_end()


class _MembershipThread(driver.AIOKafkaConsumerThread):  # type: ignore[misc]
    async def on_partitions_assigned(self, assigned: set[Any], generation_id: int = 0) -> None:
        consumer = self._ensure_consumer()
        consumer.pause(*consumer.assignment())
        await super().on_partitions_assigned(assigned, generation_id)


class _MembershipConsumer(driver.Consumer):  # type: ignore[misc]
    def _new_consumer_thread(self) -> _MembershipThread:
        return _MembershipThread(self, loop=self.loop, beacon=self.beacon)

    def verify_event_path(self, now: float, tp: Any) -> None:
        """Faust would report that this consumer fetches nothing."""

    async def check_membership(self) -> None:
        """Polling tells aiokafka that the worker is alive, and raises the group's errors."""
        consumer = self._thread._ensure_consumer()
        if (coordination := consumer._coordinator._coordination_task).done():
            # aiokafka never starts it again, and would raise an ordinary Kafka error at every poll.
            raise RuntimeError("The worker has dropped out of its group for good") from coordination.exception()
        await self._thread.call_thread(consumer.getmany)

    async def rejoin(self) -> None:
        await self._thread.call_thread(self._thread._ensure_consumer()._coordinator.request_rejoin)


class _Transport(driver.Transport):  # type: ignore[misc]
    Consumer = _MembershipConsumer


class _FaustApp(faust.App):  # type: ignore[misc]
    class BootStrategy(faust.App.BootStrategy):  # type: ignore[misc]
        enable_kafka_producer = False

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker, self, loop=self.loop)


def _credentials(connection: Connection) -> Any:
    if connection.sasl_mechanism:
        return faust.SASLCredentials(
            username=connection.sasl_username,
            password=connection.sasl_password,
            mechanism=connection.sasl_mechanism,
            ssl_context=connection.tls_context,
        )
    return faust.SSLCredentials(connection.tls_context) if connection.tls else None
