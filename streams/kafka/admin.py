"""Creating, checking and trimming topics, through kafka-python."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Self

from kafka import TopicPartition
from kafka.admin import ConfigResource, KafkaAdminClient, OffsetSpec
from kafka.errors import KafkaError, TopicAlreadyExistsError, for_code

from streams.errors import InputError
from streams.kafka.connection import Connection
from streams.kafka.topics import TopicPlan

_CONNECT_TIMEOUT_MS = 8000
_METADATA_TIMEOUT_S = 30
_MIN_MESSAGE_LIMIT = 1_000_000

Partition = tuple[str, int]


class Admin:
    """Its calls block, and may come from any thread."""

    def __init__(self, connection: Connection) -> None:
        self._lock = threading.Lock()
        with _last_complaint() as complaints:
            try:
                self._client = KafkaAdminClient(**connection.client_options(), bootstrap_timeout_ms=_CONNECT_TIMEOUT_MS)
            except (KafkaError, ValueError) as error:
                raise InputError(
                    f"Cannot connect to {connection.broker}: {complaints[-1] if complaints else error}. "
                    "Check the address, and the TLS and SASL settings."
                ) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def partition_counts(self, topics: Iterable[str]) -> dict[str, int]:
        """Of those that exist."""
        with self._lock:
            described = self._client.describe_topics(list(topics))
        return {topic["name"]: len(topic["partitions"]) for topic in described if topic["partitions"]}

    def end_offsets(self, topics: Iterable[str]) -> dict[Partition, int]:
        """Past every record, also those of open transactions."""
        counts = self.partition_counts(topics)
        wanted = {TopicPartition(topic, n): OffsetSpec.LATEST for topic, count in counts.items() for n in range(count)}
        with self._lock:
            found = self._client.list_partition_offsets(wanted)
        return {(partition.topic, partition.partition): end.offset for partition, end in found.items()}

    def group_offsets(self, group: str) -> dict[Partition, int]:
        with self._lock:
            found = self._client.list_group_offsets(group)[group]
        return {(partition.topic, partition.partition): committed.offset for partition, committed in found.items()}

    def group_size(self, group: str) -> int:
        with self._lock:
            return len(self._client.describe_groups([group])[group]["members"])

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
        self._check({topic: plan for topic, plan in plans.items() if plan.written and topic not in missing}, counts)
        return counts

    def _create(self, plans: dict[str, TopicPlan]) -> None:
        # With no replication factor given, the broker's default applies.
        wanted = {
            topic: {"num_partitions": plan.partitions, "configs": plan.required | plan.advised}
            for topic, plan in plans.items()
        }
        answers = self._client.create_topics(wanted, raise_errors=False)["topics"]
        if refused := [a for a in answers if a["error_code"] not in (0, TopicAlreadyExistsError.errno)]:
            cause = refused[0]["error_message"] or for_code(refused[0]["error_code"]).message
            needs = "; ".join(_described(answer["name"], plans[answer["name"]]) for answer in refused)
            raise InputError(f"The broker did not create the topics ({cause}). Create them beforehand: {needs}.")

    def _check(self, plans: dict[str, TopicPlan], counts: dict[str, int]) -> None:
        if not plans:
            return
        resources = [ConfigResource("topic", topic) for topic in plans]
        configs = self._client.describe_configs(resources, config_filter="all")["topic"]
        faults = []
        for topic, plan in plans.items():
            values = {name: config["value"] for name, config in configs.get(topic, {}).items()}
            if not values:
                raise InputError(f"The settings of {topic} cannot be read. Allow DescribeConfigs on it.")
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


def _described(topic: str, plan: TopicPlan) -> str:
    settings = "".join(f", {name}={value}" for name, value in plan.required.items())
    return f"{topic} (partitions={plan.partitions}{settings})"


@contextmanager
def _last_complaint() -> Iterator[list[str]]:
    """kafka-python logs why a connection failed, and then raises only that it timed out."""
    complaints: list[str] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            complaints.append(record.getMessage())

    logger, collector = logging.getLogger("kafka"), Collector(logging.WARNING)
    logger.addHandler(collector)
    try:
        yield complaints
    finally:
        logger.removeHandler(collector)
