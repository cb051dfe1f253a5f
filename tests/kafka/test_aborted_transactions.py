"""A reader gets the committed records and no others, from logs built here byte by byte."""

import struct
from collections import defaultdict

import pytest
from aiokafka.consumer.fetcher import READ_COMMITTED, PartitionRecords
from aiokafka.errors import CorruptRecordException
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.record.memory_records import MemoryRecords
from aiokafka.record.util import calc_crc32c
from hypothesis import given
from hypothesis import strategies as st

from streams.kafka.aiokafka_tuning import tune_records

HEADER_BYTES, ATTRIBUTES_AT = 61, 21
MARKERS = {"abort": struct.pack(">hh", 0, 0), "commit": struct.pack(">hh", 0, 1)}
PRODUCERS = (1, 2, 3)
STEPS = st.lists(st.tuples(st.sampled_from(PRODUCERS), st.sampled_from(["send", "send", *MARKERS])), max_size=30)


def batch(offset, producer, step):
    """An `emptied` one is a marker as Apache Kafka's log cleaner can leave it."""
    builder = DefaultRecordBatchBuilder(2, 0, 1, producer, 0, -1, 1 << 20)
    builder.append(0, 1, MARKERS.get(step, b"key"), b"", [])
    built = bytearray(builder.build())
    if step == "emptied":
        built = built[: HEADER_BYTES - 4] + bytes(4)
    struct.pack_into(">qi", built, 0, offset, len(built) - 12)
    struct.pack_into(">h", built, ATTRIBUTES_AT, 0x10 if step == "send" else 0x30)
    struct.pack_into(">I", built, ATTRIBUTES_AT - 4, calc_crc32c(bytes(built[ATTRIBUTES_AT:])))
    return bytes(built)


def fetched(batches, listed, start, stable_end):
    records = PartitionRecords(("t", 0), MemoryRecords(batches), listed, start, None, None, True, READ_COMMITTED)
    tune_records(records, stable_end)
    return [record.offset for record in records], records.next_fetch_offset


def follow(steps, most_batches, lists_ended):
    """The offsets that are committed, and those that a reader gets if it fetches after every step."""
    log, sent, aborted, committed, read, position = [], defaultdict(list), [], [], [], 0
    for offset, (producer, step) in enumerate([*steps, *((producer, "commit") for producer in PRODUCERS)]):
        log.append(batch(offset, producer, step))
        if step == "send":
            sent[producer].append(offset)
        elif step == "commit":
            committed += sent.pop(producer, [])
        elif producer in sent:
            aborted.append((producer, sent.pop(producer)[0], offset))
        stable_end = min((offsets[0] for offsets in sent.values()), default=len(log))
        for _ in range(stable_end):
            if (end := min(position + most_batches, stable_end)) > position:
                listed = [(who, first) for who, first, last in aborted if lists_ended or last >= position]
                offsets, position = fetched(b"".join(log[position:end]), listed, position, stable_end)
                read += offsets
    return sorted(committed), read


@given(STEPS, st.integers(1, 8))
def test_with_apache_kafkas_lists_and_fetches_of_any_size(steps, most_batches):
    committed, read = follow(steps, most_batches, lists_ended=False)
    assert read == committed


@given(STEPS)
def test_with_lists_that_include_ended_transactions(steps):
    committed, read = follow(steps, 1000, lists_ended=True)
    assert read == committed


def test_an_emptied_marker_is_passed_over_and_an_abort_marker_still_counts():
    log = b"".join(batch(offset, 5, step) for offset, step in enumerate(["emptied", "send", "abort", "send"]))
    assert fetched(log, [(5, 1)], 0, 4) == ([3], 4)


def test_a_corrupt_batch_is_still_noticed():
    log = batch(7, 5, "send").replace(b"key", b"kex") + batch(8, 5, "commit")
    with pytest.raises(CorruptRecordException):
        fetched(log, [(5, 1)], 7, 9)
