"""The features of a session, and the item statistics behind them."""

import math

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.item_statistics import MEMORY_US, STATISTICS
from models.purchase_features import FEATURES
from streams.engine.clock import FOREVER
from streams.engine.knowledge import Knowledge, Outlook
from streams.engine.learning_stage import LearningStage
from streams.engine.records import NO_SAMPLES, OUTCOMES
from streams.engine.session_stage import SessionStage
from tests.driving import DEFAULTS, NOON, apply_delta, table_of_events
from tests.reference import DAY, HOUR, SECOND, Event


def features_of(stage, events):
    return dict(zip(FEATURES, stage.accept(table_of_events(events)).unscored.features.T.tolist(), strict=True))


def outcomes(*sessions):
    """Each is (end, clicked items, {bought item: price})."""
    rows = [
        {
            "end": end,
            "purchased": bool(bought),
            "items": list(items),
            "bought": list(bought),
            "prices": [*bought.values()],
        }
        for end, items, bought in sessions
    ]
    return pa.Table.from_pylist(rows, OUTCOMES)


def stage_that_knows(learning):
    stage = SessionStage(DEFAULTS, {})
    stage.use(learning.knowledge, learning.all_statistics())
    return stage


def test_the_behaviour_of_a_worked_session():
    stage = SessionStage(DEFAULTS, {})
    stage.use(Knowledge(Outlook(popular=["a", "c"])))
    steps = [(0, "a", "S"), (10, "b", "0"), (70, "a", "S"), (170, "c", "12"), (175, "c", "12"), (195, None, None)]
    events = [Event("s", NOON + at * SECOND, item, category=category) for at, item, category in steps]
    events.insert(4, Event("s", NOON + 172 * SECOND, "c", "cart"))
    found = features_of(stage, events)
    expected = {
        "clicks": [1, 2, 3, 4, 4, 5, 6],
        "max_clicks": [1, 1, 2, 2, 2, 2, 2],
        "time_span": [0, 10, 70, 170, 172, 175, 195],
        "max_span": [0, 10, 60, 110, 110, 110, 110],
        "items": [1, 2, 2, 3, 3, 3, 3],
        "category_s": [1] * 7,
        "category_0": [0, 1, 1, 1, 1, 1, 1],
        "category_1_to_12": [0, 0, 0, 1, 1, 1, 1],
        "popular_items": [1, 1, 1, 2, 2, 2, 2],
        "carts": [0, 0, 0, 0, 1, 1, 1],
        "clicks_since_cart": [0, 0, 0, 0, 0, 1, 2],
        "returns": [0, 0, 1, 1, 1, 1, 1],
        "repeats": [0, 0, 0, 0, 0, 1, 1],
        "items_clicked_again": [0, 0, 1, 1, 1, 2, 2],
        "blank_clicks": [0, 0, 0, 0, 0, 0, 1],
        "pause": [0, 10, 60, 100, 2, 3, 20],
        "previous_pause": [0, 0, 10, 60, 100, 2, 3],
        "brief_pauses": [0, 1, 1, 1, 2, 3, 3],
        "reading_pauses": [0, 0, 1, 2, 2, 2, 2],
        "longest_pause": [0, 10, 60, 100, 100, 100, 100],
        "item_clicks": [1, 1, 2, 1, 1, 2, 0],
        "item_span": [0, 0, 10, 0, 0, 5, 0],
    }
    assert {name: found[name] for name in expected} == expected
    assert found["typical_pause"][2] == pytest.approx((math.log(11) + math.log(61)) / 2)


def test_an_item_that_sells_stands_above_one_that_does_not_and_a_new_one_between():
    learning = LearningStage("xgboost", {})
    sessions = [(NOON, ["sells"], {"sells": 9.5})] * 30 + [(NOON, ["sells", "stays"], {})] * 70
    learning.add(outcomes(*sessions, *[(NOON, ["stays"], {})] * 200), NO_SAMPLES)
    learning.refresh([])
    found = features_of(
        stage_that_knows(learning), [Event(item, NOON + HOUR, item) for item in ("sells", "new", "stays")]
    )
    for rate in ("item_buyer_rate", "item_buy_rate", "item_recent_buy_rate"):
        assert found[rate][0] > 2 > found[rate][1] == 1 > 0.2 > found[rate][2]
    assert found["item_price"] == [9.5, 0, 0]
    assert found["item_popularity"] == pytest.approx([1000 * 100 / 371, 0, 1000 * 270 / 371])


def test_what_was_added_counts_only_from_the_next_refresh():
    learning = LearningStage("xgboost", {})
    learning.add(outcomes((NOON, ["a"], {"a": 3})), NO_SAMPLES)
    restarted = LearningStage("xgboost", apply_delta({}, learning.take_delta()))
    assert (len(restarted.all_statistics()), restarted.knowledge.outlook.buy_rate) == (0, 0)
    assert restarted.refresh([])["item"].to_pylist() == ["a"]
    assert restarted.knowledge.outlook.buy_rate == 1


closings = st.lists(st.tuples(st.integers(0, 3 * DAY), st.sets(st.sampled_from("abcde")), st.booleans()), max_size=20)


@given(closings, st.integers(1, 4))
def test_statistics_are_sums_that_halve_each_week_and_each_eight_hours(steps, restart_every):
    saved, learning, sessions, end = {}, LearningStage("xgboost", {}), [], NOON
    for number, (pause, items, buys) in enumerate(steps):
        end += pause
        sessions.append((end, sorted(items), dict.fromkeys(sorted(items)[:1] if buys else [], 1.0)))
        learning.add(outcomes(sessions[-1]), NO_SAMPLES)
        learning.refresh([])
        if number % restart_every == 0:
            learning = LearningStage("xgboost", apply_delta(saved, learning.take_delta()))
    rows = learning.all_statistics().to_pylist()
    assert {row["item"] for row in rows} == {item for _, items, _ in sessions for item in items}
    for row in rows:
        (record,) = np.frombuffer(row["record"], STATISTICS)
        for pace, half_life in enumerate((7 * DAY, 8 * HOUR)):
            faded = [
                (0.5 ** ((record["time"] - at) / half_life), b) for at, items, b in sessions if row["item"] in items
            ]
            assert record["seen"][pace] == pytest.approx(sum(left for left, _ in faded))
            assert record["buyers"][pace] == pytest.approx(sum(left for left, bought in faded if bought))
            assert record["bought"][pace] == pytest.approx(sum(left for left, b in faded if row["item"] in b))


def test_stored_statistics_stop_growing_when_the_catalogue_keeps_changing():
    saved, learning, sizes = {}, LearningStage("xgboost", {}), []
    for day in range(600):
        items = [f"{day}-{number}" for number in range(10)] + [f"steady-{number}" for number in range(10)]
        learning.add(outcomes((NOON + day * DAY, items, {})), NO_SAMPLES)
        learning.refresh([])
        apply_delta(saved, learning.take_delta())
        sizes.append(len(learning.all_statistics()))
    assert max(sizes) <= 4 * 10 * MEMORY_US // DAY


@given(st.integers(1, 20), st.integers(0, HOUR))
def test_a_buyer_is_sampled_as_it_stood_before_its_buy(clicks_before, start):
    types = ["click"] * clicks_before + ["buy"] + ["click"] * 10
    stage = SessionStage(DEFAULTS, {})
    events = [Event("s", NOON + start + n * SECOND, "a", name) for n, name in enumerate(types)]
    *earlier, last = stage.accept(table_of_events(events)).unscored.features[:clicks_before].tolist()
    (sample,) = stage.close(FOREVER).samples.to_pylist()
    assert (sample["last_row"], sample["purchased"], sample["scored"]) == (last, True, clicks_before)
    assert len({*map(tuple, sample["earlier_rows"])} & {*map(tuple, earlier)}) == min(len(earlier), 3)


def test_thinning_keeps_every_buyer_and_the_total_weight():
    stage = SessionStage(DEFAULTS, {})
    stage.use(Knowledge(Outlook(sample_one_in=4)))
    events = [Event(f"s{n}", NOON + n, "a") for n in range(4000)]
    stage.accept(table_of_events(events + [Event(f"s{n}", NOON + SECOND, "a", "buy") for n in range(100)]))
    samples = stage.close(FOREVER).samples.to_pydict()
    assert sum(samples["purchased"]) == 100
    assert len(samples["weight"]) < 1200
    assert sum(samples["weight"]) == pytest.approx(4000, rel=0.05)
