"""Creating, checking and trimming topics, through kafka-python."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Self, TypeVar

from kafka import TopicPartition, errors
from kafka.admin import ConfigResource, KafkaAdminClient, OffsetSpec

from streams.errors import InputError
from streams.kafka.connection import Connection
from streams.kafka.reachability import CONNECT_TIMEOUT_S, refuse_if_unreachable
from streams.kafka.topics import TopicPlan

_METADATA_TIMEOUT_S = 30
_CONFIGS_TIMEOUT_S = 3
_MIN_MESSAGE_LIMIT = 1_000_000

# What a healthy cluster answers while news of a topic spreads, or a group's coordinator starts.
_SETTLING = (
    errors.CoordinatorLoadInProgressError,
    errors.CoordinatorNotAvailableError,
    errors.LeaderNotAvailableError,
    errors.OffsetNotAvailableError,
    errors.UnknownTopicOrPartitionError,
)

Partition = tuple[str, int]
_Answer = TypeVar("_Answer")


class Admin:
    """Its calls block, and may come from any thread."""

    def __init__(self, connection: Connection) -> None:
        self._lock = threading.Lock()
        # On a thread, because the caller's may be running an event loop already.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, refuse_if_unreachable(connection)).result()
        self._client = KafkaAdminClient(**connection.client_options(), bootstrap_timeout_ms=CONNECT_TIMEOUT_S * 1000)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def partition_counts(self, topics: Iterable[str]) -> dict[str, int]:
        """Of those that exist. Unlike aiokafka's requests for metadata, this one never creates a topic."""
        with self._lock:
            described = self._client.describe_topics(list(topics))
        denial = errors.TopicAuthorizationFailedError
        if denied := sorted(topic["name"] for topic in described if topic["error_code"] == denial.errno):
            raise denial(", ".join(denied))
        return {topic["name"]: len(topic["partitions"]) for topic in described if topic["partitions"]}

    def end_offsets(self, topics: Iterable[str]) -> dict[Partition, int]:
        """Past every record, also those of open transactions."""
        return self._end_offsets(self.partition_counts(topics))

    def _end_offsets(self, counts: Mapping[str, int]) -> dict[Partition, int]:
        wanted = {TopicPartition(topic, n): OffsetSpec.LATEST for topic, count in counts.items() for n in range(count)}
        found = self._once_settled(lambda: self._client.list_partition_offsets(wanted))
        return {(partition.topic, partition.partition): end.offset for partition, end in found.items()}

    def group_offsets(self, group: str) -> dict[Partition, int]:
        found = self._once_settled(lambda: self._client.list_group_offsets(group))[group]
        return {(partition.topic, partition.partition): committed.offset for partition, committed in found.items()}

    def group_size(self, group: str) -> int:
        return len(self._once_settled(lambda: self._client.describe_groups([group]))[group]["members"])

    def delete_before(self, topic: str, partition: int, offset: int) -> None:
        with self._lock:
            self._client.delete_records({TopicPartition(topic, partition): offset})

    def ensure(self, plans: dict[str, TopicPlan]) -> dict[str, int]:
        """Create what is missing, refuse what is unsafe, and return each topic's number of partitions."""
        counts = self.partition_counts(plans)
        if missing := {topic: plan for topic, plan in plans.items() if topic not in counts}:
            self._create(missing)
            deadline = time.monotonic() + _METADATA_TIMEOUT_S
            while len(counts := self.partition_counts(plans)) < len(plans):
                if time.monotonic() > deadline:
                    raise InputError(f"The broker does not show the new topics {sorted(plans.keys() - counts)}.")
                time.sleep(0.1)
            # One broker shows the topics now. Their leaders may not have heard of them yet.
            self._end_offsets({topic: counts[topic] for topic in missing})
        # The new ones too: they take the broker's defaults, and someone else may have created them first.
        self._check({topic: plan for topic, plan in plans.items() if plan.written}, counts)
        return counts

    def _once_settled(self, call: Callable[[], _Answer]) -> _Answer:
        deadline = time.monotonic() + _METADATA_TIMEOUT_S
        while time.monotonic() < deadline:
            with suppress(*_SETTLING), self._lock:
                return call()
            time.sleep(0.1)
        with self._lock:
            return call()

    def _create(self, plans: dict[str, TopicPlan]) -> None:
        # With no replication factor given, the broker's default applies.
        wanted = {
            topic: {"num_partitions": plan.partitions, "configs": plan.required | plan.advised}
            for topic, plan in plans.items()
        }
        answers = self._client.create_topics(wanted, raise_errors=False)["topics"]
        if refused := [a for a in answers if a["error_code"] not in (0, errors.TopicAlreadyExistsError.errno)]:
            cause = refused[0]["error_message"] or errors.for_code(refused[0]["error_code"]).message
            needs = "; ".join(_described(answer["name"], plans[answer["name"]]) for answer in refused)
            raise InputError(f"The broker did not create the topics ({cause}). Create them beforehand: {needs}.")

    def _check(self, plans: dict[str, TopicPlan], counts: dict[str, int]) -> None:
        if not plans:
            return
        configs, faults = self._configs(plans), []
        for topic, plan in plans.items():
            values = {name: config["value"] for name, config in configs[topic].items()}
            faults += [
                f"{topic} has {name}={values[name]} and needs {needed}"
                for name, needed in plan.required.items()
                if values.get(name, needed) != needed
            ]
            if int(values.get("max.message.bytes", _MIN_MESSAGE_LIMIT)) < _MIN_MESSAGE_LIMIT:
                faults.append(f"{topic} needs max.message.bytes of at least {_MIN_MESSAGE_LIMIT}")
            if plan.exact and counts[topic] != plan.partitions:
                faults.append(f"{topic} has {counts[topic]} partitions and needs {plan.partitions}")
        if faults:
            raise InputError(
                f"These topics could lose data: {'; '.join(faults)}. Change them, or use another --prefix."
            )

    def _configs(self, topics: Iterable[str]) -> dict[str, Any]:
        """kafka-python drops the error codes, so a denial looks like a broker that has not heard of a new topic."""
        resources = [ConfigResource("topic", topic) for topic in topics]
        deadline = time.monotonic() + _CONFIGS_TIMEOUT_S
        while True:
            configs: dict[str, Any] = self._client.describe_configs(resources, config_filter="all")["topic"]
            if not (unread := [resource.name for resource in resources if not configs.get(resource.name)]):
                return configs
            if time.monotonic() > deadline:
                raise InputError(f"The settings of {', '.join(unread)} cannot be read. Allow DescribeConfigs there.")
            time.sleep(0.1)


def _described(topic: str, plan: TopicPlan) -> str:
    settings = "".join(f", {name}={value}" for name, value in plan.required.items())
    return f"{topic} (partitions={plan.partitions}{settings})"
