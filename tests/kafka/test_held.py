"""Events that wait for a slower source."""

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from state.columns import BUY, CART, CLICK
from streams.engine.clock import FOREVER
from streams.kafka.tasks.held import HeldEvents
from tests.driving import apply_delta


def table(events):
    return pa.table({"time": [time for time, _ in events], "type": [kind for _, kind in events]})


def released(held, until):
    events = held.release(until)
    return [] if events is None else [(row["time"], row["type"]) for row in events.to_pylist()]


def test_release_includes_its_limit_and_puts_a_click_before_a_buy():
    held = HeldEvents({})
    held.hold(1, table([(6, CLICK), (5, BUY)]))
    held.hold(2, table([(5, CLICK)]))
    assert (released(held, 4), released(held, 5), len(held)) == ([], [(5, CLICK), (5, BUY)], 1)


def test_only_what_waits_is_stored_and_only_once():
    held = HeldEvents({})
    held.hold(1, table([(1, CLICK)]))
    held.release(1)
    assert held.take_delta() == {}
    held.hold(2, table([(2, CLICK), (3, CLICK)]))
    assert "2" in held.take_delta()
    held.release(2)
    assert "2" not in held.take_delta()


times = st.integers(0, 20)
blocks = st.lists(st.tuples(times, st.sampled_from([CLICK, CART, BUY])), max_size=5)


@given(st.lists(st.tuples(blocks, times, st.sampled_from(["go on", "commit", "restart"]))))
def test_every_event_is_released_once_and_in_order_through_restarts(turns):
    held, saved, waiting = HeldEvents({}), {}, []
    for offset, (block, until, then) in enumerate([*turns, ([], FOREVER, "restart")]):
        if block:
            held.hold(offset, table(block))
        waiting = sorted(waiting + block)
        assert released(held, until) == [event for event in waiting if event[0] <= until]
        waiting = [event for event in waiting if event[0] > until]
        if then != "go on":
            apply_delta(saved, held.take_delta())
        if then == "restart":
            held = HeldEvents(saved)
        assert len(held) == len(waiting)
    assert saved.keys() <= {"released"}
