"""A shop replays its history, and goes live from that state."""

import msgspec
import pytest

from streams.engine.knowledge import Outlook
from streams.kafka.board import OUTLOOK
from tests.commands import records
from tests.kafka import logs


@pytest.mark.parametrize("keep_open", [True, False])
def test_history_and_then_kafka_equal_one_replay(site, week, tmp_path, keep_open):
    events, _ = week
    cut = logs.time_of(events[8000])
    if not keep_open:
        # The end of a replay closes every session, so only a log with none across the cut can come out the same.
        before = {event["session"] for event in events if logs.time_of(event) <= cut}
        events = [event for event in events if logs.time_of(event) <= cut or event["session"] not in before]
    history = [event for event in events if logs.time_of(event) <= cut]
    state = tmp_path / "history-state"
    past = logs.replay(tmp_path, history, "--state", state, *["--keep-open"] * keep_open, name="history")
    whole = logs.replay(tmp_path, events)
    site.create_inputs(2, 1)
    site.spread(events[7000:])
    site.drain("--warm-start", state)

    scores = site.records("scores")
    logs.assert_same(
        logs.sessions(records(past, "sessions") + site.records("sessions")), logs.sessions(records(whole, "sessions"))
    )
    logs.assert_same(logs.scored(records(past, "scores") + scores), logs.scored(records(whole, "scores")))
    logs.assert_same_tables(site, whole)
    assert min(scores, key=logs.time_of)["model"] == records(past, "scores")[-1]["model"] >= 1
    # The model's features need the popular items from the first click on.
    posted = [message.value for message in site.messages(site.topics.board) if message.key == OUTLOOK.encode()]
    assert all(msgspec.msgpack.decode(value, type=Outlook).popular for value in posted)


def test_what_cannot_be_a_warm_start(site, tmp_path):
    states = [tmp_path / "one", tmp_path / "other"]
    for state in states:
        logs.replay(tmp_path, [logs.event(state.name, 0)], "--state", state, name=f"{state.name}-out")
    site.create_inputs()
    assert "--gap 30m, not 5m" in site.refusal("--warm-start", states[0], "--gap", "5m")
    assert "pass it as --warm-start" in site.refusal("--state", states[0])
    site.start_ready("--warm-start", states[0]).stop()
    assert "did not start from" in site.refusal("--warm-start", states[1])
