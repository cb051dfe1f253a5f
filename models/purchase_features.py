"""The features of Chen et al. for a session so far. Training and scoring both get their matrix here."""

from typing import NamedTuple

import numpy as np

from models.kernels import Array, kernel

BASIC = ("clicks", "max_clicks", "time_span", "max_span", "items", "category_s", "category_0", "category_1_to_12")
CLICKS, MAX_CLICKS, TIME_SPAN, MAX_SPAN, ITEMS, CATEGORY_S, CATEGORY_0, CATEGORY_1_TO_12 = range(len(BASIC))
TEMPORAL = ("day_of_year", "day_of_week", "month", "hour")
DENSE_WIDTH = len(BASIC) + len(TEMPORAL)

# The basic feature that counts a category's items. The names are those of the YOOCHOOSE log.
CATEGORY_FEATURES = {"S": CATEGORY_S, "0": CATEGORY_0} | {str(number): CATEGORY_1_TO_12 for number in range(1, 13)}


class Visits(NamedTuple):
    """Sessions as they stood at a click."""

    basic: Array  # a row of BASIC each
    local_time_us: Array
    offsets: Array
    popular: Array  # the model's column for each temporally popular item of a visit, or -1 if it has none


class SparseRows(NamedTuple):
    """A matrix in compressed sparse row form."""

    values: Array
    columns: Array
    offsets: Array


def feature_matrix(visits: Visits) -> SparseRows:
    """Basic and temporal features, then a 1 for each clicked item that is temporally popular (their equation 1)."""
    dense = np.hstack([visits.basic, temporal_features(visits.local_time_us)])
    room = dense.size + len(visits.popular)
    rows = SparseRows(np.empty(room, np.float32), np.empty(room, np.int32), np.zeros(len(dense) + 1, np.int32))
    _fill_rows(dense, visits.offsets, visits.popular, rows)
    used = rows.offsets[-1]
    return SparseRows(rows.values[:used], rows.columns[:used], rows.offsets)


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


@kernel
def _fill_rows(dense: Array, offsets: Array, popular: Array, rows: SparseRows) -> None:
    used = 0
    for row in range(len(dense)):
        for column in range(DENSE_WIDTH):
            rows.values[used], rows.columns[used] = dense[row, column], column
            used += 1
        for place in range(offsets[row], offsets[row + 1]):
            if popular[place] >= 0:
                rows.values[used], rows.columns[used] = 1, DENSE_WIDTH + popular[place]
                used += 1
        rows.offsets[row + 1] = used
