"""What the pipeline does for a live source, between its events."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event as Gate

from streams.engine.pipeline import Pipeline
from streams.logs.reader import LogFile, read_log
from streams.logs.timeline import Timeline
from tests.commands import simulated_log
from tests.driving import DEFAULTS, NOON, WALL, rows_of, table_of_events
from tests.reference import Event


def test_wall_time_closes_a_session_once_it_has_been_silent_for_gap_and_grace():
    pipeline = Pipeline(DEFAULTS, {}, live=True)
    pipeline.feed(table_of_events([Event("a", NOON, item="x")]), WALL)
    due = WALL + DEFAULTS.close_after_us
    closed = [rows_of(pipeline.tick(wall).sessions) for wall in (due, due + 1, due + 2)]
    assert [[record["session"] for record in records] for records in closed] == [[], ["a"], []]


def test_events_go_on_while_a_model_trains_and_the_model_takes_over_at_a_tick(tmp_path):
    timeline, gate = Timeline([read_log(LogFile(simulated_log(tmp_path / "shop.csv")), DEFAULTS)]), Gate()
    with ThreadPoolExecutor(1) as trainer:
        trainer.submit(gate.wait, 60)
        pipeline = Pipeline(DEFAULTS, {}, live=True, trainer=trainer)
        for events in timeline.batches(4000):
            pipeline.feed(events, WALL)
            pipeline.tick()
        before = pipeline.learning.model
        gate.set()
    pipeline.tick()
    assert (before, pipeline.learning.model.version) == (None, 1)
