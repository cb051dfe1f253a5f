"""A log through `produce` and `run --drain` gives what its replay gives."""

import json
from collections import Counter

import pytest

from tests.commands import records, succeed
from tests.kafka import logs
from tests.kafka.harness import CLICKWAKE

BROKERS_LIMIT_BYTES = 1_000_000


@pytest.mark.slow
def test_yoochoose(site, data, tmp_path):
    files = [data / "yoochoose" / "yoochoose-clicks.dat", "--buys", data / "yoochoose" / "yoochoose-buys.dat"]
    assert site.produce(*files, "--partitions", 2) == "Sent 407,230 events.\n"
    worker = site.start("--drain", program=CLICKWAKE)
    succeed("replay", *files, "--out", tmp_path / "out")
    assert worker.exit_code() == 0, worker.log

    logs.assert_like_replay(site, tmp_path / "out")
    assert sum(score["type"] == "click" for score in site.records("scores")) == 394_844
    kept = [site.topics.board, *map(site.topics.changelog, ("sessions", "items", "learning"))]
    assert max(len(message.value or b"") for topic in kept for message in site.messages(topic)) < BROKERS_LIMIT_BYTES


def test_a_window_takes_lists_and_days_away(site, week, tmp_path):
    events, _ = week
    site.create_inputs(2, 1)
    worker = site.start("--window", "2d")
    early, late = logs.pieces(events, 2)
    site.spread(early)
    site.wait_until(lambda: site.latest("recommendations") and site.latest("trending"))
    worker.stop()
    site.spread(late)
    site.drain("--window", "2d")

    logs.assert_like_replay(site, logs.replay(tmp_path, events, "--window", "2d"))
    assert len(site.latest("trending")) == 2
    for output in ("recommendations", "trending"):
        assert any(message.value is None for message in site.messages(site.topics.output(output)))


def test_a_worker_that_is_idle_as_the_log_begins(site, week, tmp_path):
    events, out = week
    site.create_inputs(3, 2)
    worker = site.start_ready()
    site.wait_until_idle()
    site.produce(logs.write_log(tmp_path / "log.csv", events))
    site.wait_until(lambda: worker.metric("events_total") == len(events))
    worker.stop()
    site.drain()
    logs.assert_like_replay(site, out)


def test_a_second_drain_goes_on_from_the_first_and_uses_its_model(site, week, tmp_path):
    first, second = logs.pieces(week[0], 2)
    site.create_inputs(2, 2)
    site.spread(first)
    site.drain()
    out = logs.replay(tmp_path, first, "--state", tmp_path / "replayed")
    # A backlog is scored in time order, whichever partitions its events are on.
    assert _progress(site.records("scores")) == _progress(records(out, "scores"))

    site.spread(second)
    worker = site.drain()
    out = logs.replay(tmp_path, second, "--state", tmp_path / "replayed")
    logs.assert_like_replay(site, out)
    later = [score for score in site.records("scores") if logs.time_of(score) > logs.time_of(first[-1])]
    assert min(score["model"] for score in later) >= 1
    assert len({score["score"] for score in later}) > 100

    published = max(site.latest("recommendations").values(), key=lambda record: len(record["items"]))
    looked_up = json.loads(succeed("recommend", published["item"], "--state", worker.state, "--json"))
    assert published["items"]
    assert looked_up | {"time": None} == published | {"time": None}


def _progress(scores):
    return Counter((score["session"], logs.time_of(score), score["clicks"]) for score in scores)
