"""Reaching into aiokafka's readers and writers, whose version is pinned. It halves their cost a record."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import count, islice, repeat, takewhile
from operator import truth
from typing import Any

from aiokafka import AIOKafkaConsumer
from aiokafka.errors import KafkaError

from streams.kafka.aborted_transactions import forget_ended_aborts

_FIRST_PAUSE_S = 0.005
# More than fit in a batch, and few enough that slicing them off costs little.
_RECORDS_OFFERED = 16_384


def tune_fetcher(consumer: AIOKafkaConsumer, longest_pause_s: float = 0.08) -> None:
    """Hand out records as they were parsed, and do not spin on a broker that answers an empty fetch at once."""
    fetcher, pause_s = consumer._fetcher, _FIRST_PAUSE_S
    send_fetch = fetcher._proc_fetch_request

    async def fetch(*request: Any) -> bool:
        nonlocal pause_s
        started = time.monotonic()
        if not await send_fetch(*request):
            # A closing fetcher cancels its requests, and leaves its connections open if one of them raises.
            with suppress(asyncio.CancelledError):
                await asyncio.sleep(started + pause_s - time.monotonic())
            pause_s = min(2 * pause_s, longest_pause_s)
            return False
        pause_s = _FIRST_PAUSE_S
        for partition, result in fetcher._records.items():
            if (records := getattr(result, "_partition_records", None)) and not isinstance(result.getall, partial):
                tune_records(records, result._assignment.state_value(partition).lso)
                result.getall = partial(_take_records, result)
        return True

    fetcher._proc_fetch_request = fetch


def fill_batch(
    batch: Any, keys: Sequence[bytes | None], values: Sequence[bytes | None], start: int, now_ms: int
) -> int:
    """Append records from `start` until the batch is full, with no Python call for each. Returns how many."""
    offered = slice(start, start + _RECORDS_OFFERED)
    appended = map(batch._builder.append, count(), repeat(now_ms), keys[offered], values[offered], repeat([]))
    batch._relative_offset = len(list(takewhile(truth, appended)))
    batch.close()
    return int(batch._relative_offset)


def tune_records(records: Any, stable_end: int) -> None:
    records._consumer_record = _as_parsed
    records._contains_abort_marker = partial(_is_abort_marker, records._contains_abort_marker)
    forget_ended_aborts(records, stable_end)


def _is_abort_marker(judge: Callable[[Any], bool], control_batch: Any) -> bool:
    """Compaction can leave a control batch empty (KAFKA-7467). aiokafka would fail on it at every attempt."""
    try:
        return judge(control_batch)
    except KafkaError:
        return False


def _as_parsed(_partition: object, record: Any) -> Any:
    return record


def _take_records(result: Any, limit: int | None = None) -> list[Any]:
    """`FetchResult.getall`, without its loop in Python."""
    if not result.check_assignment(result._topic_partition) or not result.has_more():
        return []
    records = list(islice(result._partition_records._records_iterator, limit))
    result._update_position()
    if len(records) != limit:
        result._partition_records = None
    return records
