"""Columns of text in the form that kernels can read, and the one hash of an id."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from models.kernels import Array, kernel, subkernel, view_subkernel
from state.columns import TEXT, one_chunk

_SEED = 0x9747B28C
_MIX = 0x5BD1E995
_WORD = 0xFFFFFFFF


class Texts(NamedTuple):
    """Text i is `data[offsets[i]:offsets[i + 1]]`. A missing one is empty."""

    offsets: Array
    data: Array


def texts_of(column: pa.Array | pa.ChunkedArray) -> Texts:
    array = one_chunk(column)
    if not len(array):
        array = pa.array([], TEXT)
    _, offsets, data = (array.fill_null("") if array.null_count else array).buffers()
    start = 0 if array.null_count else array.offset
    texts = Texts(np.frombuffer(offsets, np.int64)[start : start + len(array) + 1], np.frombuffer(data, np.uint8))
    # Numba would compile each kernel a second time for writable buffers.
    texts.offsets.flags.writeable = texts.data.flags.writeable = False
    return texts


def shards_of(column: pa.Array | pa.ChunkedArray, shard_count: int) -> Array:
    """The partition that Kafka's Java producer picks for each text as a key."""
    return hashes_of(texts_of(column)) % shard_count


def hashes_of(texts: Texts) -> Array:
    hashes = np.empty(len(texts.offsets) - 1, np.int32)
    _hash_each(texts, hashes)
    return hashes


@view_subkernel
def text_at(texts: Texts, index: int) -> Array:
    return texts.data[texts.offsets[index] : texts.offsets[index + 1]]


@subkernel
def compare(left: Array, right: Array) -> int:
    """Negative, zero or positive as the left text sorts before, with or after the right one."""
    for place in range(min(len(left), len(right))):
        if left[place] != right[place]:
            return -1 if left[place] < right[place] else 1
    return len(left) - len(right)


@subkernel
def _murmur2(text: Array) -> int:
    """The 31 bits of MurmurHash2 that Kafka's Java producer partitions by."""
    state = (_SEED ^ len(text)) & _WORD
    whole = len(text) & ~3
    for start in range(0, whole, 4):
        word = (_little_endian(text, start, start + 4) * _MIX) & _WORD
        state = ((state * _MIX) ^ ((word ^ (word >> 24)) * _MIX)) & _WORD
    if whole < len(text):
        state = ((state ^ _little_endian(text, whole, len(text))) * _MIX) & _WORD
    state = ((state ^ (state >> 13)) * _MIX) & _WORD
    return (state ^ (state >> 15)) & 0x7FFFFFFF


@subkernel
def _little_endian(text: Array, start: int, end: int) -> int:
    word = 0
    for place in range(end - start):
        word |= int(np.int64(text[start + place])) << (8 * place)
    return word


@kernel
def _hash_each(texts: Texts, hashes: Array) -> None:
    for index in range(len(hashes)):
        hashes[index] = _murmur2(text_at(texts, index))
