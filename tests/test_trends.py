import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, false_discovery_control

from benchmarks.trends import measure
from models.shop.shape import ShopShape
from models.shop.traffic import Shop
from models.trends import FALSE_DISCOVERY_RATE, discoveries, rising_items, rising_pairs


def found(rises):
    return set(rises.places[discoveries(rises.p_values, rises.tests)].tolist())


@given(st.lists(st.floats(0, 0.06) | st.floats(0, 1), min_size=1, max_size=30))
def test_the_smallest_p_values_suffice_for_benjamini_hochberg(values):
    values = np.array(values) * 0.9973  # off the exact boundaries, where rounding decides
    small = np.flatnonzero(values <= FALSE_DISCOVERY_RATE)
    wanted = np.flatnonzero(false_discovery_control(values) <= FALSE_DISCOVERY_RATE)
    assert sorted(small[discoveries(values[small], len(values))]) == wanted.tolist()


def test_the_p_value_is_a_binomial_tail_given_one_recent_session():
    rises = rising_items(np.array([0, 1, 9]), np.array([4, 0, 3]), 100, 800)
    assert (rises.places.tolist(), rises.tests, rises.ratios.tolist()) == ([2], 2, [24])
    assert rises.p_values[0] == pytest.approx(binom.sf(8, 12, 0.2) / binom.sf(0, 12, 0.2))


@pytest.mark.parametrize("totals", [(0, 0), (50, 0), (0, 50)])
def test_nothing_rises_without_both_periods(totals):
    recent, past = (np.array([total]) for total in totals)
    assert not found(rising_items(recent, past, *totals))
    assert not found(rising_pairs(recent, past, np.array([recent] * 2), np.array([past] * 2), *totals))


def test_wandering_demand_is_no_trend_and_shards_agree_with_the_whole():
    rng = np.random.default_rng(1)
    demand = rng.lognormal(0, 2, 20_000) * rng.lognormal(0, 0.2, (8, 20_000))
    planted = set(np.argsort(-demand[0])[1000:1050].tolist())
    demand[-1, list(planted)] *= 6
    sessions = rng.poisson(demand)
    recent, past = sessions[-1], sessions[:-1].sum(axis=0)
    whole = found(rising_items(recent, past, recent.sum(), past.sum()))
    assert len(planted & whole) >= 45
    assert len(whole - planted) <= FALSE_DISCOVERY_RATE * len(whole)
    shards = [rising_items(recent[shard::4], past[shard::4], recent.sum(), past.sum()) for shard in range(4)]
    places = np.concatenate([4 * rises.places + shard for shard, rises in enumerate(shards)])
    p_values = np.concatenate([rises.p_values for rises in shards])
    assert set(places[discoveries(p_values, sum(rises.tests for rises in shards))].tolist()) == whole


@pytest.mark.parametrize(
    ("together", "first", "second", "rises"),
    [
        ((40, 7), (140, 707), (140, 707), True),
        ((40, 0), (45, 35), (45, 35), True),  # it makes up most of its items' rise
        ((40, 28), (1000, 700), (140, 728), False),  # one item has risen tenfold
        ((100, 7), (1000, 700), (1000, 700), False),  # both have
        ((40, 0), (40, 0), (140, 700), False),  # one is new
    ],
)
def test_a_pair_must_rise_as_a_pair(together, first, second, rises):
    items = np.array([first, second]).T[:, :, None]
    assert bool(found(rising_pairs(*np.array([together]).T, *items, 10_000, 70_000))) == rises


def test_a_simulated_shops_promotions_are_found_and_little_else():
    figures = measure(Shop(ShopShape(items=2000, clicks_per_day=2000), 1), 40)
    assert figures["clear rises found"] > 0.85
    assert figures["FDR: not doubled"] <= FALSE_DISCOVERY_RATE
    assert figures["shuffled: days with any"] <= FALSE_DISCOVERY_RATE
