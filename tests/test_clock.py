"""No single visitor moves the clock."""

from datetime import UTC, datetime

import pytest

from streams.engine.clock import MAX_WAITING
from tests.driving import NOON, Engine
from tests.reference import DAY, HOUR, MINUTE, SECOND, Event, microseconds

BEFORE = [Event(f"s{number}", NOON + number * SECOND, "a") for number in range(100)]
AFTER = [event._replace(time=event.time + 5 * MINUTE, item="b") for event in BEFORE]


def reasons(engine):
    return [reason for _, reason in engine.rejected()]


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("year", [2020, 2099])
def test_a_stray_is_set_aside_and_changes_nothing_else(year, restarts):
    stray = Event("s7", microseconds(datetime(year, 1, 1, tzinfo=UTC)), "z")
    engine, unharmed = Engine(), Engine().feed(BEFORE + AFTER).finish()
    for batch in (BEFORE, [stray], AFTER):
        engine.feed(batch)
        if restarts:
            engine.restart()
    assert engine.finish().counted() == unharmed.counted()._replace(rejected=[(stray, "stray")])
    assert engine.scores() == unharmed.scores()


def test_a_stray_does_not_vouch_for_the_fast_phone_before_it():
    phone, stray = Event("phone", NOON + HOUR), Event("x", NOON + 9000 * DAY)
    result = Engine().feed([*BEFORE, phone, stray, *AFTER]).finish().counted()
    assert result == Engine().feed([*BEFORE, phone, *AFTER]).finish().counted()._replace(rejected=[(stray, "stray")])


def test_a_long_silence_is_accepted_once_another_session_confirms_it():
    engine = Engine().feed([*BEFORE, Event("x", NOON + 90 * DAY, "a"), Event("x", NOON + 90 * DAY, "b")]).restart()
    result = engine.feed([Event("y", NOON + 90 * DAY, "a")]).finish().counted()
    assert (result.rejected, result.pairs) == ([], {("viewed", "a", "b"): 1})


@pytest.mark.parametrize(("excess", "expected"), [(0, []), (1, ["stray"])])
def test_a_jump_is_stray_only_past_max_jump(excess, expected):
    events = [Event("a", NOON), Event("b", NOON), Event("c", NOON + 30 * DAY + excess), Event("d", NOON)]
    assert reasons(Engine().feed(events).finish()) == expected


@pytest.mark.parametrize(("excess", "expected"), [(0, []), (1, ["late"])])
def test_an_event_is_late_only_past_gap_and_grace(excess, expected):
    events = [Event("a", NOON), Event("b", NOON), Event("c", NOON - 31 * MINUTE - excess)]
    assert reasons(Engine().feed(events)) == expected


@pytest.mark.parametrize(("excess", "expected"), [(0, []), (1, ["stray", "stray"])])
def test_a_live_event_is_stray_only_past_an_hour_ahead_of_wall_time(excess, expected):
    engine = Engine(wall=NOON, live=True).feed([Event(session, NOON + HOUR + excess) for session in "ab"])
    assert reasons(engine) == expected
    assert engine.pipeline.clock.time_us <= NOON


def test_rows_of_a_log_that_jump_into_the_future_do_not_confirm_each_other():
    misdated = [Event(phone, NOON + 9000 * DAY, "a") for phone in "xyz"]
    engine = Engine().feed(BEFORE + misdated)
    assert (reasons(engine), engine.pipeline.clock.time_us) == (["stray"] * 3, BEFORE[-2].time)


def test_a_simulated_log_may_run_on_into_the_future():
    assert reasons(Engine(wall=NOON).feed([Event(f"s{day}", NOON + day * DAY) for day in range(20)]).finish()) == []


def test_a_phone_an_hour_fast_closes_no_session_and_makes_none_late():
    engine = Engine()
    for event in BEFORE + AFTER:
        engine.feed([event, *[Event("phone", event.time + HOUR)] * 3])
    assert (engine.sessions(), engine.rejected()) == ([], [])
    assert engine.finish().counted().pairs == {("viewed", "a", "b"): 100}


def test_one_visitor_cannot_keep_any_number_of_events_waiting():
    engine = Engine().feed(BEFORE).feed([Event("x", NOON + 90 * DAY + click) for click in range(1000)])
    assert reasons(engine) == ["stray"] * (1000 - MAX_WAITING)
    assert reasons(engine.restart().finish()) == ["stray"] * 1000
