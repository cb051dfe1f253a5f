"""When sessions close, and which events are late or stray."""

import signal
import time
from datetime import UTC, datetime, timedelta

from tests.kafka import logs
from tests.kafka.harness import HURRIED
from tests.kafka.logs import event, passers_by

SHORT_GAP = ["--gap", "1s", "--grace", "0"]
MILLISECOND = 1 / 60_000


def visits(site, session):
    found = sorted((r for r in site.records("sessions") if r["session"] == session), key=lambda r: r["start"])
    return [record["items"] + record["bought"] for record in found]


def rejections(site):
    return sorted((message.get("reason"), message["raw"].split('"')[3]) for message in site.records("rejected"))


def test_wall_time_closes_a_session_once_when_nothing_follows_even_after_a_restart(site):
    site.create_inputs()
    site.send([event("before", 0, "a"), event("before", 0.01, "b")])
    worker = site.start("--gap", "1s", "--grace", "1h")
    site.wait_for("scores", 2)
    worker.kill(wipe=True)
    assert site.records("sessions") == []

    worker = site.start(*SHORT_GAP)
    site.send([event("after", 0.01, "c"), event("after", 0.02, "d")])
    site.wait_for("sessions", 2)
    worker.stop()
    site.drain(*SHORT_GAP)
    assert (visits(site, "before"), visits(site, "after")) == ([["a", "b"]], [["c", "d"]])


def test_traffic_on_one_of_three_partitions_closes_its_sessions_and_later_buys_change_nothing(site):
    site.create_inputs(3, 1)
    bought = [event("early", 1, item, type="buy") for item in "pq"]
    site.send([event("early", 0, "a"), *bought, *passers_by(120)], partition=1)
    worker = site.start(program=HURRIED)
    (closed,) = site.wait_for("sessions", 1)
    assert (closed["session"], closed["bought"]) == ("early", ["p", "q"])

    site.send([event("early", 2, "late", type="buy"), event("early", 119, "own", type="buy")], partition=1)
    worker.stop()
    site.drain()
    assert visits(site, "early") == [["a", "p", "q"], ["own"]]
    assert rejections(site) == [("late", "early")]
    assert {key: record["n"] for key, record in site.latest("recommendations").items()} == {
        "bought:p": 1,
        "bought:q": 1,
    }


def test_a_pause_longer_than_the_gap_splits_no_session(site):
    site.create_inputs()
    worker = site.start_ready("--gap", "4s", "--grace", "0", program=HURRIED)
    site.wait_until_idle()
    site.send([event("s", 0, "a")])
    site.wait_for("scores", 1)
    worker.process.send_signal(signal.SIGSTOP)
    site.send([event("s", 0.01, "b")])
    time.sleep(4.5)  # the pause is the subject
    worker.process.send_signal(signal.SIGCONT)
    site.wait_for("sessions", 1)
    assert visits(site, "s") == [["a", "b"]]


def test_what_producers_held_back_for_two_hours_is_not_late(site, tmp_path):
    now = datetime.now(UTC).replace(microsecond=0)
    events = [
        {"session": f"s{minute // 10}-{minute % 2}", "time": (now - timedelta(minutes=minute)).isoformat(), "item": "x"}
        for minute in range(150, 0, -1)
    ]
    site.create_inputs(2, 1)
    site.spread(events[:30])
    worker = site.start()
    site.wait_for("scores", 30)
    site.wait_until_idle()
    site.spread(events[30:])
    site.wait_for("scores", 150)
    worker.stop()
    site.drain()
    logs.assert_like_replay(site, logs.replay(tmp_path, events))


def test_strays_and_a_fast_clock_change_nothing_else_even_across_a_restart(site):
    site.create_inputs()
    site.send([event(f"s{number}", number / 100, "a") for number in range(100)])
    site.send([{"session": "2099", "time": "2099-01-01T00:00:00Z"}])
    site.send([event("fast", 61 + number / 100) for number in range(200)])
    site.send([{"session": "2020", "time": "2020-01-01T00:00:00Z"}])
    worker = site.start()
    site.wait_for("scores", 300)
    worker.kill(wipe=True)

    site.send([event(f"s{number}", 2, "b") for number in range(100)])
    site.drain()
    assert rejections(site) == [("stray", "2020"), ("stray", "2099")]
    closed = {record["session"]: record["items"] for record in site.records("sessions")}
    assert closed == {f"s{number}": ["a", "b"] for number in range(100)} | {"fast": ["x"]}
    assert len(site.records("sessions")) == 101


def test_the_edges_of_the_gap(site):
    site.create_inputs(2, 1)
    site.send([event(session, 0, "a") for session in ("exact", "over", "bridged")])
    site.send([event("exact", 30, "b"), event("over", 30 + MILLISECOND, "b")], partition=1)
    site.send([event("bridged", 30.5, "c"), event("bridged", 30, "b")])
    site.drain()
    assert visits(site, "exact") == [["a", "b"]]
    assert visits(site, "over") == [["a"], ["b"]]
    assert visits(site, "bridged") == [["a", "b", "c"]]


def test_a_2014_log_is_stamped_so_that_a_week_of_retention_keeps_it(site, tmp_path):
    week_ms = 7 * 86_400_000
    site.create_topic(site.topics.clicks, 1, {"retention.ms": str(week_ms)})
    site.create_topic(site.topics.buys)
    site.produce(logs.write_log(tmp_path / "log.csv", [event("s", 0, "a"), event("s", 1, "b")]))
    site.drain()
    for topic in (site.topics.clicks, *map(site.topics.output, ("scores", "sessions", "recommendations", "trending"))):
        assert min(message.timestamp for message in site.messages(topic)) > time.time() * 1000 - week_ms
    assert site.records("sessions")[0]["start"] == "2014-04-01T12:00:00Z"
