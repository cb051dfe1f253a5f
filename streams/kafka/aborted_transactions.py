"""Checking a fetch's list of aborted transactions against its markers. It reaches into aiokafka, which is pinned.

A client drops a listed producer's records up to its next abort marker. Apache Kafka lists the transactions that overlap
the fetch, but noida-db also lists those that ended before it. No marker follows for them, so all that the same
transactional id commits after a crash would be lost.
"""

from collections import deque
from itertools import takewhile
from typing import Any


class _Batches(deque[Any]):
    has_next = deque.__len__
    next_batch = deque.popleft


def forget_ended_aborts(records: Any, stable_end: int) -> None:
    """`records` is a `PartitionRecords` that has not been read yet."""
    start, listed = records.next_fetch_offset, records._aborted_transactions
    if not (begun_earlier := {producer for producer, first in listed if first < start}):
        return
    batches = _Batches()
    while records._records.has_next():
        batches.append(records._records.next_batch())
    records._records = batches
    # A batch can be checked only before it is read. If one is corrupt, aiokafka says so.
    if not all(batch.validate_crc() for batch in batches):
        return
    markers = [batch for batch in batches if batch.is_control_batch]
    is_abort = {marker.base_offset: records._contains_abort_marker(marker) for marker in markers}
    records._check_crcs, records._contains_abort_marker = False, lambda marker: is_abort[marker.base_offset]
    aborts_next = {marker.producer_id: is_abort[marker.base_offset] for marker in reversed(markers)}
    records._aborted_transactions = [
        (producer, first) for producer, first in listed if first >= start or aborts_next.get(producer, True)
    ]
    # A marker behind an open transaction is worth the wait. One beyond a full fetch would never come into view.
    if batches[-1].next_offset >= stable_end:
        undecided = begun_earlier - aborts_next.keys()
        records._records = _Batches(takewhile(lambda batch: batch.producer_id not in undecided, batches))
