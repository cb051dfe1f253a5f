"""Text ids as small integers, which never leave the table's owner."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from models.kernels import Array, kernel, offsets_of, subkernel, view_subkernel
from models.prefetch import prefetch
from state.columns import TEXT
from state.pool import NONE, Pool, ever_used, give_back, grown, in_use, new_pool, take, with_room
from state.texts import Texts, compare, hashes_of, text_at, texts_of

_SPAN = np.dtype([("start", "i8"), ("length", "i4"), ("hash", "u4")])  # a released code has length 0
_LOOKAHEAD = 8


class Ids(NamedTuple):
    spans: Pool  # indexed by code
    buckets: Array  # codes by hash, with linear probing
    data: Array
    data_used: Array


class IdTable:
    def __init__(self) -> None:
        self.arrays = Ids(new_pool(_SPAN), _buckets_for(0), np.zeros(0, np.uint8), np.zeros(1, np.int64))

    def __len__(self) -> int:
        return in_use(self.arrays.spans)

    @property
    def code_limit(self) -> int:
        """The length of an array that every code can index."""
        return len(ever_used(self.arrays.spans))

    def intern(self, column: pa.Array | pa.ChunkedArray) -> Array:
        """The code of each text, NONE for a missing one."""
        texts, codes = texts_of(column), np.empty(len(column), np.int32)
        ids = self.arrays
        self.arrays = ids._replace(
            spans=with_room(ids.spans, len(codes)),
            data=grown(ids.data, ids.data_used[0] + texts.offsets[-1] - texts.offsets[0]),
        )
        done, hashes = 0, hashes_of(texts)
        while (done := _intern(self.arrays, texts, hashes, done, len(self), codes)) < len(codes):
            self._rehash()
        return codes

    def texts(self, codes: Array) -> pa.Array:
        present = codes != NONE
        if not present.any():
            return pa.nulls(len(codes), TEXT)
        offsets = offsets_of(self.arrays.spans.records["length"][codes] * present)
        data = np.empty(offsets[-1], np.uint8)
        _copy_texts(self.arrays, np.ascontiguousarray(codes, np.int32), data)
        validity = None if present.all() else pa.py_buffer(np.packbits(present, bitorder="little"))
        return pa.Array.from_buffers(TEXT, len(codes), [validity, pa.py_buffer(offsets), pa.py_buffer(data)])

    def hashes(self, codes: Array) -> Array:
        return np.asarray(self.arrays.spans.records["hash"][codes])

    def retain(self, *wanted: Array) -> None:
        """Forget every id but these. Their codes stay as they are; the others are handed out again."""
        keep = np.zeros(self.code_limit + 1, np.bool_)  # the spare place takes NONE
        for codes in wanted:
            keep[codes] = True
        data = np.zeros(ever_used(self.arrays.spans)["length"][keep[:-1]].sum(), np.uint8)
        _compact(self.arrays, keep[:-1], data)
        self.arrays = self.arrays._replace(data=data)
        self._rehash()

    def _rehash(self) -> None:
        self.arrays = self.arrays._replace(buckets=_buckets_for(len(self)))
        _fill_buckets(self.arrays, self.code_limit)


def _buckets_for(count: int) -> Array:
    return np.full(1 << (4 * count + 64).bit_length(), NONE, np.int32)


@view_subkernel
def text_of(ids: Ids, code: int) -> Array:
    span = ids.spans.records[code]
    return ids.data[span.start : span.start + span.length]


@subkernel
def sorts_before(ids: Ids, left: int, right: int) -> bool:
    return compare(text_of(ids, left), text_of(ids, right)) < 0


@subkernel
def _bucket_of(ids: Ids, hashed: int) -> int:
    """By the high bits: the low ones chose the shard, and are much the same for all its ids."""
    return (hashed * len(ids.buckets)) >> 31


@subkernel
def _stands_for(ids: Ids, code: int, hashed: int, text: Array) -> bool:
    if ids.spans.records[code].hash != hashed:
        return False
    return compare(text_of(ids, code), text) == 0


@subkernel
def _look_ahead(ids: Ids, hashes: Array, index: int) -> None:
    """A lookup is three reads that each need the one before. So they are asked for in steps, for later texts."""
    if index + 3 * _LOOKAHEAD < len(hashes):
        prefetch(ids.buckets, _bucket_of(ids, hashes[index + 3 * _LOOKAHEAD]))
        prefetch(ids.spans.records, max(ids.buckets[_bucket_of(ids, hashes[index + 2 * _LOOKAHEAD])], 0))
        prefetch(ids.data, ids.spans.records[max(ids.buckets[_bucket_of(ids, hashes[index + _LOOKAHEAD])], 0)].start)


@kernel
def _intern(ids: Ids, texts: Texts, hashes: Array, first: int, count: int, codes: Array) -> int:
    """Returns the index at which the buckets got too full to go on."""
    mask = len(ids.buckets) - 1
    for index in range(first, len(codes)):
        _look_ahead(ids, hashes, index)
        text = text_at(texts, index)
        if not len(text):
            codes[index] = NONE
            continue
        if 2 * count > mask:
            return index
        hashed = hashes[index]
        bucket = _bucket_of(ids, hashed)
        while ids.buckets[bucket] != NONE and not _stands_for(ids, ids.buckets[bucket], hashed, text):
            bucket = (bucket + 1) & mask
        if ids.buckets[bucket] == NONE:
            ids.buckets[bucket] = take(ids.spans)
            span = ids.spans.records[ids.buckets[bucket]]
            span.start, span.length, span.hash = ids.data_used[0], len(text), hashed
            ids.data_used[0] = _append(text, ids.data, span.start)
            count += 1
        codes[index] = ids.buckets[bucket]
    return len(codes)


@subkernel
def _append(text: Array, data: Array, used: int) -> int:
    for place in range(len(text)):
        data[used + place] = text[place]
    return used + len(text)


@kernel
def _copy_texts(ids: Ids, codes: Array, data: Array) -> None:
    used = 0
    for index in range(len(codes)):
        if index + _LOOKAHEAD < len(codes) and codes[index + _LOOKAHEAD] != NONE:
            prefetch(ids.data, ids.spans.records[codes[index + _LOOKAHEAD]].start)
        if codes[index] != NONE:
            used = _append(text_of(ids, codes[index]), data, used)


@kernel
def _compact(ids: Ids, keep: Array, data: Array) -> None:
    used = 0
    for code in range(len(keep)):
        span = ids.spans.records[code]
        if keep[code]:
            used = _append(text_of(ids, code), data, used)
            span.start = used - span.length
        elif span.length:
            span.length = 0
            give_back(ids.spans, code)
    ids.data_used[0] = used


@kernel
def _fill_buckets(ids: Ids, code_limit: int) -> None:
    mask = len(ids.buckets) - 1
    for code in range(code_limit):
        if ids.spans.records[code].length:
            bucket = _bucket_of(ids, ids.spans.records[code].hash)
            while ids.buckets[bucket] != NONE:
                bucket = (bucket + 1) & mask
            ids.buckets[bucket] = code
