"""Purchase scores: from the past alone, and whatever the batches were."""

from dataclasses import replace

import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from state.columns import BUY
from streams.engine import learning_stage
from streams.logs.reader import LogFile, read_log
from streams.logs.timeline import Timeline
from streams.simulation import ShopShape, write_log
from tests.driving import DEFAULTS, NOON, Engine, pieces, table_of_events
from tests.reference import HOUR, Event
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


def closed_sessions(engine):
    return pl.DataFrame(pa.concat_tables(table for output in engine.outputs for table in output.sessions))


def area_under_curve(score, bought):
    return stats.mannwhitneyu(score[bought], score[~bought]).statistic / bought.sum() / (~bought).sum()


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
    monkeypatch.setattr(learning_stage, "SAMPLE_SIZE", 900)
    monkeypatch.setattr(learning_stage, "_AGED", [(HOUR, 0.5)])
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
    assert area_under_curve(score, bought) > 0.6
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


def test_final_scores_are_identical_for_any_batches_and_restarts(shop, unbroken):
    engine = Engine()
    for batch in pieces(shop, range(0, EVENT_COUNT, 1777)):
        engine.feed(batch).restart()
    assert closed_sessions(engine.finish()).equals(closed_sessions(unbroken))


def test_the_final_score_tells_buyers_apart_better_than_the_buy_rate(unbroken):
    sessions = closed_sessions(unbroken).tail(4000).drop_nulls("final_score")
    bought, score = sessions["purchased"].to_numpy(), sessions["final_score"].to_numpy()
    assert area_under_curve(score, bought) > 0.65
    assert score.mean() == pytest.approx(bought.mean(), rel=0.3)


def test_a_session_with_nothing_before_its_buy_has_no_final_score():
    events = [Event("buyer", NOON, "a", "buy"), Event("buyer", NOON + 1, "a"), Event("visitor", NOON + 2, "a")]
    sessions = closed_sessions(Engine().feed(events).finish())
    assert dict(sessions.select("session", pl.col("final_score").is_null()).rows()) == {"buyer": True, "visitor": False}


def test_what_follows_a_buy_does_not_change_its_sessions_final_score(shop, unbroken):
    sessions = closed_sessions(unbroken)
    buyer = sessions.filter("purchased").row(-20, named=True)
    events = pl.DataFrame(shop)
    first_buy = events.filter(session=buyer["session"], type=BUY)["time"].min()
    later = (pl.col("session") == buyer["session"]) & (pl.col("time") >= first_buy)
    changed = events.with_columns(item=pl.when(later).then(pl.lit("other")).otherwise("item"))
    again = closed_sessions(Engine().feed(changed.to_arrow().cast(shop.schema)).finish())
    assert again.filter(session=buyer["session"], start=buyer["start"])["final_score"].item() == buyer["final_score"]


def test_frozen_models_stay(shop):
    engine = Engine().feed(shop[:8000])
    engine.pipeline.freeze_models()
    frozen = engine.pipeline.learning.model
    assert engine.feed(shop[8000:]).pipeline.learning.model is frozen


@pytest.mark.parametrize("learner", ["logistic", "fm"])
def test_the_papers_other_learners_work_live_and_across_a_restart(shop, learner):
    rules = replace(DEFAULTS, learner=learner)
    engine = Engine(rules).feed(shop[:12_000]).restart().feed(shop[12_000:]).finish()
    assert engine.pipeline.learning.model.click.learner_name == learner
    sessions = closed_sessions(engine).tail(4000).drop_nulls("final_score")
    assert area_under_curve(sessions["final_score"].to_numpy(), sessions["purchased"].to_numpy()) > 0.6
