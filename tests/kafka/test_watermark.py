"""What a session shard concludes from its routers' statuses."""

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from streams.engine.clock import FOREVER, NEVER
from streams.kafka.blocks import DrainRequest, SourceStatus
from streams.kafka.tasks.watermark import Watermark

SOURCES = A, B = "clicks-0", "clicks-1"


def status(source, clock, *, position=0, backlog=False, idle=False, wall=0, partitions=2):
    return SourceStatus(source, clock, position, backlog, idle, wall, {"clicks": partitions})


def after(*statuses, watermark=None):
    watermark = watermark or Watermark()
    for heard in statuses:
        watermark.hear(heard)
        watermark.advance()
    return watermark


def test_nothing_moves_until_every_source_has_spoken():
    watermark = after(status(A, 50))
    assert (watermark.clock_us, watermark.release_until_us()) == (NEVER, NEVER)


def test_the_slowest_source_sets_the_clock_and_only_a_backlog_holds_events():
    watermark = after(status(A, 50), status(B, 20))
    assert (watermark.clock_us, watermark.release_until_us()) == (20, FOREVER)
    assert after(status(A, 60, backlog=True), watermark=watermark).release_until_us() == 60


def test_a_new_partition_is_waited_for():
    watermark = after(status(A, 10), status(B, 10), status(A, 50, partitions=3), status(B, 50))
    assert watermark.clock_us == 10
    assert after(status("clicks-2", 40), watermark=watermark).clock_us == 40


def test_an_idle_source_is_passed_over_after_two_more_heartbeats():
    idle = status(B, 20, idle=True)
    watermark = after(status(A, 50), idle, idle)
    assert watermark.clock_us < 50
    assert after(idle, watermark=watermark).clock_us == 50


def test_an_idle_source_that_has_died_or_finds_a_backlog_is_not_passed_over():
    watermark = after(status(A, 50), status(B, 20, idle=True), *[status(A, 90)] * 5)
    assert watermark.clock_us <= 20
    assert after(status(B, 21, backlog=True), watermark=watermark).clock_us == 21


def test_silence_counts_only_while_every_source_is_idle():
    def heartbeats(walls, *, idle):
        return [
            heard
            for wall in walls
            for heard in (status(A, 5, idle=idle, wall=wall), status(B, 5, idle=True, wall=wall))
        ]

    assert after(*heartbeats(range(9), idle=False)).silent_until_us == NEVER
    watermark = after(*heartbeats(range(9), idle=True))
    assert 0 < watermark.silent_until_us <= 6
    assert watermark.clock_us == 5


def test_a_drain_finishes_once_when_every_source_is_at_its_end():
    watermark, request = Watermark(), DrainRequest((1, 0), {A: 7, B: 3})
    watermark.request_drain(request)
    after(status(A, 50, position=7), status(B, 20, position=2, idle=True), watermark=watermark)
    assert (watermark.take_finished_drain(), watermark.release_until_us()) == (False, 20)
    assert after(status(B, 30, position=3), watermark=watermark).take_finished_drain()
    assert (watermark.drained, watermark.clock_us) == (request.id, 50)
    watermark.request_drain(request)
    assert not after(status(A, 50, position=7), status(B, 30, position=3), watermark=watermark).take_finished_drain()


def test_a_drain_trusts_no_position_from_before_it():
    """The topic may have been recreated since."""
    watermark = after(status(A, 50, position=900), status(B, 50, position=900))
    watermark.request_drain(DrainRequest((1, 0), {A: 7, B: 3}))
    assert not watermark.take_finished_drain()


steps = st.lists(st.tuples(st.sampled_from(SOURCES), st.integers(0, 9), st.sampled_from(["backlog", "live", "idle"])))


def statuses_of(steps):
    clocks = dict.fromkeys(SOURCES, 0)
    for wall, (source, step, mood) in enumerate(steps):
        clocks[source] += 0 if mood == "idle" else step
        yield status(source, clocks[source], backlog=mood == "backlog", idle=mood == "idle", wall=wall)


@given(steps)
def test_the_clock_never_goes_back_nor_moves_past_an_active_source_or_a_held_event(steps):
    watermark, latest = Watermark(), {}
    for heard in statuses_of(steps):
        before, latest[heard.source] = (watermark.clock_us, watermark.silent_until_us), heard
        after(heard, watermark=watermark)
        active = [source.clock_us for source in latest.values() if not source.idle]
        assert watermark.clock_us >= before[0]
        if watermark.clock_us > before[0]:
            assert watermark.clock_us <= min([*active, watermark.release_until_us()])
        assert watermark.silent_until_us == before[1] or (watermark.silent_until_us > before[1] and not active)


@given(steps, st.integers(0, 30))
def test_a_restart_changes_nothing(steps, cut):
    statuses = list(statuses_of(steps))
    restored = msgspec.json.decode(msgspec.json.encode(after(*statuses[:cut])), type=Watermark)
    assert after(*statuses[cut:], watermark=restored) == after(*statuses)
