"""Several logs as one sequence of events in time order."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from state.columns import TEXT, TYPE_NAMES, numbers_of
from streams.errors import InputError
from streams.events.schema import EVENTS, REJECTED
from streams.logs.reader import Log

# After time and type. The last two make the order, and so the scores, the same for any order of the rows.
_TIE_BREAKERS = ("session", "item", "user", "category")


class Timeline:
    def __init__(self, logs: list[Log]) -> None:
        self.logs = logs
        self.rejected = pa.concat_tables([REJECTED.empty_table(), *(log.rejected for log in logs)])
        self.skipped = sum((log.skipped for log in logs), Counter[str]())
        chunks = [(log.name, chunk) for log in logs for chunk in log.events.to_batches() if len(chunk)]
        self._chunks = [chunk for _, chunk in chunks]
        self._sources = pa.array([name for name, _ in chunks], TEXT)
        self._starts = np.cumsum([0, *map(len, self._chunks)])
        self._order = self._time_order()

    def __len__(self) -> int:
        return len(self._order)

    def batches(self, size: int, start: int = 0) -> Iterator[pa.Table]:
        """EVENTS, each with the `source` that it came from."""
        for first in range(start, len(self), size):
            rows = self._order[first : first + size]
            yield self._take(rows, EVENTS.names).append_column("source", self._sources.take(self._chunk_of(rows)))

    def refuse_if_empty(self) -> None:
        if len(self):
            return
        seen = ", ".join(f"{name!r} ({count:,})" for name, count in self.skipped.most_common(20))
        raise InputError(
            f"No row is a click, cart or buy. The types seen are {seen}. Say what one means with --type NAME=click."
            if seen
            else f"There are no events in {', '.join(log.name for log in self.logs)}."
        )

    def _time_order(self) -> NDArray[np.int64]:
        keys = np.concatenate(
            [np.zeros(0, np.int64)]
            + [numbers_of(chunk["time"]) * len(TYPE_NAMES) + numbers_of(chunk["type"]) for chunk in self._chunks]
        )
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        same_as_next = keys[1:] == keys[:-1]
        tied = np.flatnonzero(np.r_[same_as_next, False] | np.r_[False, same_as_next])
        if len(tied):
            ties = self._take(order[tied], list(_TIE_BREAKERS)).append_column("key", pa.array(keys[tied]))
            by_text = pc.sort_indices(ties, [(name, "ascending") for name in ("key", *_TIE_BREAKERS)])
            order[tied] = order[tied][numbers_of(by_text)]
        return order

    def _chunk_of(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.searchsorted(self._starts, rows, "right") - 1

    def _take(self, rows: NDArray[np.int64], columns: list[str]) -> pa.Table:
        """Chunk by chunk: Arrow's own `take` would first copy the whole log into one."""
        by_row = np.argsort(rows, kind="stable")
        ascending = rows[by_row]
        bounds = np.searchsorted(ascending, self._starts)
        parts = [
            self._chunks[chunk].select(columns).take(ascending[bounds[chunk] : bounds[chunk + 1]] - self._starts[chunk])
            for chunk in np.flatnonzero(np.diff(bounds))
        ]
        places = np.empty_like(by_row)
        places[by_row] = np.arange(len(rows))
        return pa.Table.from_batches(parts).take(places)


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
