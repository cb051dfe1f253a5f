"""An order that names only its user joins that user's open session."""

import json
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from streams.settings import Settings
from tests.commands import records, succeed
from tests.driving import NOON, Engine, pieces, table_of_events
from tests.reference import MINUTE, Event

GAP = Settings().gap_us


def click(session, minute, user=None):
    return Event(session, NOON + minute * MINUTE, "a", "click", user)


def order(user, minute, item="b"):
    return Event(f"user:{user}", NOON + minute * MINUTE, item, "buy", user)


def buyers(events):
    return {session.session: session.bought for session in Engine().feed(events).finish().sessions() if session.bought}


def test_it_joins_the_session_where_the_user_was_seen_last():
    events = [click("phone", 0, "ann"), click("laptop", 1, "ann"), click("other", 2, "bob"), order("ann", 31)]
    assert buyers(events) == {"laptop": ["b"]}


def test_after_the_gap_it_is_a_session_of_its_own_that_no_session_id_can_collide_with():
    assert buyers([click("7", 0, "7"), order("7", 31), order("8", 31)]) == {"user:7": ["b"], "user:8": ["b"]}


def test_a_late_order_joins_a_session_that_has_gone_on_since():
    engine = Engine().feed([click("s", minute, "ann") for minute in (0, 25, 50, 60)]).restart()
    (session,) = engine.feed([order("ann", 45)]).finish().sessions()
    assert (session.session, session.bought) == ("s", ["b"])


def joined_one_by_one(events):
    last_seen = {}
    for event in events:
        session, time = last_seen.get(event.user, (None, 0))
        if event.type == "buy" and event.time - time <= GAP:
            event = event._replace(session=session)
        if not event.session.startswith("user:"):
            last_seen[event.user] = event.session, event.time
        yield event


@settings(max_examples=30)
@given(
    st.lists(st.tuples(st.sampled_from([1, 10, 29, 30, 31]), st.sampled_from("uv"), st.integers(0, 2)), min_size=1),
    st.lists(st.integers(0, 20), max_size=4),
)
def test_any_batches_give_what_the_rule_gives_event_by_event(steps, cuts):
    minute, events = 0, []
    for wait, user, device in steps:
        minute += wait
        events.append(click(f"{user}{device}", minute, user) if device else order(user, minute))
    engine = Engine()
    for batch in pieces(table_of_events(events), cuts):
        engine.feed(batch).restart()
    assert engine.finish().sessions() == Engine().feed(list(joined_one_by_one(events))).finish().sessions()


def test_an_export_of_orders_by_customer_labels_the_clicks_of_another_file():
    page = {"type": "page", "anonymousId": "a-1", "userId": "ann", "messageId": "m", "timestamp": NOON}
    Path("web.jsonl").write_text(json.dumps(page))
    Path("orders.csv").write_text(f"customer_id,created_at,sku\nann,{NOON + MINUTE},mug\nann,{NOON + MINUTE},tea\n")
    succeed("replay", "web.jsonl", "--buys", "orders.csv", "--out", "out")
    assert [(row["session"], row["bought"]) for row in records("out", "sessions")] == [("a-1", ["mug", "tea"])]
