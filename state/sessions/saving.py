"""Open sessions in the store: one value each, with text in place of codes, deleted when the session closes."""

from itertools import chain, pairwise

import msgspec
import numpy as np
import pyarrow as pa

from models.kernels import Array, Record, offsets_of
from state.columns import BUY, TEXT
from state.packing import Delta, Saved
from state.pool import NONE
from state.sessions.layout import ENTRY, FEATURE_ROWS, SESSION
from state.sessions.table import Entries, SessionTable, in_trails

_SavedEntries = tuple[bytes, list[str]]
# The SESSION record, its id, user, last item, trail and feature rows, and its clicked, carted and bought entries.
_SavedSession = tuple[bytes, str, str | None, str | None, list[str], bytes, _SavedEntries, _SavedEntries, _SavedEntries]
_ROW_BYTES = FEATURE_ROWS["last"].itemsize

_decode = msgspec.msgpack.Decoder(_SavedSession).decode
_encode = msgspec.msgpack.Encoder().encode


def take_delta(table: SessionTable) -> Delta:
    tally = table.arrays.tally[0]
    delta: Delta = dict.fromkeys(map(str, table.arrays.deleted[: tally["deleted"]].tolist()))
    tally["deleted"] = 0
    slots = np.flatnonzero(table.slots["unsaved"])
    if len(slots):
        table.slots["unsaved"][slots], table.slots["stored"][slots] = False, True
        sessions, entries = table.extract(slots)
        trails = table.trails(sessions).to_pylist()
        sessions["trail"] = 0
        values = zip(
            _records(sessions, list(range(len(slots) + 1))),
            table.ids.texts(sessions["id"]).to_pylist(),
            table.users.texts(sessions["user"]).to_pylist(),
            table.items.texts(sessions["last_item"]).to_pylist(),
            trails,
            _rows_in_use(table, sessions),
            *(_saved_entries(table, of_type) for of_type in entries),
            strict=True,
        )
        delta.update(zip(map(str, sessions["serial"].tolist()), map(_encode, values), strict=True))
    return delta


def session_id_of(value: bytes) -> str:
    return str(_decode(value)[1])


def record_of(value: bytes) -> tuple[Record, Array]:
    """The SESSION record, whose codes mean nothing here, and its last row of features."""
    saved = _decode(value)
    return np.frombuffer(saved[0], SESSION)[0], np.frombuffer(saved[5][:_ROW_BYTES], np.float32)


def load(table: SessionTable, saved: Saved) -> None:
    """Fill an empty table."""
    if not saved:
        return
    records, ids, users, last_items, trails, rows, *lists = zip(*map(_decode, saved.values()), strict=True)
    sessions = np.frombuffer(bytearray().join(records), SESSION)
    sessions["slot"] = np.arange(len(sessions))
    sessions["id"] = table.ids.intern(pa.array(ids, TEXT))
    sessions["user"] = table.users.intern(pa.array(users, TEXT))
    sessions["last_item"] = table.items.intern(pa.array(last_items, TEXT))
    sessions["trail"][in_trails(sessions)] = table.items.intern(pa.array(list(chain(*trails)), TEXT))
    by_type = list(chain(*lists))
    entries = np.frombuffer(bytearray().join(packed for packed, _ in by_type), ENTRY)
    entries["item"] = table.items.intern(pa.array(list(chain.from_iterable(items for _, items in by_type)), TEXT))

    # Each list heads at its newest entry, as when it was built.
    counts = sessions["entry_count"].T.ravel()
    offsets = offsets_of(counts)
    entries["next"] = np.arange(len(entries)) - 1
    entries["next"][offsets[:-1][counts > 0]] = NONE
    sessions["first_entry"] = np.where(counts > 0, offsets[1:] - 1, NONE).reshape(BUY + 1, -1).T

    table.reserve(len(sessions), len(entries))
    whole_rows = b"".join(used.ljust(FEATURE_ROWS.itemsize, b"\0") for used in rows)
    table.arrays.feature_rows[: len(sessions)] = np.frombuffer(whole_rows, FEATURE_ROWS)
    first_of_id = table.arrays.first_of_id
    oldest_first = np.argsort(sessions["start"])
    for slot, id_code in zip(oldest_first.tolist(), sessions["id"][oldest_first].tolist(), strict=True):
        sessions["next_of_id"][slot], first_of_id[id_code] = first_of_id[id_code], slot
    for pool, loaded in ((table.arrays.slots, sessions), (table.arrays.entries, entries)):
        pool.records[: len(loaded)] = loaded
        pool.counts[:] = len(loaded), 0


def _rows_in_use(table: SessionTable, sessions: Array) -> list[bytes]:
    packed = table.arrays.feature_rows.take(sessions["slot"]).tobytes()
    starts = np.arange(len(sessions)) * FEATURE_ROWS.itemsize
    ends = starts + np.minimum(sessions["scored"] * _ROW_BYTES, FEATURE_ROWS.itemsize)
    return [packed[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]


def _saved_entries(table: SessionTable, entries: Entries) -> list[_SavedEntries]:
    offsets = entries.offsets.tolist()
    items = table.items.texts(entries.records["item"]).to_pylist()
    texts = [items[start:end] for start, end in pairwise(offsets)]
    return list(zip(_records(entries.records, offsets), texts, strict=True))


def _records(records: Array, offsets: list[int]) -> list[bytes]:
    packed, size = records.tobytes(), records.itemsize
    return [packed[start * size : end * size] for start, end in pairwise(offsets)]
