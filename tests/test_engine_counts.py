"""The engine against the plain statement of the rules."""

from collections import Counter
from dataclasses import replace

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from streams.events.schema import REJECTED
from streams.logs.reader import Log
from streams.logs.timeline import Timeline
from streams.settings import Settings
from tests import reference
from tests.driving import NOON, WALL, Engine, events_of, pieces, table_of_events
from tests.reference import DAY, HOUR, MINUTE, Event
from tests.strategies import cuts, delayed, engine_settings, random_log, randoms, sizes


def run(events, rules, cuts, random, **source):
    engine = Engine(rules, **source)
    for batch in pieces(table_of_events(events), cuts):
        engine.feed(batch)
        random.choice([engine.restart, engine.save, lambda: None])()
    return engine.finish()


def timeline_of(*files):
    logs = [
        Log(f"log-{number}", str(number), pa.concat_tables(chunks), REJECTED.empty_table(), Counter())
        for number, chunks in enumerate(files)
    ]
    return Timeline(logs)


@settings(max_examples=150)
@given(engine_settings, randoms, sizes, cuts)
def test_counts_hold_for_any_batches_restarts_and_disorder_within_grace(rules, random, size, cuts):
    events = delayed(random, random_log(random, rules, size), rules.grace_us)
    engine = run(events, rules, cuts, random)
    expected = reference.count(events, rules, WALL)
    assert engine.counted() == expected
    assert engine.restart().counted() == expected


@settings(max_examples=50)
@given(engine_settings, randoms, sizes, cuts, st.booleans())
def test_late_and_stray_events_are_the_same_for_any_batches_and_restarts(rules, random, size, cuts, live):
    errors = [0] * 8 + [-rules.lateness_us, -rules.lateness_us - 1, -DAY, HOUR, rules.max_jump_us, 90 * DAY]
    events = [event._replace(time=event.time + random.choice(errors)) for event in random_log(random, rules, size)]
    wall = random.choice([WALL, random.choice(events).time])
    engine = run(events, rules, cuts, random, wall=wall, live=live)
    accepted, rejected, clock = reference.admit(events, rules, wall, live)
    assert engine.rejected() == reference.by_text(rejected)
    assert sum(output.accepted for output in engine.outputs) == len(accepted)
    assert engine.pipeline.clock.time_us == max(clock, Engine().pipeline.clock.time_us)


@settings(max_examples=50)
@given(engine_settings, randoms, sizes)
def test_a_session_closes_as_soon_as_the_clock_has_passed_gap_and_grace(rules, random, size):
    events = random_log(random, rules, size)
    accepted, _, _ = reference.admit(events, rules)
    sessions = reference.count_accepted([event for event, _ in accepted], rules).sessions
    due = [session for session in sessions if accepted[-1][1] > session.end + rules.gap_us + rules.grace_us]
    assert Engine(rules).feed(events).sessions() == due


@given(engine_settings, randoms, sizes, cuts, st.integers(1, 70))
def test_the_timeline_is_the_same_for_any_order_and_split_of_the_rows(rules, random, size, cuts, batch_size):
    events = random_log(random, rules, size)
    chunks = pieces(table_of_events(random.sample(events, size)), cuts)
    timeline = timeline_of(*filter(None, (chunks[::2], chunks[1::2])))
    ordered = [event for batch in timeline.batches(batch_size) for event in events_of(batch)]
    assert ordered == events_of(next(timeline_of([table_of_events(events)]).batches(size)))
    assert Counter(ordered) == Counter(events)
    # Where a missing item sorts is left open.
    with_items = [event for event in ordered if event.item]
    assert with_items == reference.in_replay_order(with_items)
    assert [event for batch in timeline.batches(batch_size, 3) for event in events_of(batch)] == ordered[3:]


@settings(max_examples=20)
@given(randoms, st.integers(1, 3), st.booleans(), st.sampled_from([2, 20]), st.sampled_from([None, 2]))
def test_lists_follow_from_the_pairs(random, cutoff, strict, list_size, window_days):
    rules = Settings(cutoff=cutoff, strict=strict, list_size=list_size, window_days=window_days, counts_only=True)
    catalogue, weights = [str(item) for item in range(60)], [1 / (rank + 1) for rank in range(60)]
    events = [
        Event(f"s{session}", NOON + session * 20 * MINUTE, item, random.choice(["click", "click", "buy"]))
        for session in range(250)
        for item in random.choices(catalogue, weights, k=5)
    ]
    expected = reference.recommendations(reference.count(events, rules).pairs, rules)
    assert any(record["threshold"] for record in expected.values())
    assert run(events, rules, {400, 900}, random).lists() == expected


@settings(max_examples=50)
@given(engine_settings, randoms, sizes, st.integers(0, 60), st.integers(0, 3))
def test_a_window_set_or_shortened_later_equals_one_set_from_the_start(rules, random, size, cut, longer_by):
    rules = replace(rules, window_days=rules.window_days or 3)
    events = random_log(random, rules, size)
    engine = Engine(replace(rules, window_days=rules.window_days + longer_by if longer_by else None))
    engine.feed(events[:cut]).restart(rules).feed(events[cut:]).finish()
    assert engine.counted() == engine.restart().counted() == reference.count(events, rules)
