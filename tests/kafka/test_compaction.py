"""What Apache Kafka's log cleaner leaves behind, and what a grown output topic needs."""

import struct

from aiokafka.consumer.fetcher import READ_COMMITTED
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.record.memory_records import MemoryRecords

from streams.kafka.aiokafka_tuning import tune_records
from tests.kafka import logs
from tests.kafka.aborted_lists import Uncorrected

HEADER_BYTES = 61


def batch(offset, key, *, is_control=False):
    builder = DefaultRecordBatchBuilder(2, 0, 1, 5, 0, -1, 1 << 20)
    builder.append(0, 1, key, b"", [])
    built = bytearray(builder.build())
    struct.pack_into(">q", built, 0, offset)
    struct.pack_into(">h", built, 21, 0x30 if is_control else 0x10)
    return built


def test_an_emptied_marker_is_passed_over_and_an_abort_marker_still_counts():
    emptied = batch(0, b"", is_control=True)[:HEADER_BYTES]
    struct.pack_into(">i", emptied, 8, HEADER_BYTES - 12)
    struct.pack_into(">i", emptied, HEADER_BYTES - 4, 0)
    log = emptied + batch(1, b"aborted") + batch(2, struct.pack(">hh", 0, 0), is_control=True) + batch(3, b"kept")
    records = Uncorrected(("t", 0), MemoryRecords(bytes(log)), [(5, 1)], 0, None, None, False, READ_COMMITTED)
    tune_records(records)
    assert [record.key for record in records] == [b"kept"]


def test_growing_the_output_topics_stops_no_worker_and_moves_no_list(site):
    site.create_inputs()
    worker = site.start_ready()
    grown = list(map(site.topics.output, ("scores", "recommendations")))
    site.admin.create_partitions(dict.fromkeys([*grown, site.topics.clicks], 4))
    site.wait_until(lambda: len(worker.partitions()) > 7)
    site.send([logs.event(f"s{number // 2}", 0, f"i{number}") for number in range(40)])
    site.wait_for("scores", 40)
    worker.stop()
    site.drain()
    assert {message.partition for message in site.messages(grown[1])} == {0, 1}
