"""The durable form of the next-click counts: a snapshot, and the sessions counted since.

A click changes a row of up to a kilobyte, so it is much cheaper to store the click and count it again. A new snapshot
replaces the entries when they outweigh it. An entry's key is `NUMBER/KIND/PIECE/PIECES`.
"""

import pyarrow as pa

from models.next_click.graph import age, count
from state.next_counts import NextCounts
from state.packing import MAX_MESSAGE_BYTES, Delta, Saved, pack, unpack

_SNAPSHOT, _SESSIONS, _SESSIONS_AND_AGEING = "snapshot", "sessions", "sessions-and-ageing"
_BYTES_OF_AN_ENTRY = 8000  # it takes as long to load as this much more would
_BYTES_OF_AN_ITEM, _BYTES_OF_A_LINK = 70, 12


class JournalReader:
    """Takes keys in any order, and any number of times. The counts are always those of some entry."""

    def __init__(self) -> None:
        self.counts, self.next_number = NextCounts(), 0
        self._pieces: dict[int, dict[str, bytes]] = {}  # of the entries that cannot be applied yet

    def put(self, key: str, value: bytes) -> None:
        number = int(key.partition("/")[0])
        if number >= self.next_number:
            self._pieces.setdefault(number, {})[key] = value
            if self._whole_kind(number) == _SNAPSHOT:
                self.counts, self.next_number = NextCounts(self._take(number)), number + 1
                self._pieces = {later: pieces for later, pieces in self._pieces.items() if later > number}
            while kind := self._whole_kind(self.next_number):
                sessions = self.counts.coded(unpack(self._take(self.next_number)))
                count(self.counts.graph, sessions)
                if kind == _SESSIONS_AND_AGEING:
                    age(self.counts.graph)
                self.next_number += 1

    def _whole_kind(self, number: int) -> str | None:
        if number not in self._pieces:
            return None
        _, kind, _, pieces = next(iter(self._pieces[number])).split("/")
        return kind if len(self._pieces[number]) == int(pieces) else None

    def _take(self, number: int) -> bytes:
        return b"".join(value for _, value in sorted(self._pieces.pop(number).items()))


class Journal:
    def __init__(self, saved: Saved) -> None:
        reader, self._keys = JournalReader(), sorted(saved)
        for key in self._keys:
            reader.put(key, saved[key])
        self.counts, self._next_number = reader.counts, reader.next_number
        self._logged_bytes = sum(len(saved[key]) + _BYTES_OF_AN_ENTRY for key in saved if _SNAPSHOT not in key)
        self._unsaved: list[tuple[str, list[pa.Table]]] = []
        self._needs_snapshot = False

    def note_sessions(self, sequences: pa.Table, *, then_aged: bool) -> None:
        tables = self._unsaved.pop()[1] if self._unsaved and self._unsaved[-1][0] == _SESSIONS else []
        self._logged_bytes += sequences.nbytes + (0 if tables else _BYTES_OF_AN_ENTRY)
        self._unsaved.append((_SESSIONS_AND_AGEING if then_aged else _SESSIONS, [*tables, sequences]))
        sizes = self.counts.graph.sizes
        if self._needs_snapshot or self._logged_bytes > _BYTES_OF_AN_ITEM * len(sizes) + _BYTES_OF_A_LINK * sizes.sum():
            self.start_over()

    def start_over(self) -> None:
        """The next delta is a snapshot. So a run that stores nothing piles nothing up."""
        self._needs_snapshot, self._unsaved = True, []

    def take_delta(self) -> Delta:
        entries = [(kind, pack(pa.concat_tables(tables))) for kind, tables in self._unsaved]
        replaced: list[str] = []
        if self._needs_snapshot:
            entries, replaced, self._keys, self._logged_bytes = [(_SNAPSHOT, self.counts.packed())], self._keys, [], 0
        delta: Delta = {}
        for number, (kind, packed) in enumerate(entries, self._next_number):
            starts = range(0, len(packed), MAX_MESSAGE_BYTES)
            for piece, start in enumerate(starts):
                delta[f"{number:012d}/{kind}/{piece:06d}/{len(starts)}"] = packed[start : start + MAX_MESSAGE_BYTES]
        self._keys += delta
        self._next_number, self._unsaved, self._needs_snapshot = self._next_number + len(entries), [], False
        return delta | dict.fromkeys(replaced)
