"""The features of a session so far. BASIC and TEMPORAL are those of Chen et al.

The live model leaves TEMPORAL out: from a few days of sessions, trees learn it as a calendar of past accidents.
`state.sessions.features` computes the row once, at the event, for scoring and for training alike.
"""

import numpy as np

from models.kernels import Array

BASIC = ("clicks", "max_clicks", "time_span", "max_span", "items", "category_s", "category_0", "category_1_to_12")
TEMPORAL = ("day_of_year", "day_of_week", "month", "hour")

# What is known of one item at a click. Rates are multiples of the shop's own.
ITEM_FEATURES = ("buyer_rate", "buy_rate", "recent_buy_rate", "session_size", "popularity", "trend", "price")
BUYER_RATE, BUY_RATE, RECENT_BUY_RATE, SESSION_SIZE, POPULARITY, TREND, PRICE = range(len(ITEM_FEATURES))
_ITEM_MEANINGS = (
    "rate of visitors who buy anything",
    "buy rate",
    "buy rate in the last hours",
    "number of items in its visitors' sessions",
    "popularity",
    "rise in popularity",
    "price",
)


def _item_group(prefix: str, wording: str) -> dict[str, str]:
    return {f"{prefix}_{name}": wording.format(text) for name, text in zip(ITEM_FEATURES, _ITEM_MEANINGS, strict=True)}


MEANINGS = {
    "clicks": "clicks",
    "max_clicks": "most clicks on one item",
    "time_span": "seconds since the session began",
    "max_span": "most seconds on one item",
    "items": "distinct items",
    "category_s": "items in category S",
    "category_0": "items in category 0",
    "category_1_to_12": "items in categories 1 to 12",
    "popular_items": "temporally popular items",
    "carts": "cart events",
    "clicks_since_cart": "clicks since the last cart event",
    "returns": "returns to an earlier item",
    "repeats": "clicks on the same item again",
    "items_clicked_again": "items clicked more than once",
    "blank_clicks": "clicks without an item",
    "pause": "seconds since the event before",
    "previous_pause": "seconds of the pause before that",
    "typical_pause": "mean logarithm of the pauses",
    "brief_pauses": "pauses under 15 seconds",
    "reading_pauses": "pauses of 1 to 10 minutes",
    "longest_pause": "longest pause in seconds",
    "mean_pause": "mean pause in seconds",
    "item_clicks": "clicks on this item",
    "item_span": "seconds on this item",
    "expected_buys": "buy rates, summed over the clicks",
    "dwelt_buy_rate": "buy rate of the items, weighted by time on them",
    **_item_group("item", "this item's {}"),
    **_item_group("mean", "the items' mean {}"),
    **_item_group("max", "the items' highest {}"),
}
FEATURES = tuple(MEANINGS)
WIDTH = len(FEATURES)
# A session is trained on at its last scored event, and at up to this many drawn evenly from the others.
EARLIER_ROWS = 3
CLICKS, MAX_CLICKS, TIME_SPAN, MAX_SPAN, ITEMS, CATEGORY_S, CATEGORY_0, CATEGORY_1_TO_12 = range(8)
POPULAR_ITEMS, CARTS, CLICKS_SINCE_CART, RETURNS, REPEATS, ITEMS_CLICKED_AGAIN, BLANK_CLICKS = range(8, 15)
PAUSE, PREVIOUS_PAUSE, TYPICAL_PAUSE, BRIEF_PAUSES, READING_PAUSES, LONGEST_PAUSE, MEAN_PAUSE = range(15, 22)
ITEM_CLICKS, ITEM_SPAN, EXPECTED_BUYS, DWELT_BUY_RATE = range(22, 26)
OF_THIS_ITEM, MEAN_OF_ITEMS, MAX_OF_ITEMS = (FEATURES.index(f"{name}_buyer_rate") for name in ("item", "mean", "max"))

# The basic feature that counts a category's items. The names are those of the YOOCHOOSE log.
CATEGORY_FEATURES = {"S": CATEGORY_S, "0": CATEGORY_0} | {str(number): CATEGORY_1_TO_12 for number in range(1, 13)}


def temporal_features(local_time_us: Array) -> Array:
    """A row of TEMPORAL for each time. Weeks start on Monday, as day 0.

    >>> temporal_features(np.array(["2014-04-01T03:02"], "M8[us]").view("i8")).tolist()
    [[91.0, 1.0, 4.0, 3.0]]
    """
    distinct, places = np.unique(local_time_us // 3_600_000_000, return_inverse=True)
    hours = distinct.view("M8[h]")
    days = hours.astype("M8[D]")
    columns = (
        (days - days.astype("M8[Y]")).view("i8") + 1,
        (days.view("i8") + 3) % 7,
        days.astype("M8[M]").view("i8") % 12 + 1,
        distinct % 24,
    )
    return np.stack(columns, axis=1, dtype=np.float32)[places]
