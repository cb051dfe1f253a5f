"""What producers send, and how they partition it."""

import json
import zlib

import pytest
from aiokafka.partitioner import murmur2

from tests.kafka import clients, logs
from tests.kafka.harness import Site
from tests.kafka.logs import NOON, event

CODECS = ["gzip", "snappy", "lz4", "zstd"]
BAD = {b"{": "bad_json", b"\xff\xfe": "bad_json", b"[]": "bad_json", None: "bad_json"} | {
    b'{"session": "s", "time": NaN}': "bad_json",
    b'{"session": "s", "time": "NaN"}': "bad_time",
    b'{"time": 1396353600}': "no_session",
    b"\0\0\0\0\x07\x06abc\x02": "avro",
    b"\x01" * 950_000: "bad_json",
}
SECONDS = int(NOON.timestamp())
SPELLINGS = [SECONDS, SECONDS * 1000, SECONDS * 1_000_000, str(SECONDS * 1000), "2014-04-01T14:00:00+02:00"]


@pytest.fixture(scope="module")
def drained(broker, tmp_path_factory):
    """One run over all of it."""
    with Site(broker, tmp_path_factory.mktemp("input")) as site:
        site.create_inputs(5, 2)
        site.send([value for bad in BAD for value in (event("good", 0), bad)] + [event("good", 0)])
        site.send([{"session": "spelled", "time": time} for time in SPELLINGS])
        site.send([b"\0\0\0\0\x07" + json.dumps(event("registry", 0)).encode()])
        site.send([event("wishful", 0, type="wishlist")])
        for visitor in "vw":
            rudder = {"type": "page", "anonymousId": visitor, "context": {"sessionId": 7}, "timestamp": SECONDS}
            site.send([rudder], partition=3)
        order = {"session": "enveloped", "time": SECONDS, "items": ["mug", "tea"]}
        site.send([{"specversion": "1.0", "type": "order", "data": order}], partition=3)
        site.send([{"session": "unnamed", "time": SECONDS, "thing": "a"}] * 1000, topic=site.topics.buys)
        for codec in CODECS:
            site.send([event(codec, 0)] * 50, compression_type=codec)
        key = b"mixed"
        partitions = [(murmur2(key) & 0x7FFFFFFF) % 5, zlib.crc32(key) % 5]
        assert partitions[0] != partitions[1]
        places = [(partitions[0], key), (partitions[1], key), (None, None)]
        values = [json.dumps(event("mixed", 0, item)).encode() for item in "abc"]
        clients.send(broker.address, [(site.topics.clicks, *at, v) for at, v in zip(places, values, strict=True)])
        site.send([event("mixed", 1, "a")], topic=site.topics.buys, partition=1)
        with clients.transaction_to_abort(broker.address, site.topics.clicks, json.dumps(event("aborted", 0)).encode()):
            pass
        site.send([event("crawler", 0, f"{number:0500}") for number in range(10_000)], partition=4)
        site.drain()
        yield site


def session(site, name):
    (found,) = [record for record in site.records("sessions") if record["session"] == name]
    return found


def test_bad_messages_are_rejected_with_origin_and_reason_and_good_ones_go_on(drained):
    rejected = drained.records("rejected")
    origin = f"{drained.topics.clicks}-0"
    assert [(r["source"], r["position"], r["reason"]) for r in rejected] == [
        (origin, 2 * number + 1, reason) for number, reason in enumerate(BAD.values())
    ]
    assert [record["raw"] for record in rejected[:4]] == ["{", "\\xff\\xfe", "[]", None]
    assert session(drained, "good")["clicks"] == len(BAD) + 1


def test_every_spelling_of_a_time_is_the_same_instant(drained):
    times = [score["time"] for score in drained.records("scores") if score["session"] == "spelled"]
    assert times == ["2014-04-01T12:00:00Z"] * len(SPELLINGS)


def test_json_behind_a_schema_registry_prefix_is_read_and_avro_is_named(drained):
    assert session(drained, "registry")["clicks"] == 1
    assert any("Avro" in record["detail"] for record in drained.records("rejected"))


@pytest.mark.parametrize("codec", CODECS)
def test_compressed_batches(drained, codec):
    assert session(drained, codec)["clicks"] == 50


def test_one_session_from_three_partitioners_and_the_buys_topic(drained):
    found = session(drained, "mixed")
    assert (found["items"], found["bought"]) == (["a", "b", "c"], ["a"])


def test_two_visitors_with_the_same_session_number_are_two_sessions(drained):
    assert [session(drained, name)["clicks"] for name in "vw"] == [1, 1]


def test_an_order_in_an_envelope_is_a_buy_of_each_product(drained):
    assert session(drained, "enveloped")["bought"] == ["mug", "tea"]


def test_a_topic_whose_items_go_by_an_unknown_name_is_reported_once(drained):
    assert drained.workers[0].log.count(f"{drained.topics.buys}-0 gave an event with an item") == 1


def test_aborted_input_and_other_types_are_not_counted(drained):
    assert not {"aborted", "wishful"} & {record["session"] for record in drained.records("sessions")}


def test_a_crawler_is_scored_and_marked_and_adds_no_pairs(drained):
    found = session(drained, "crawler")
    assert (found["clicks"], found["oversized"]) == (10_000, True)
    assert sum(score["session"] == "crawler" for score in drained.records("scores")) == 10_000
    assert set(drained.latest("recommendations")) == {"viewed:a", "viewed:b", "viewed:c", "bought:mug", "bought:tea"}


def test_five_and_two_partitions_and_more_added_while_running(site, week):
    events, out = week
    first, second = logs.pieces(events, 2)
    site.create_inputs(5, 2)
    site.spread(first)
    # Apache Kafka does not tell a static member that comes back that it leads the group.
    site.start_ready().stop()
    worker = site.start_ready()
    site.admin.create_partitions({site.topics.clicks: 6, site.topics.buys: 3})
    site.wait_until(lambda: {f"{site.topics.clicks}-5", f"{site.topics.buys}-2"} <= worker.partitions())
    site.spread(second)
    site.wait_until(lambda: worker.metric("events_total") == len(events))
    worker.stop()
    site.drain()
    logs.assert_like_replay(site, out)


def test_produce_keeps_to_the_speed_that_it_is_given(site, tmp_path):
    log = logs.write_log(tmp_path / "log.csv", [event("s", minute) for minute in range(11)])
    assert site.produce(log, "--speed", 600, "--partitions", 1) == "Sent 11 events.\n"
    messages = site.messages(site.topics.clicks)
    assert [logs.time_of(json.loads(message.value)).minute for message in messages] == list(range(11))
    # Unpaced, they would share one batch and so one timestamp. A slow machine only delays them.
    assert len({message.timestamp for message in messages}) > 1


def test_produce_sends_a_catalogue_keyed_by_item_without_any_log(site, tmp_path):
    (tmp_path / "items.csv").write_text("sku,name,availability\n042,Mug,out of stock\n")
    assert site.produce("--items", tmp_path / "items.csv", "--items-topic", site.topics.items) == "Sent 1 item.\n"
    (message,) = site.messages(site.topics.items)
    assert (message.key, json.loads(message.value)["available"]) == (b"042", False)
