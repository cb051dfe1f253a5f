"""The latest rows of a stream, stored in the chunks in which they came."""

from collections import deque

import pyarrow as pa

from state.packing import Delta, Saved, pack, unpack


class RowQueue:
    def __init__(self, schema: pa.Schema, saved: Saved) -> None:
        self._schema = schema
        self._chunks = deque((key, unpack(saved[key])) for key in sorted(saved))
        self._size = sum(len(rows) for _, rows in self._chunks)
        self._next_number = int(self._chunks[-1][0]) + 1 if self._chunks else 0
        self._unsaved: dict[str, pa.Table | None] = {}

    def __len__(self) -> int:
        return self._size

    def append(self, rows: pa.Table) -> None:
        if len(rows):
            key = f"{self._next_number:012d}"
            self._chunks.append((key, rows))
            self._unsaved[key] = rows
            self._next_number, self._size = self._next_number + 1, self._size + len(rows)

    def latest(self, count: int) -> pa.Table:
        parts: list[pa.Table] = []
        for _, rows in reversed(self._chunks):
            if count <= 0:
                break
            parts.append(rows.slice(max(len(rows) - count, 0)))
            count -= len(rows)
        return pa.concat_tables(reversed(parts)) if parts else self._schema.empty_table()

    def keep(self, count: int) -> None:
        """Drop the chunks that hold none of the latest `count` rows."""
        while self._chunks and self._size - len(self._chunks[0][1]) >= count:
            key, rows = self._chunks.popleft()
            self._size -= len(rows)
            if self._unsaved.pop(key, None) is None:
                self._unsaved[key] = None

    def take_delta(self) -> Delta:
        unsaved, self._unsaved = self._unsaved, {}
        return {key: None if rows is None else pack(rows) for key, rows in unsaved.items()}
