"""Open sessions in the store: one value each, with text in place of codes, deleted when the session closes."""

from itertools import chain, pairwise

import msgspec
import numpy as np
import pyarrow as pa

from models.kernels import Array, offsets_of
from state.columns import BUY, TEXT
from state.packing import Delta, Saved
from state.pool import NONE
from state.sessions.layout import ENTRY, SESSION
from state.sessions.table import Entries, SessionTable, has_earlier_rows, in_trails

_SavedEntries = tuple[bytes, list[str]]
# The SESSION record, its id, user, last item and trail, and its clicked, carted and bought entries.
_SavedSession = tuple[bytes, str, str | None, str | None, list[str], _SavedEntries, _SavedEntries, _SavedEntries]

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
        # What an earlier session left in unused rows would only make the value compress worse.
        sessions["earlier_rows"][~has_earlier_rows(sessions)] = 0
        trails = table.trails(sessions).to_pylist()
        sessions["trail"] = 0
        values = zip(
            _records(sessions, list(range(len(slots) + 1))),
            table.ids.texts(sessions["id"]).to_pylist(),
            table.users.texts(sessions["user"]).to_pylist(),
            table.items.texts(sessions["last_item"]).to_pylist(),
            trails,
            *(_saved_entries(table, of_type) for of_type in entries),
            strict=True,
        )
        delta.update(zip(map(str, sessions["serial"].tolist()), map(_encode, values), strict=True))
    return delta


def session_id_of(value: bytes) -> str:
    return str(_decode(value)[1])


def record_of(value: bytes) -> Array:
    """The SESSION record alone. Its codes mean nothing here."""
    return np.frombuffer(_decode(value)[0], SESSION)


def load(table: SessionTable, saved: Saved) -> None:
    """Fill an empty table."""
    if not saved:
        return
    records, ids, users, last_items, trails, *lists = zip(*map(_decode, saved.values()), strict=True)
    sessions = np.frombuffer(bytearray().join(records), SESSION)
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
    first_of_id = table.arrays.first_of_id
    oldest_first = np.argsort(sessions["start"])
    for slot, id_code in zip(oldest_first.tolist(), sessions["id"][oldest_first].tolist(), strict=True):
        sessions["next_of_id"][slot], first_of_id[id_code] = first_of_id[id_code], slot
    for pool, loaded in ((table.arrays.slots, sessions), (table.arrays.entries, entries)):
        pool.records[: len(loaded)] = loaded
        pool.counts[:] = len(loaded), 0


def _saved_entries(table: SessionTable, entries: Entries) -> list[_SavedEntries]:
    offsets = entries.offsets.tolist()
    items = table.items.texts(entries.records["item"]).to_pylist()
    texts = [items[start:end] for start, end in pairwise(offsets)]
    return list(zip(_records(entries.records, offsets), texts, strict=True))


def _records(records: Array, offsets: list[int]) -> list[bytes]:
    packed, size = records.tobytes(), records.itemsize
    return [packed[start * size : end * size] for start, end in pairwise(offsets)]
