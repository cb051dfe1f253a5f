"""From each day's leading items to the temporally popular items."""

import numpy as np
import pyarrow as pa

from models.kernels import Array
from state.columns import one_chunk

LEADERS_A_DAY = 250  # k of the temporally popular items


def recent_days(today: int) -> Array:
    """Early in a day its own counts say little, so the day before counts as recent too."""
    return np.arange(max(today - 1, 0), today + 1)


def temporally_popular(leaders: pa.Table) -> pa.Array:
    """`leaders` are the TRENDING records of the recent days."""
    return one_chunk(leaders["items"]).flatten().field("item").unique()
