"""How open sessions are laid out in memory. SESSION, FEATURE_ROWS and ENTRY records are also their stored form."""

from typing import NamedTuple

import numpy as np

from models.kernels import Array
from models.purchase_features import EARLIER_ROWS, ITEM_FEATURES, WIDTH
from state.columns import DAY_US
from state.ids import Ids
from state.pool import Pool

LONGEST_SESSION_US = DAY_US
# A day can be 23 hours long, so a session within the limit can touch three.
DAYS_OF_A_SESSION = 3
TRAIL_CLICKS = 32

SESSION = np.dtype(
    [
        ("serial", "<i8"),  # names it in the store; 0 in a free slot
        ("touched", "<i8"),  # the number of its latest event, which orders closed sessions whatever the batches were
        ("start", "<i8"),
        ("end", "<i8"),
        ("arrived", "<i8"),  # wall time of its latest event
        ("clicks", "<i8"),
        ("scored", "<i8"),  # clicks and carts before any buy
        ("user_time", "<i8"),
        ("last_click_time", "<i8"),
        ("scored_time", "<i8"),
        ("trail", "<i4", TRAIL_CLICKS),  # the items of its latest clicks, oldest first
        ("trail_length", "<i4"),
        ("first_entry", "<i4", 3),  # these three are indexed by event type
        ("entry_count", "<i4", 3),
        ("overflowed", "u1", 3),
        ("purchased", "?"),
        ("slot", "<i4"),
        ("id", "<i4"),
        ("next_of_id", "<i4"),
        ("user", "<i4"),
        ("last_item", "<i4"),
        ("end_day", "<i4"),
        ("unsaved", "?"),
        ("stored", "?"),
    ],
    align=True,
)

# A session's features at its last scored event, and at some before. They are most of its size, and mostly not needed.
FEATURE_ROWS = np.dtype([("last", "<f4", WIDTH), ("earlier", "<f4", (EARLIER_ROWS, WIDTH))])

# A distinct item that a session clicked, carted or bought.
ENTRY = np.dtype(
    [
        ("first_time", "<i8"),
        ("dwell", "<i8"),
        ("item", "<i4"),  # NONE in a free entry
        ("next", "<i4"),
        ("clicks", "<i4"),
        ("days", "<i4", DAYS_OF_A_SESSION),  # on which it counts towards popularity
        ("features", "<f4", len(ITEM_FEATURES)),  # as of its last click
        ("category", "i1"),  # the basic feature that counts it, or NONE
    ],
    align=True,
)

TALLY = np.dtype([("events", "i8"), ("popularity_changes", "i8"), ("deleted", "i8")])


class Rules(NamedTuple):
    gap_us: int
    max_viewed: int
    max_bought: int  # limits the carted items too


class Arrivals(NamedTuple):
    """A batch of events, with ids as codes."""

    session: Array
    user: Array
    item: Array
    type: Array
    category: Array
    price: Array  # 0 if unknown
    time: Array
    local_time: Array
    arrived: Array


class Sessions(NamedTuple):
    """All that the kernels work on."""

    slots: Pool
    feature_rows: Array  # by slot
    entries: Pool
    first_of_id: Array  # heads a chain, latest first: an id has several open sessions while the clock lags
    items: Ids
    users: Ids
    rules: Rules
    tally: Array  # one TALLY
    popularity_changes: Array  # rows of day, item, count
    deleted: Array  # serials that have to leave the store


class Known(NamedTuple):
    """What has been learned of the items, by their codes."""

    items: Array  # STATISTICS
    shop: Array
    is_popular: Array


class Progress(NamedTuple):
    """Each event's session as it stood just after it. With no rows, nothing is recorded."""

    clicks: Array
    user: Array
    purchased_before: Array
    features: Array
