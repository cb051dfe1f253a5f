"""What lets the stages run on several partitions: any order of arrival, and any number of shards."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from state.item_tables import Shard
from state.texts import shards_of
from streams.engine.clock import FOREVER, NEVER
from streams.engine.item_stage import ItemStage
from streams.engine.records import BASKETS
from streams.engine.session_stage import SessionStage
from streams.engine.table_records import TableRecords
from tests import reference
from tests.driving import (
    DEFAULTS,
    NOON,
    apply_delta,
    lists_of,
    pairs_of,
    pieces,
    popularity_of,
    rows_of,
    sessions_of,
    table_of_events,
)
from tests.reference import DAY, Event
from tests.strategies import cuts, engine_settings, random_log, randoms, sizes


@settings(max_examples=250)
@given(engine_settings, randoms, sizes, cuts)
def test_events_in_any_order_merge_into_the_sessions_of_time_order(rules, random, size, cuts):
    rules = replace(rules, window_days=None)
    events = random_log(random, rules, size)
    stage, items, saved = SessionStage(rules, {}), ItemStage(rules, {}), {}
    for batch in pieces(table_of_events(random.sample(events, size)), cuts):
        items.add_popularity(stage.accept(batch).popularity)
        if random.random() < 0.7:
            apply_delta(saved, stage.take_delta())
            stage = SessionStage(rules, saved) if random.random() < 0.5 else stage
    closed = stage.close(FOREVER)
    items.add_baskets(closed.baskets)

    expected, tables = reference.count_accepted(events, rules), TableRecords(items)
    assert sessions_of(closed.sessions.to_pylist()) == expected.sessions
    assert pairs_of(rows_of(tables.pairs())) == expected.pairs
    assert popularity_of(rows_of(tables.popularity())) == expected.popularity
    assert list(apply_delta(saved, stage.take_delta())) == ["events"]


def test_silence_closes_a_session_once_by_the_wall_time_of_its_last_event():
    stage, arrived = SessionStage(DEFAULTS, {}), NOON + 100 * DAY
    stage.accept(table_of_events([Event("s", NOON, "a"), Event("s", NOON + 1, "b")]), np.array([arrived - 5, arrived]))
    stage = SessionStage(DEFAULTS, apply_delta({}, stage.take_delta()))
    due = arrived + DEFAULTS.close_after_us
    assert [len(stage.close(NEVER, wall).sessions) for wall in (due, due + 1, due + 2)] == [0, 1, 0]


@settings(max_examples=25)
@given(randoms, st.integers(1, 5), st.sampled_from([None, 2]))
def test_the_published_lists_of_any_number_of_shards_equal_those_of_one(random, shard_count, window_days):
    rules = replace(DEFAULTS, window_days=window_days)
    shards = [Shard(number, shard_count) for number in range(shard_count)]
    whole, stages = ItemStage(rules, {}), {shard: ItemStage(rules, {}, shard, live=True) for shard in shards}
    saved, published = {shard: {} for shard in shards}, {}
    for day in range(NOON // DAY, NOON // DAY + 5):
        # The catalogue moves on, so that under a window some items lose their last pair.
        catalogue = [f"item-{day * 5 + place}" for place in range(20)]
        rows = [
            {"kind": random.randrange(2), "day": day, "items": random.sample(catalogue, random.randint(2, 6))}
            for _ in range(40)
        ]
        for stage in (whole, *stages.values()):
            stage.add_baskets(pa.Table.from_pylist(rows, BASKETS))
            stage.advance(day * DAY)
        for shard, stage in stages.items():
            if changed := stage.take_changed_lists():
                assert set(shards_of(changed["item"], shard_count)) == {shard.number}
                published |= lists_of(changed.to_pylist())
            assert stage.take_changed_lists() is None
            apply_delta(saved[shard], stage.take_delta())
            if random.random() < 0.3:
                stages[shard] = ItemStage(rules, saved[shard], shard, live=True)
        standing = {key: record for key, record in published.items() if record["n"]}
        assert standing == {(row["kind"], row["item"]): _timeless(row) for row in _all_lists(whole)}


def _all_lists(stage):
    return rows_of(TableRecords(stage).recommendations())


def _timeless(row):
    return {name: value for name, value in row.items() if name not in ("time", "suggestions", "histogram")}
