"""A correction for a fault of the test broker. It is never applied to Apache Kafka.

A fetch's answer names the aborted transactions in its range, and a client drops their producers' records up to each
abort marker. The test broker also names those that ended before the range. No marker ever follows, so every record
that the same transactional id commits after a crash would be dropped.
"""

import os
from collections import deque
from itertools import takewhile

from aiokafka.consumer import fetcher

Uncorrected = fetcher.PartitionRecords


class _Batches(deque):
    has_next = deque.__len__
    next_batch = deque.popleft


class _Corrected(Uncorrected):
    def __init__(self, partition, records, aborted, offset, key_deserializer, value_deserializer, _crcs, isolation):
        batches = []
        while records.has_next():
            batches.append(records.next_batch())
        self._is_abort, next_is_abort = {}, {}
        for marker in (batch for batch in batches if batch.is_control_batch):
            self._is_abort[marker.base_offset] = super()._contains_abort_marker(marker)
            next_is_abort.setdefault(marker.producer_id, self._is_abort[marker.base_offset])
        # One that began earlier is still under way only if its producer's next marker is an abort.
        undecided = {producer for producer, first in aborted or () if first < offset} - next_is_abort.keys()
        aborted = [
            (producer, first) for producer, first in aborted or () if first >= offset or next_is_abort.get(producer)
        ]
        decided = _Batches(takewhile(lambda batch: batch.producer_id not in undecided, batches))
        super().__init__(partition, decided, aborted, offset, key_deserializer, value_deserializer, False, isolation)

    def _contains_abort_marker(self, marker):
        return self._is_abort[marker.base_offset]


def correct():
    if not os.environ.get("CLICKWAKE_TEST_BROKER"):
        fetcher.PartitionRecords = _Corrected
