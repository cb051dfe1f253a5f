"""What a session shard may conclude from its routers' statuses: what to score, and what to close."""

from collections.abc import Iterator

import msgspec

from streams.engine.clock import FOREVER, NEVER
from streams.kafka.blocks import NO_DRAIN, DrainId, DrainRequest, SourceStatus
from streams.kafka.topics import source_name

# The first heartbeat after a proposal may have been on its way already. The second one looked afterwards.
_HEARTBEATS_TO_CONFIRM = 2


class Watermark(msgspec.Struct):
    """An idle source is passed over only once it has confirmed that it is still idle.

    Otherwise a router that has died, or is about to find a backlog, would let sessions close without its events.
    """

    clock_us: int = NEVER
    silent_until_us: int = NEVER  # a wall time up to which every source was idle
    drained: DrainId = NO_DRAIN
    statuses: dict[str, SourceStatus] = {}
    partitions: dict[str, int] = {}
    drain: DrainRequest | None = None
    proposed_clock_us: int = NEVER
    proposed_silence_us: int = NEVER
    unconfirmed: dict[str, int] = {}  # the heartbeats still to come from each idle source

    @property
    def wall_us(self) -> int:
        return max((status.wall_us for status in self.statuses.values()), default=0)

    def hear(self, status: SourceStatus) -> None:
        self.statuses[status.source] = status
        for topic, count in status.partitions.items():
            self.partitions[topic] = max(count, self.partitions.get(topic, 0))
        if not status.idle:
            self.proposed_silence_us = NEVER
        left = self.unconfirmed.pop(status.source, 0) - 1
        if left > 0 and status.idle and not self._is_finished(status):
            self.unconfirmed[status.source] = left

    def request_drain(self, request: DrainRequest) -> None:
        if request.id > (self.drain.id if self.drain else self.drained):
            self.drain = request
            # These positions could be in a topic that has been recreated since.
            self.statuses = {name: msgspec.structs.replace(old, position=-1) for name, old in self.statuses.items()}

    def release_until_us(self) -> int:
        """Events after this could still be overtaken by a source's backlog."""
        if not self._has_heard_all():
            return NEVER
        clocks = (status.clock_us for status in self.statuses.values() if self._has_backlog(status))
        return min(clocks, default=FOREVER)

    def advance(self) -> None:
        """Sessions may close by the new clock only once the events released so far have been applied."""
        if not self._has_heard_all():
            return
        running = [status for status in self.statuses.values() if not self._is_finished(status)]
        active = [status.clock_us for status in running if not status.idle or self._has_backlog(status)]
        limit_us = min(active) if active else max(status.clock_us for status in self.statuses.values())
        if len(active) == len(running):
            self.clock_us = max(self.clock_us, limit_us)
        elif not self.unconfirmed:
            self.clock_us = max(self.clock_us, min(self.proposed_clock_us, limit_us))
            self.silent_until_us = max(self.silent_until_us, self.proposed_silence_us)
            self.proposed_clock_us = limit_us
            self.proposed_silence_us = NEVER if active else min(status.wall_us for status in running)
            self.unconfirmed = {status.source: _HEARTBEATS_TO_CONFIRM for status in running if status.idle}

    def take_finished_drain(self) -> bool:
        if not (self.drain and self._has_heard_all() and all(map(self._is_finished, self.statuses.values()))):
            return False
        self.drained, self.drain = self.drain.id, None
        return True

    def _has_heard_all(self) -> bool:
        return bool(self.partitions) and all(source in self.statuses for source in self._sources())

    def _sources(self) -> Iterator[str]:
        yield from (source_name(topic, number) for topic, count in self.partitions.items() for number in range(count))
        yield from self.drain.end_offsets if self.drain else ()

    def _is_finished(self, status: SourceStatus) -> bool:
        return self.drain is not None and status.position >= self.drain.end_offsets.get(status.source, 0)

    def _has_backlog(self, status: SourceStatus) -> bool:
        """A drain knows of a backlog even before the router has said so."""
        return not self._is_finished(status) if self.drain else status.backlog
