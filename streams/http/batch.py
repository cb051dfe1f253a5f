"""The posts of one commit, decoded together, and each one's share of the results."""

from itertools import chain, pairwise
from typing import TypeVar

import numpy as np
import pyarrow as pa

from models.kernels import Array, offsets_of
from state.columns import CLICK, numbers_of
from streams.events.messages import decode_messages
from streams.events.schema import REASONS
from streams.http.posts import Post, Receipt, Rejection
from streams.settings import Settings

_NONE = np.zeros(0, np.int64)
_Result = TypeVar("_Result")


class Batch:
    """Its messages have the positions from `first` on. Results at other positions belong to earlier batches."""

    def __init__(self, posts: list[Post], settings: Settings, first: int = 0) -> None:
        self.messages = list(chain.from_iterable(post.messages for post in posts))
        self._bounds = first + offsets_of(np.array([len(post.messages) for post in posts], np.int64))
        self.decoded = decode_messages(self.messages, range(first, self._bounds[-1]), CLICK, settings)

    def receipts(self, refused: pa.Table | None = None, waiting: Array = _NONE) -> list[Receipt]:
        """`refused` are the events that a clock has rejected, and `waiting` the positions of those that it holds."""
        events, problems = numbers_of(self.decoded.events["position"]), self.decoded.problems
        known = np.union1d(events, numbers_of(problems["position"]))
        skipped = np.diff(self._bounds) - self._counts(known)
        accepted = self._counts(events) - self._counts(waiting)
        if refused:
            accepted -= self._counts(numbers_of(refused["position"]))
            problems = pa.concat_tables([problems, refused.select(problems.column_names)])
        rejected = self.shared_out(numbers_of(problems["position"]), problems.to_pylist())
        figures = zip(accepted.tolist(), self._counts(waiting).tolist(), skipped.tolist(), strict=True)
        return [
            Receipt(
                *counts, [Rejection(row["position"] - first, row["reason"], REASONS[row["reason"]]) for row in rows]
            )
            for counts, rows, first in zip(figures, rejected, self._bounds.tolist(), strict=False)
        ]

    def shared_out(self, positions: Array, results: list[_Result]) -> list[list[_Result]]:
        """For each post, the results at its positions, in their order."""
        order = np.argsort(positions, kind="stable")
        ordered = list(map(results.__getitem__, order.tolist()))
        return [ordered[start:end] for start, end in pairwise(np.searchsorted(positions[order], self._bounds).tolist())]

    def _counts(self, positions: Array) -> Array:
        return np.diff(np.searchsorted(np.sort(positions), self._bounds))
