"""Orders that reach the buys topic in hourly batches."""

import re

from tests.kafka import logs
from tests.kafka.harness import HURRIED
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


def send_hour(site, worker, number, *, closing=0):
    """Its buys come once the sessions' clock has followed the clicks to its end, and has closed so many."""
    clicks, buys = hour(number)
    site.spread(clicks)
    site.wait_until(lambda: min(worker.watermarks(), default=0) > logs.time_of(clicks[-1]).timestamp() - 120)
    site.wait_until(lambda: len(site.records("sessions")) >= closing)
    before = worker.metric("events_total")
    site.spread(buys)
    site.wait_until(lambda: worker.metric("events_total") == before + len(buys))
    return clicks + buys


def test_status_names_the_cure_and_no_model_learns_the_false_labels(site):
    site.create_inputs()
    worker = site.start(program=HURRIED)
    send_hour(site, worker, 0, closing=280)
    site.wait_until(lambda: "--buy-delay" in worker.log and worker.metric("missed_buys_ratio") > 0.4)
    worker.stop()
    site.drain()
    status = site.status()
    assert "No purchase model yet" in status
    delay = re.search(r"Set --buy-delay (\w+)\.", status)[1]
    assert delay == "75m"

    site.spread(sorted((event for part in hour(3) for event in part), key=logs.time_of))
    site.drain("--buy-delay", delay)
    status = site.status()
    assert "--buy-delay" not in status
    assert "Model " in status


def test_with_the_delay_the_result_is_a_replays(site, tmp_path):
    site.create_inputs()
    worker = site.start("--buy-delay", "75m", program=HURRIED)
    events = send_hour(site, worker, 0) + send_hour(site, worker, 1)
    assert worker.metric("missed_buys_ratio") == 0
    worker.stop()
    site.drain("--buy-delay", "75m")
    logs.assert_like_replay(site, logs.replay(tmp_path, events))
