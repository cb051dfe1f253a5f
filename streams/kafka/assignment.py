"""The partitions that the group has given a worker, each with its runner."""

import asyncio
import time

from streams.errors import InputError
from streams.kafka.admin import Partition
from streams.kafka.changelog import drop_local_copy
from streams.kafka.runner import Resources, Runner
from streams.kafka.topics import Topics, shard_counts, source_name

_STUCK_AFTER_S = 10


class Assignment:
    def __init__(self, topics: Topics) -> None:
        self._topics = topics
        self._assigned: set[Partition] | None = None
        self.roles = dict.fromkeys(topics.inputs, "router") | {topics.inbox(role): role for role in shard_counts(1)}
        self.runners: dict[Partition, Runner] = {}

    def waiting_for(self) -> list[str]:
        """Why the worker is not ready, if it is not. Other threads may ask."""
        assigned, runners, now = self._assigned, dict(self.runners), time.monotonic()
        if assigned is None:
            return ["the consumer group"]
        turns = {partition: runners[partition].turned_at if partition in runners else None for partition in assigned}
        return sorted(source_name(*partition) for partition, at in turns.items() if not at or now - at > _STUCK_AFTER_S)

    async def hold(self) -> None:
        self._assigned = None
        await asyncio.gather(*(runner.hold() for runner in self.runners.values()))

    def note(self, assigned: set[Partition]) -> None:
        self._assigned = assigned
        for partition in assigned & self.runners.keys():
            self.runners[partition].release()

    def check(self) -> None:
        """Raise what has ended a runner, if anything."""
        for runner in self.runners.values():
            if runner.running.done():
                runner.running.result()

    async def follow(self, resources: Resources) -> None:
        """A partition that a rebalance gives back keeps its runner and its memory: fencing makes that safe."""
        if (assigned := self._assigned) is None or assigned == self.runners.keys():
            return
        lost = [self.runners.pop(partition) for partition in self.runners.keys() - assigned]
        await asyncio.gather(*(runner.stop() for runner in lost))
        for role, count in shard_counts(resources.context.deployment.shards).items():
            if any(topic == self._topics.inbox(role) and shard >= count for topic, shard in assigned):
                raise resharded(self._topics)
            for shard in range(count):
                if (self._topics.inbox(role), shard) not in assigned:
                    drop_local_copy(resources.store, role, shard)
        # Stopping took time, in which another rebalance may have begun.
        for partition in sorted((self._assigned or set()) - self.runners.keys()):
            self.runners[partition] = Runner(resources, self.roles[partition[0]], partition)

    async def stop(self) -> None:
        self._assigned = None
        await asyncio.gather(*(runner.stop() for runner in self.runners.values()))


def resharded(topics: Topics) -> InputError:
    return InputError(f"The internal topics of {topics.prefix} were given more partitions. Use a new --prefix.")
