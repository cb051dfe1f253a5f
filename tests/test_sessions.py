"""Where sessions begin and end, and what they may cost."""

from dataclasses import replace
from datetime import date

import pyarrow as pa
import pytest

from models.purchase_features import WIDTH
from state.store import Store
from streams.engine.learning_stage import SAMPLE_SIZE
from streams.engine.pipeline import Pipeline
from tests.driving import DEFAULTS, NOON, WALL, Engine, pieces, table_of_events
from tests.reference import DAY, HOUR, MINUTE, Event

GAP = 30 * MINUTE


def counted(events, settings=DEFAULTS):
    return Engine(settings).feed(events).finish().counted()


def passers_by(time):
    """The fewest events that move the clock."""
    return [Event(f"first-{time}", time), Event(f"second-{time}", time)]


def test_a_silence_of_exactly_the_gap_keeps_one_session():
    result = counted([Event("s", NOON, "a"), Event("s", NOON + GAP, "b")])
    assert [session.items for session in result.sessions] == [["a", "b"]]
    assert result.pairs == {("viewed", "a", "b"): 1}


def test_a_millisecond_more_than_the_gap_makes_two_sessions():
    result = counted([Event("s", NOON, "a"), Event("s", NOON + GAP + 1000, "b")])
    assert [session.items for session in result.sessions] == [["a"], ["b"]]
    assert result.pairs == {}


@pytest.mark.parametrize("bridge", ["click", "cart", "buy"])
def test_an_event_out_of_order_bridges_two_halves(bridge):
    result = counted([Event("s", NOON, "a"), Event("s", NOON + 2 * GAP, "a"), Event("s", NOON + GAP, None, bridge)])
    assert [(session.start, session.end) for session in result.sessions] == [(NOON, NOON + 2 * GAP)]
    assert result.popularity == {(date(2014, 4, 1), "a"): 1}


@pytest.mark.parametrize(("minutes", "labels", "reasons"), [(5, [False], ["late"]), (20, [False, True], [])])
def test_a_buy_for_a_closed_session_is_late_or_a_session_of_its_own(minutes, labels, reasons):
    engine = Engine().feed([Event("s", NOON, "a"), Event("s", NOON, "b"), *passers_by(NOON + 40 * MINUTE)])
    result = engine.feed([Event("s", NOON + minutes * MINUTE, "a", "buy")]).finish().counted()
    assert [session.purchased for session in result.sessions if session.session == "s"] == labels
    assert [reason for _, reason in result.rejected] == reasons
    assert result.pairs == {("viewed", "a", "b"): 1}


def test_a_buy_delay_lets_a_lagging_buy_label_its_session():
    engine = Engine(replace(DEFAULTS, buy_delay_us=HOUR)).feed([Event("s", NOON, "a"), *passers_by(NOON + HOUR)])
    result = engine.feed([Event("s", NOON + 1, "a", "buy"), Event("s", NOON + 2, "b")]).finish().counted()
    assert [session.bought for session in result.sessions if session.session == "s"] == [["a"]]
    assert result.rejected == [(Event("s", NOON + 2, "b"), "late")]


def test_a_session_that_was_open_at_a_restart_closes_without_another_event_of_its_own():
    engine = Engine().feed([Event("s", NOON, "a")]).restart().feed(passers_by(NOON + HOUR))
    assert [session.session for session in engine.sessions()] == ["s"]


@pytest.mark.parametrize(("length", "oversized"), [(DAY, False), (DAY + 1, True)])
def test_a_session_is_oversized_only_past_24_hours(length, oversized):
    times = [*range(NOON, NOON + length, GAP), NOON + length]
    result = counted([Event("s", time, "ab"[place % 2]) for place, time in enumerate(times)])
    assert [session.oversized for session in result.sessions] == [oversized]
    assert (len(result.pairs), len(result.popularity)) == ((0, 0) if oversized else (1, 4))


def test_popularity_counts_at_the_click_and_is_taken_back_past_the_limit():
    engine = Engine().feed([Event("s", NOON + item, str(item)) for item in range(30)])
    assert len(engine.counted().popularity) == 30
    assert engine.restart().feed([Event("s", NOON + 30, "30")]).counted().popularity == {}


@pytest.mark.parametrize("step", [1000, 29 * MINUTE], ids=["10,000 items at once", "a click every 29 min for months"])
def test_a_crawler_is_scored_and_marked_in_bounded_memory(step):
    crawl = [Event("crawler", NOON + click * step, f"item-{click}") for click in range(10_000)]
    events = sorted(crawl + [Event(f"other-{e.time}", e.time) for e in crawl[::100]], key=lambda event: event.time)
    engine = Engine()
    for batch in pieces(table_of_events(events), range(0, len(events), 500)):
        engine.feed(batch)
        assert max(len(value) for key, value in engine.save().items() if key.startswith("sessions/")) < 4000
    assert len(engine.pipeline.sessions.table.arrays.entries.records) < 1000
    result = engine.finish().counted()
    crawler = result.sessions[0]
    assert (crawler.clicks, crawler.oversized, crawler.items) == (10_000, True, [event.item for event in crawl[:30]])
    assert (result.pairs, result.popularity, result.rejected) == ({}, {}, [])
    assert len(engine.scores()) == len(events)


def test_100_000_closed_sessions_leave_nothing_of_their_own_in_memory_or_the_store(tmp_path):
    events = table_of_events([Event(f"visit-{n}", NOON + n * 100_000, "a", user=f"who-{n}") for n in range(100_000)])
    pipeline, closed = Pipeline(DEFAULTS, {}), []
    with Store(tmp_path / "state") as store:
        for batch in [*pieces(events, range(0, len(events), 10_000)), table_of_events(passers_by(NOON + DAY))]:
            closed += pipeline.feed(batch, WALL).sessions
            store.write(pipeline.take_delta())
        pipeline.finish()
        store.write(pipeline.take_delta())
        saved = store.read("")
    table = pipeline.sessions.table
    assert len(pa.concat_tables(closed)) == 100_000
    assert (len(table), len(table.ids), len(table.users), len(table.ids.arrays.data)) == (0, 0, 0, 0)
    assert len(table.slots) < 40_000
    assert [key for key in saved if key.startswith("sessions/")] == ["sessions/events"]
    assert [key for key, value in saved.items() if b"visit-" in value or b"who-" in value] == []
    # What stays is a bounded sample to train on, which names nobody.
    assert sum(map(len, saved.values())) < (4 * WIDTH + 64) * SAMPLE_SIZE


def test_open_sessions_keep_their_items_when_unused_item_ids_are_swept_away():
    others = [Event(f"s{n // 20}", NOON + n * 50_000, f"item-{n}") for n in range(130_000)]
    stayer = [Event("stayer", event.time, f"kept-{place}") for place, event in enumerate(others[::10_000])]
    events = table_of_events(sorted(others + stayer, key=lambda event: event.time))
    # Scoring would keep the ids of closed sessions' items too, for their statistics.
    engine = Engine(replace(DEFAULTS, max_viewed=15, counts_only=True))
    for batch in pieces(events, range(0, len(events), 8000)):
        engine.feed(batch)
    assert len(engine.pipeline.sessions.table.items) < 100_000
    assert engine.finish().sessions()[-1].items == [event.item for event in stayer]


def test_a_closed_session_hands_on_its_latest_clicks_in_order_across_a_restart():
    items = [f"i{place % 7}" for place in range(40)]
    events = [Event("s", NOON + place, item) for place, item in enumerate(items)]
    events += [Event("s", NOON + 50), Event("s", NOON + 51, "x", "cart"), Event("s", NOON + 52, "y", "buy")]
    events += [Event("crawler", NOON + 60 + place, f"c{place}") for place in range(31)]
    engine = Engine().feed(events[:20]).restart().feed(events[20:])
    closed = engine.finish().outputs[-1].closed[-1]
    assert closed.sequences.to_pylist() == [{"end": NOON + 52, "clicks": items[-32:]}]
