"""Several logs as one sequence of events in time order."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from state.columns import TEXT, numbers_of
from streams.errors import InputError
from streams.events.schema import REJECTED
from streams.logs.reader import Log
from streams.logs.time_order import Numbers, TimeOrder

# The last two make the order, and so the scores, the same for any order of the rows.
_ORDER = ("time", "type", "session", "item", "user", "category")


class Timeline:
    def __init__(self, logs: list[Log]) -> None:
        self.logs = logs
        self.rejected = pa.concat_tables([REJECTED.empty_table(), *(log.rejected for log in logs)])
        self.skipped = sum((log.skipped for log in logs), Counter[str]())
        chunks = [(number, chunk) for number, log in enumerate(logs) for chunk in log.events.to_batches() if len(chunk)]
        self._chunks = [chunk for _, chunk in chunks]
        self._log_of_chunk = np.array([number for number, _ in chunks], np.int32)
        self._names = pa.array([log.name for log in logs], TEXT)
        self._releases = {log.release for log in logs}
        self._order = TimeOrder([chunk["time"].to_numpy() for chunk in self._chunks], self._release)
        self._starts = self._order.starts

    def __len__(self) -> int:
        return int(self._starts[-1])

    def batches(self, size: int, start: int = 0) -> Iterator[pa.Table]:
        """EVENTS, about `size` at a time, each with the `source` that it came from."""
        for rows, times, first in self._order.windows(start):
            yield from self._batches_of_window(rows, times, size, first)
            self._release()

    def _batches_of_window(self, rows: Numbers, times: Numbers, size: int, start: int) -> Iterator[pa.Table]:
        while start < len(rows):
            # Events of one instant are ordered by their text, so those at either edge are needed whole.
            low = int(np.searchsorted(times, times[start]))
            high = int(np.searchsorted(times, times[min(start + size, len(rows)) - 1], "right"))
            events = self._gather(np.sort(rows[low:high]))
            order = pc.sort_indices(events, [(name, "ascending") for name in _ORDER if not _is_null(events[name])])
            # A batch takes in the rest of its last instant, unless that would double it.
            for places in np.array_split(numbers_of(order)[start - low :], max((high - start) // size, 1)):
                columns = [pa.nulls(len(places), c.type) if _is_null(c) else c.take(places) for c in events.columns]
                yield pa.table(columns, schema=events.schema)
            start = high

    def refuse_if_empty(self) -> None:
        if len(self):
            return
        seen = ", ".join(f"{name!r} ({count:,})" for name, count in self.skipped.most_common(20))
        raise InputError(
            f"No row is a click, cart or buy. The types seen are {seen}. Say what one means with --type NAME=click."
            if seen
            else f"There are no events in {', '.join(log.name for log in self.logs)}."
        )

    def _release(self) -> None:
        for release in self._releases:
            release()

    def _gather(self, ascending: Numbers) -> pa.Table:
        """Chunk by chunk: Arrow's own `take` would first copy the whole log into one."""
        bounds, parts = np.searchsorted(ascending, self._starts), []
        for chunk in np.flatnonzero(np.diff(bounds)):
            rows = ascending[bounds[chunk] : bounds[chunk + 1]] - self._starts[chunk]
            is_run = rows[-1] - rows[0] + 1 == len(rows)
            parts.append(self._chunks[chunk].slice(rows[0], len(rows)) if is_run else self._chunks[chunk].take(rows))
        chunks = np.repeat(np.arange(len(self._chunks), dtype=np.int32), np.diff(bounds))
        sources = pa.DictionaryArray.from_arrays(self._log_of_chunk[chunks], self._names)
        return pa.Table.from_batches(parts).combine_chunks().append_column("source", sources)


def _is_null(column: pa.ChunkedArray) -> bool:
    return bool(column.null_count == len(column))


def without_repeats(logs: list[Log], known_digests: Iterable[str] = ()) -> tuple[list[Log], list[str]]:
    """The logs whose text is new, and the names of the others."""
    seen, new, repeated = set(known_digests), [], []
    for log in logs:
        if log.digest in seen and len(log.events):
            repeated.append(log.name)
        else:
            seen.add(log.digest)
            new.append(log)
    return new, repeated
