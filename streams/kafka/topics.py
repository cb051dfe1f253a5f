"""The topics of a deployment, and the settings that each needs."""

from dataclasses import dataclass
from typing import NamedTuple

DEFAULT_PARTITIONS = 4

# The workers delete from these themselves, once the records are no longer needed. The broker must not.
_KEPT = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
_COMPACTED = {"cleanup.policy": "compact"}
_LOSSLESS = {"unclean.leader.election.enable": "false"}
# The broker frees and compacts only whole, closed segments, and its default ones hold a gigabyte or a week.
_SMALL_SEGMENTS = {"segment.bytes": str(64 << 20), "segment.ms": "3600000"}

# Routers commit here many times a second, and every start reads what is left. By default the broker would keep the
# transactions' markers for a day.
_SHORT_MEMORY = _SMALL_SEGMENTS | {"segment.ms": "600000", "delete.retention.ms": "600000"}


class TopicPlan(NamedTuple):
    partitions: int
    exact: bool = False  # whether no other number of partitions will do
    required: dict[str, str] = {}  # noqa: RUF012
    advised: dict[str, str] = {}  # noqa: RUF012
    written: bool = True


@dataclass(frozen=True)
class Topics:
    prefix: str = "clickwake"
    clicks: str = "clicks"
    buys: str = "buys"
    items: str = "items"

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys((self.clicks, self.buys)))

    @property
    def board(self) -> str:
        return f"{self.prefix}.internal.board"

    @property
    def next(self) -> str:
        """What it takes to rank next clicks, for servers to follow."""
        return f"{self.prefix}.internal.next"

    def output(self, name: str) -> str:
        return f"{self.prefix}.{name}"

    def inbox(self, role: str) -> str:
        """The topic whose partitions are the shards of `sessions`, `items` or `learning`."""
        return f"{self.prefix}.internal.{role}"

    def changelog(self, role: str) -> str:
        return f"{self.prefix}.internal.{role}-changelog"

    def input_plans(self, partitions: int) -> dict[str, TopicPlan]:
        return {topic: TopicPlan(partitions, written=False) for topic in self.inputs}

    def plans(self, shards: int) -> dict[str, TopicPlan]:
        plans = self.input_plans(DEFAULT_PARTITIONS) | {
            self.output("scores"): TopicPlan(shards),
            self.output("sessions"): TopicPlan(shards),
            self.output("rejected"): TopicPlan(1),
            self.output("recommendations"): TopicPlan(shards, False, _COMPACTED, _SMALL_SEGMENTS),
            self.output("trending"): TopicPlan(1, False, _COMPACTED, _SMALL_SEGMENTS),
            self.board: TopicPlan(1, True, _COMPACTED | _LOSSLESS, _SHORT_MEMORY),
            self.next: TopicPlan(1, True, _COMPACTED | _LOSSLESS, _SMALL_SEGMENTS),
        }
        for role, count in shard_counts(shards).items():
            plans[self.inbox(role)] = TopicPlan(count, True, _KEPT | _LOSSLESS, _SMALL_SEGMENTS)
            plans[self.changelog(role)] = plans[self.inbox(role)]
        return plans


def shard_counts(shards: int) -> dict[str, int]:
    return {"sessions": shards, "items": shards, "learning": 1}


def source_name(topic: str, partition: int) -> str:
    return f"{topic}-{partition}"
