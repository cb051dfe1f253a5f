"""Purchase scores: from the past alone, and whatever the batches were."""

from dataclasses import replace

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from models.purchase_features import BASIC, feature_matrix
from state.columns import BUY, TEXT
from streams.engine import learning_stage
from streams.engine.clock import FOREVER
from streams.engine.knowledge import Knowledge, StoredModel
from streams.engine.session_stage import SessionStage
from streams.logs.reader import LogFile, read_log
from streams.logs.timeline import Timeline
from streams.simulation import ShopShape, write_log
from tests.driving import DEFAULTS, NOON, Engine, pieces, table_of_events
from tests.reference import HOUR, SECOND, Event
from tests.strategies import cuts, delayed, engine_settings, random_log, randoms, sizes

EVENT_COUNT = 24_000
places = st.integers(1, EVENT_COUNT - 1)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "log.csv"
    write_log(path, EVENT_COUNT, 3, ShopShape(items=1000, clicks_per_day=4000))
    return next(Timeline([read_log(LogFile(path), DEFAULTS)]).batches(EVENT_COUNT)).drop_columns("source")


@pytest.fixture(scope="module")
def unbroken(shop):
    return Engine().feed(shop).finish()


def scores_with_restarts(events, cuts, restarts, rules=DEFAULTS):
    engine = Engine(rules)
    for number, batch in enumerate(pieces(events, cuts)):
        engine.feed(batch)
        if number % restarts == 0:
            engine.restart()
    return engine.scores()


@settings(max_examples=6)
@given(st.sets(places, min_size=3, max_size=20), st.integers(1, 3))
def test_scores_are_identical_for_any_batches_and_restarts(shop, unbroken, cuts, restarts):
    assert scores_with_restarts(shop, cuts, restarts) == unbroken.scores()


def test_scores_are_identical_in_small_batches_when_the_training_sample_overflows(shop, monkeypatch):
    monkeypatch.setattr(learning_stage, "SAMPLE_SESSIONS", 900)
    rules = replace(DEFAULTS, window_days=1, max_viewed=5, timezone="Asia/Kathmandu")
    expected = Engine(rules).feed(shop).scores()
    assert expected["model"][-1].as_py() >= 3
    assert scores_with_restarts(shop, range(0, EVENT_COUNT, 97), 20, rules) == expected


@settings(max_examples=50)
@given(engine_settings, randoms, sizes, cuts)
def test_scores_before_any_model_are_identical_for_any_batches_and_restarts(rules, random, size, cuts):
    rules = replace(rules, counts_only=False)
    events = table_of_events(delayed(random, random_log(random, rules, size), rules.grace_us))
    assert scores_with_restarts(events, cuts, 1, rules) == Engine(rules).feed(events).scores()


@settings(max_examples=5)
@given(st.integers(EVENT_COUNT // 4, EVENT_COUNT - 1000))
def test_no_score_depends_on_a_later_event(shop, unbroken, cut):
    past = Engine().feed(shop[:cut]).finish().scores()
    assert past == unbroken.scores()[: len(past)]

    future = pl.DataFrame(shop[cut:]).with_columns(pl.col("item").reverse(), type=BUY).to_arrow().cast(shop.schema)
    assert Engine().feed(pa.concat_tables([shop[:cut], future])).scores()[: len(past)] == past


def test_the_model_is_replaced_as_the_log_goes_on(unbroken):
    versions = unbroken.scores()["model"].to_pylist()
    assert versions == sorted(versions)
    assert set(versions) == set(range(versions[-1] + 1))
    assert versions[-1] >= 3


def test_the_model_beats_chance_and_is_calibrated(unbroken):
    buyers = [session.session for session in unbroken.sessions() if session.purchased]
    scores = pl.DataFrame(unbroken.scores()).filter(pl.col("model") >= 2, pl.col("score") < 1)
    bought, score = scores["session"].is_in(buyers).to_numpy(), scores["score"].to_numpy()
    area_under_curve = stats.mannwhitneyu(score[bought], score[~bought]).statistic / bought.sum() / (~bought).sum()
    assert area_under_curve > 0.6
    assert score.mean() == pytest.approx(bought.mean(), rel=0.3)
    assert bought[scores["likely"].to_numpy()].mean() > 1.3 * bought.mean()


def test_before_the_first_model_the_score_is_the_buy_rate_so_far():
    earlier = [Event("a", NOON), Event("b", NOON), Event("c", NOON), Event("d", NOON, "x", "buy")]
    scores = Engine().feed(earlier + [Event(session, NOON + 2 * HOUR) for session in "efg"]).scores().to_pylist()
    assert [(row["score"], row["model"]) for row in (scores[0], scores[-1])] == [(0, 0), (0.25, 0)]


def test_only_the_first_buy_is_published_and_from_then_on_the_score_is_one():
    types = ["click", "cart", "buy", "buy", "click"]
    events = [Event("s", NOON + n, None, name, "u" if n == 1 else None) for n, name in enumerate(types)]
    scores = Engine().feed(events[:3]).restart().feed(events[3:]).scores()
    assert pl.DataFrame(scores).select("type", "user", "clicks", "score", "likely").rows() == [
        ("click", None, 1, 0, False),
        ("cart", "u", 1, 0, False),
        ("buy", "u", 1, 1, True),
        ("click", "u", 2, 1, True),
    ]


def test_the_features_of_a_worked_session():
    stage = SessionStage(replace(DEFAULTS, timezone="Asia/Tokyo"), {})
    model = StoredModel(1, NOON, b"", ["c", "b", "a"], 0.5)
    stage.use(Knowledge(popular=pa.array(["a", "c", "d"], TEXT), model=model))
    clicks = [(0, "a", "S"), (10, "b", "0"), (70, "a", "S"), (170, "c", "12"), (175, "d", "13")]
    events = [Event("s", NOON + 3 * HOUR + at * SECOND, item, category=category) for at, item, category in clicks]
    visits = stage.accept(table_of_events(events)).unscored.visits

    assert dict(zip(BASIC, visits.basic.T.tolist(), strict=True)) == {
        "clicks": [1, 2, 3, 4, 5],
        "max_clicks": [1, 1, 2, 2, 2],
        "time_span": [0, 10, 70, 170, 175],
        "max_span": [0, 10, 60, 110, 110],
        "items": [1, 2, 2, 3, 4],
        "category_s": [1, 1, 1, 1, 1],
        "category_0": [0, 1, 1, 1, 1],
        "category_1_to_12": [0, 0, 0, 1, 1],
    }
    rows, last = feature_matrix(visits), np.zeros(15)
    last[rows.columns[rows.offsets[-2] :]] = rows.values[rows.offsets[-2] :]
    # In Tokyo it is the first hour of Wednesday, 2 April. Item b is not popular now, and the model has no column for d.
    assert last[len(BASIC) :].tolist() == [92, 2, 4, 0, 1, 0, 1]


@given(st.integers(1, 20), st.integers(0, HOUR))
def test_a_buyer_is_sampled_as_it_stood_before_its_buy(clicks_before, start):
    types = ["click"] * clicks_before + ["buy"] + ["click"] * 10
    stage = SessionStage(DEFAULTS, {})
    events = [Event("s", NOON + start + n * SECOND, "a", name) for n, name in enumerate(types)]
    seen = stage.accept(table_of_events(events)).unscored.visits.basic[:clicks_before].tolist()
    (sample,) = stage.close(FOREVER).samples.to_pylist()
    assert sample["basic"] in seen
    assert (sample["purchased"], sample["weight"]) == (True, clicks_before)
