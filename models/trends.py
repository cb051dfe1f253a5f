"""Items and pairs that rise beyond chance against their own past.

Of a candidate's sessions in both periods, chance puts a binomial number into the recent one. Real demand wanders by
more than that from day to day, so the hypothesis to reject is not "no change" but "at most MIN_RISE times the past".
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc

from models.kernels import Array

FALSE_DISCOVERY_RATE = 0.05
MIN_RISE = 2.0
_RECENT_TOTAL = 500
_PAST_DAYS_A_RECENT_DAY = 7


class Rises(NamedTuple):
    """The candidates that could be discoveries, smallest p-value first."""

    places: Array
    p_values: Array
    ratios: Array  # the recent count over what the past would give
    tests: int  # how many candidates were tested, these and the others


def periods(daily_totals: Array) -> tuple[int, int]:
    """How many days are recent, and how many before them are the past. The totals end with today's.

    >>> periods(np.full(30, 9000)), periods(np.full(2000, 10)), periods(np.full(3, 10))
    ((1, 7), (50, 350), (3, 0))
    """
    recent = min(int(np.searchsorted(np.cumsum(daily_totals[::-1]), _RECENT_TOTAL)) + 1, len(daily_totals))
    return recent, min(recent * _PAST_DAYS_A_RECENT_DAY, len(daily_totals) - recent)


def rising_items(recent: Array, past: Array, recent_total: int, past_total: int) -> Rises:
    """Items whose share of the shop's total has risen.

    >>> rising_items(np.array([12, 60, 0]), np.array([70, 70, 5]), 1000, 7000).places.tolist()
    [1]
    """
    return _rises(recent, past, recent_total / past_total if past_total else np.inf)


def rising_pairs(
    recent: Array, past: Array, items_recent: Array, items_past: Array, recent_total: int, past_total: int
) -> Rises:
    """Pairs that have risen by more than the shop, either item, or both items independently would explain.

    `items_recent` and `items_past` have two rows: the sessions of each pair's first item, and of its second.
    """
    if not recent_total or not past_total:
        return _rises(recent, past, np.inf)
    shop = recent_total / past_total
    # Each item's sessions without the other, or a rising pair would explain itself.
    alone_recent, alone_past = np.maximum(items_recent - recent, 0), np.maximum(items_past - past, 0)
    first, second = np.maximum((alone_recent / shop + 1) / (alone_past + 1), 1)
    # The pairs of an item without a past have none to rise against.
    return _rises(recent, past, np.where(items_past.all(axis=0), shop * first * second, np.inf))


def discoveries(p_values: Array, tests: int) -> Array:
    """The places of the p-values that Benjamini and Hochberg accept, given the smallest of so many tests.

    Leaving out some of the smallest can only lose discoveries.

    >>> discoveries(np.array([0.04, 0.0009, 0.0008]), tests=100).tolist()
    [2, 1]
    """
    order = np.argsort(p_values, kind="stable")
    passed = np.flatnonzero(p_values[order] * tests <= FALSE_DISCOVERY_RATE * np.arange(1, len(order) + 1))
    return order[: passed.max(initial=-1) + 1]


def _rises(recent: Array, past: Array, growth: ArrayLike) -> Rises:
    """`growth` is the recent count that each past one would give if nothing had changed."""
    growth = np.broadcast_to(growth, recent.shape)
    with np.errstate(invalid="ignore"):
        places = np.flatnonzero((recent > 1) & (recent > MIN_RISE * growth * past) & (growth > 0))
    now, before, growth = recent[places], past[places], growth[places]
    chance = MIN_RISE * growth / (1 + MIN_RISE * growth)
    # Given at least one recent session, so that candidates without any need not be counted as tests.
    p_values = betainc(now, before + 1, chance) / -np.expm1((now + before) * np.log1p(-chance))
    ratios = now / (growth * np.maximum(before, 1))
    kept = np.flatnonzero(p_values <= FALSE_DISCOVERY_RATE)
    kept = kept[np.lexsort((-ratios[kept], p_values[kept]))]
    return Rises(places[kept], p_values[kept], ratios[kept], int(np.count_nonzero(recent > 0)))
