"""Each day's leading items, and from them the temporally popular items."""

from itertools import pairwise

import numpy as np
import pyarrow as pa

from models.kernels import Array
from state.columns import one_chunk
from state.counts import CountTable, leaders
from state.ids import IdTable
from streams.engine.records import TRENDING, lists_of_structs, table_of

LEADERS_A_DAY = 250  # k of the temporally popular items


def daily_leaders(popularity: CountTable, days: Array, ids: IdTable) -> pa.Table:
    rows = popularity.read(days)
    # Knowing the lowest count that can lead spares sorting the rest.
    lowest = [
        np.partition(counts, -LEADERS_A_DAY)[-LEADERS_A_DAY] if len(counts) > LEADERS_A_DAY else 1
        for counts in (rows.counts[start:end] for start, end in pairwise(rows.offsets))
    ]
    best = leaders(rows, np.array(lowest), LEADERS_A_DAY, ids.arrays)
    items = lists_of_structs(best.offsets, item=ids.texts(best.columns), sessions=best.counts.astype(np.int64))
    return table_of(TRENDING, day=days.astype(np.int32), items=items)


def recent_days(today: int) -> Array:
    """Early in a day its own counts say little, so the day before counts as recent too."""
    return np.arange(max(today - 1, 0), today + 1)


def temporally_popular(recent_leaders: pa.Table) -> pa.Array:
    return one_chunk(recent_leaders["items"]).flatten().field("item").unique()
