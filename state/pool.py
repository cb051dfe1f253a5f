"""Records that kernels take and give back without allocating."""

from typing import Any, NamedTuple

import numpy as np

from models.kernels import Array, subkernel

NONE = -1  # in place of a record's index or an id's code
_USED, _FREE = range(2)


class Pool(NamedTuple):
    records: Array
    free: Array  # a stack of the indexes that were given back
    counts: Array  # how many records were ever used, and how many of them are free


def new_pool(dtype: np.dtype[Any]) -> Pool:
    return Pool(np.zeros(0, dtype), np.zeros(0, np.int32), np.zeros(2, np.int64))


def with_room(pool: Pool, count: int) -> Pool:
    """The pool, or a larger copy, from which `count` more records can be taken."""
    needed = in_use(pool) + count
    if needed <= len(pool.records):
        return pool
    # Only what was ever used is copied, so that the rest takes no memory until it is.
    size = max(needed, len(pool.records) * 3 // 2)
    return Pool(grown(ever_used(pool), size), grown(pool.free[: pool.counts[_FREE]], size), pool.counts)


def in_use(pool: Pool) -> int:
    return int(pool.counts[_USED] - pool.counts[_FREE])


def ever_used(pool: Pool) -> Array:
    return pool.records[: pool.counts[_USED]]


def grown(array: Array, length: int, fill: int = 0) -> Array:
    """The array, or a copy with at least that length. It grows by half at a time, so copying is linear in all."""
    if len(array) >= length:
        return array
    larger = np.zeros(max(length, len(array) * 3 // 2), array.dtype)
    # As bytes, because NumPy copies records field by field.
    larger[: len(array)].view(np.uint8)[:] = array.view(np.uint8)
    if fill:
        larger[len(array) :] = fill
    return larger


@subkernel
def take(pool: Pool) -> int:
    if pool.counts[_FREE]:
        pool.counts[_FREE] -= 1
        return int(pool.free[pool.counts[_FREE]])
    pool.counts[_USED] += 1
    return int(pool.counts[_USED] - 1)


@subkernel
def give_back(pool: Pool, index: int) -> None:
    pool.free[pool.counts[_FREE]] = index
    pool.counts[_FREE] += 1
