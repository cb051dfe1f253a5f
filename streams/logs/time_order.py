"""The rows of many chunks in time order, found a window at a time, so that no array spans them all."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]
_WINDOW_ROWS = 1 << 20
_ROWS_A_SAMPLE = 512


class TimeOrder:
    def __init__(self, times: list[Numbers], after_each: Callable[[], None]) -> None:
        """`after_each` is called when a chunk has been read, and may give its memory back."""
        self.starts = np.cumsum([0, *map(len, times)])  # rows are numbered through all the chunks
        self._times, self._orders = times, list[NDArray[np.intp] | None]()
        samples = [np.zeros(0, np.int64)]
        for chunk in times:
            order = None if (chunk[1:] >= chunk[:-1]).all() else np.argsort(chunk, kind="stable")
            self._orders.append(order)
            samples.append(chunk[::_ROWS_A_SAMPLE].copy() if order is None else chunk[order[::_ROWS_A_SAMPLE]])
            after_each()
        every = _WINDOW_ROWS // _ROWS_A_SAMPLE
        edges = np.unique(np.sort(np.concatenate(samples))[every::every])
        # For each chunk, how many of its rows lie before each window.
        self._cuts = np.zeros((len(times), len(edges) + 2), np.int64)
        for cuts, chunk, order in zip(self._cuts, times, self._orders, strict=True):
            cuts[1:-1], cuts[-1] = np.searchsorted(chunk, edges, sorter=order), len(chunk)
            after_each()

    def windows(self, start: int) -> Iterator[tuple[Numbers, Numbers, int]]:
        """From the rank `start` on: row numbers and their times, and how many of them lie before it.

        No instant is split between two windows.
        """
        ranks = self._cuts.sum(axis=0)
        for window in np.flatnonzero((ranks[1:] > start) & (ranks[1:] > ranks[:-1])):
            lows, highs = self._cuts[:, window], self._cuts[:, window + 1]
            parts = [self._part(chunk, lows[chunk], highs[chunk]) for chunk in np.flatnonzero(highs > lows).tolist()]
            rows, times = map(np.concatenate, zip(*parts, strict=True))
            order = np.argsort(times, kind="stable")
            yield rows[order], times[order], max(start - int(ranks[window]), 0)

    def _part(self, chunk: int, low: int, high: int) -> tuple[Numbers, Numbers]:
        order = self._orders[chunk]
        if order is None:
            return np.arange(self.starts[chunk] + low, self.starts[chunk] + high), self._times[chunk][low:high]
        return self.starts[chunk] + order[low:high], self._times[chunk][order[low:high]]
