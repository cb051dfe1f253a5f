"""How often an item's visitors buy: counts of closed sessions that fade with event time."""

import math
from typing import NamedTuple

import numpy as np

from models.kernels import Array, Record, kernel, subkernel
from models.purchase_features import BUY_RATE, BUYER_RATE, POPULARITY, PRICE, RECENT_BUY_RATE, SESSION_SIZE, TREND

_HOUR_US = 3_600_000_000
_SLOW, _FAST = range(2)
_HALF_LIVES_US = (7 * 24 * _HOUR_US, 8 * _HOUR_US)
# Older statistics count as none, so a table can drop them at any time without changing a score.
MEMORY_US = 60 * 24 * _HOUR_US
# An item's rate starts at the shop's, as if it had been seen for this many buyers' worth of sessions.
_PRIOR_BUYERS = 2.0
_PRIOR_SESSIONS = 10.0

# The sessions that clicked an item, those of them with any buy, and those that bought it. A time of 0 means none.
STATISTICS = np.dtype(
    [
        ("time", "<i8"),
        ("seen", "<f8", 2),
        ("buyers", "<f8", 2),
        ("bought", "<f8", 2),
        ("log_sizes", "<f8"),
        ("price", "<f8"),
    ]
)


class Outcomes(NamedTuple):
    """Closed sessions, with the items of each packed one after another."""

    end: Array
    purchased: Array
    clicked_offsets: Array
    clicked: Array
    bought_offsets: Array
    bought: Array
    prices: Array  # of the bought items; 0 if unknown


@kernel
def count_outcomes(outcomes: Outcomes, items: Array, shop: Array) -> None:
    """`shop` is one record, of the sums over all items."""
    for session in range(len(outcomes.end)):
        end, buyers = outcomes.end[session], 1.0 if outcomes.purchased[session] else 0.0
        clicked = outcomes.clicked[outcomes.clicked_offsets[session] : outcomes.clicked_offsets[session + 1]]
        first, last = outcomes.bought_offsets[session], outcomes.bought_offsets[session + 1]
        log_size = math.log(max(len(clicked), 1))
        _add(shop[0], end, float(len(clicked)), len(clicked) * buyers, float(last - first))
        shop[0].log_sizes += len(clicked) * log_size
        for item in clicked:
            _add(items[item], end, 1.0, buyers, 0.0)
            items[item].log_sizes += log_size
        for place in range(first, last):
            record = items[outcomes.bought[place]]
            _add(record, end, 0.0, 0.0, 1.0)
            if outcomes.prices[place] > 0:
                record.price = outcomes.prices[place]


@subkernel
def describe_item(item: Record, shop: Record, features: Array) -> None:
    """Fill in ITEM_FEATURES as of the shop's latest closed session."""
    slow, fast = _left_after(shop.time - item.time, _SLOW), _left_after(shop.time - item.time, _FAST)
    seen, recently_seen = item.seen[_SLOW] * slow, item.seen[_FAST] * fast
    buyer_rate = (shop.buyers[_SLOW] + 1) / (shop.seen[_SLOW] + 20)
    buy_rate = (shop.bought[_SLOW] + 1) / (shop.seen[_SLOW] + 20)
    recent_buy_rate = (shop.bought[_FAST] + 1) / (shop.seen[_FAST] + 20)
    features[BUYER_RATE] = (item.buyers[_SLOW] * slow + _PRIOR_BUYERS) / (seen * buyer_rate + _PRIOR_BUYERS)
    features[BUY_RATE] = (item.bought[_SLOW] * slow + 1) / (seen * buy_rate + 1)
    features[RECENT_BUY_RATE] = (item.bought[_FAST] * fast + _PRIOR_BUYERS * features[BUY_RATE]) / (
        recently_seen * recent_buy_rate + _PRIOR_BUYERS
    )
    usual_log_size = shop.log_sizes / (shop.seen[_SLOW] + 1)
    features[SESSION_SIZE] = math.exp(
        (item.log_sizes * slow + _PRIOR_SESSIONS * usual_log_size) / (seen + _PRIOR_SESSIONS) - usual_log_size
    )
    features[POPULARITY] = 1000 * recently_seen / (shop.seen[_FAST] + 1)
    features[TREND] = (recently_seen + 1) / (seen * shop.seen[_FAST] / (shop.seen[_SLOW] + 1) + 1)
    features[PRICE] = item.price if slow else 0


@subkernel
def _left_after(elapsed_us: int, pace: int) -> float:
    return 0.0 if elapsed_us > MEMORY_US else math.exp(-math.log(2) * max(elapsed_us, 0) / _HALF_LIVES_US[pace])


@subkernel
def _add(record: Record, time: int, seen: float, buyers: float, bought: float) -> None:
    if time - record.time > MEMORY_US:
        record.price = 0
    for pace in range(2):
        left = _left_after(time - record.time, pace)
        record.seen[pace] = record.seen[pace] * left + seen
        record.buyers[pace] = record.buyers[pace] * left + buyers
        record.bought[pace] = record.bought[pace] * left + bought
        if pace == _SLOW:
            record.log_sizes *= left
    record.time = max(record.time, time)
