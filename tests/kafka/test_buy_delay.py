"""Orders that reach the buys topic in hourly batches."""

import re

import pytest

from tests.kafka import logs
from tests.kafka.logs import event

VISITORS_AN_HOUR = 600


def hour(number):
    """Every fourth visitor buys: enough of them in the hour's second half for a model."""
    clicks, buys = [], []
    for visitor in range(VISITORS_AN_HOUR):
        session, minute = f"{number}-{visitor}", 60 * number + visitor * 60 / VISITORS_AN_HOUR
        clicks += [event(session, minute, f"i{visitor % 7}"), event(session, minute + 0.01, f"i{visitor % 11}")]
        buys += [event(session, minute + 0.02, item, type="buy") for item in "pq" if visitor % 4 == 0]
    return clicks, buys


def send_hour(site, worker, number):
    """Its buys come once the sessions' clock has followed the clicks to its end."""
    clicks, buys = hour(number)
    site.spread(clicks)
    site.wait_until(lambda: min(worker.watermarks(), default=0) > logs.time_of(clicks[-1]).timestamp() - 120)
    before = worker.metric("events_total")
    site.spread(buys)
    site.wait_until(lambda: worker.metric("events_total") == before + len(buys))
    return clicks + buys


@pytest.fixture
def shop(site):
    site.create_inputs()
    return site


def test_status_names_the_cure_and_no_model_learns_the_false_labels(shop):
    worker = shop.start()
    send_hour(shop, worker, 0)
    shop.wait_until(lambda: "--buy-delay" in worker.log)
    assert worker.metric("missed_buys_ratio") > 0.3
    worker.stop()
    shop.drain()
    status = shop.status()
    assert "No purchase model yet" in status
    delay = re.search(r"Set --buy-delay (\w+)\.", status)[1]
    assert delay == "75m"

    shop.spread(sorted((event for part in hour(3) for event in part), key=logs.time_of))
    shop.drain("--buy-delay", delay)
    status = shop.status()
    assert "--buy-delay" not in status
    assert "Model " in status


def test_with_the_delay_the_result_is_a_replays(shop, tmp_path):
    worker = shop.start("--buy-delay", "75m")
    events = send_hour(shop, worker, 0) + send_hour(shop, worker, 1)
    assert worker.metric("missed_buys_ratio") == 0
    worker.stop()
    shop.drain("--buy-delay", "75m")
    logs.assert_like_replay(shop, logs.replay(tmp_path, events))
