"""What a runner needs of a task, and what a task may know of its worker."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from state.packing import Delta
from streams.engine.catalogue import Catalogue
from streams.kafka.blocks import DrainRequest
from streams.kafka.board import Board
from streams.kafka.deployment import Deployment
from streams.kafka.outbox import Outbox
from streams.kafka.reader import Fetch
from streams.kafka.topics import Topics
from streams.settings import Settings

# A metric's name and, if it has one, the value of its label.
Readings = dict[tuple[str, str], float]


@dataclass
class Context:
    settings: Settings
    topics: Topics
    deployment: Deployment
    board: Board
    partition_counts: dict[str, int]
    catalogue: Catalogue = field(default_factory=Catalogue)
    drain: DrainRequest | None = None


class Task(ABC):
    # A turn's outputs wait in memory for its commit, so a backlog is taken in portions.
    records_at_once = 256
    bytes_at_once: int | None = 1_000_000

    @abstractmethod
    def process(self, fetch: Fetch, wall_us: int, outbox: Outbox) -> None:
        """Called for each fetch, and at least once a second with an empty one."""

    @abstractmethod
    def take_delta(self) -> Delta: ...

    def readings(self) -> Readings:
        return {}

    def is_paused(self) -> bool:
        return False
