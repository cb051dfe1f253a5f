"""What the tables take in: Arrow columns, with text in one type and event types as numbers."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

TEXT = pa.large_string()
TYPE_NAMES = ("click", "cart", "buy")
CLICK, CART, BUY = range(len(TYPE_NAMES))
DAY_US = 86_400_000_000


def one_chunk(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def numbers_of(column: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
    """A writable copy: Numba would compile each kernel a second time for read-only arrays."""
    return np.array(one_chunk(column).to_numpy(zero_copy_only=False))
