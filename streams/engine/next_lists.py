"""Next-click lists by text id, from counts and weights that a subclass keeps up to date."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from models.kernels import Array, offsets_of
from models.next_click.candidates import HISTORY, NO_ITEM, Contexts, Shelf, candidates, popular_shelf
from models.next_click.ranker import WIDTH, chances_of
from state.columns import numbers_of, one_chunk
from state.ids import IdTable
from state.next_counts import NextCounts
from streams.engine.records import lists_of

_SESSIONS_AT_ONCE = 256  # their features fit in the processor's cache


class NextLists:
    def __init__(self, counts: NextCounts, weights: Array) -> None:
        self._counts, self._weights = counts, weights
        self._unavailable: set[str] = set()
        # Python's own strings are the fastest for one session, and are made only once a list is asked for.
        self._named: IdTable | None = None
        self._names: list[str] = []
        self._codes: dict[str, int] = {}
        self._is_hidden = np.zeros(0, np.bool_)
        self._shelf: Shelf | None = None
        self._shelf_length = 0

    def set_available(self, ids: Iterable[str], flags: Iterable[bool]) -> None:
        """An unavailable item is in no list, but still counts as a session's click."""
        for item, is_available in zip(ids, flags, strict=True):
            (self._unavailable.discard if is_available else self._unavailable.add)(item)
            if item in self._codes:
                self._is_hidden[self._codes[item]], self._shelf = not is_available, None

    def rank(self, items: list[str], n: int, unseen: bool = False) -> list[tuple[str, float]]:
        """The likeliest next clicks after these, which are oldest first, with their chances among the candidates."""
        self._catch_up()
        clicks = [self._codes[item] for item in items if item in self._codes]
        left_out, latest = set(clicks if unseen else ()), np.array(clicks[-HISTORY:], np.int32)
        contexts = Contexts(latest, np.zeros(1, np.int64), np.array([len(latest)]))
        codes, chances = self._ranked(contexts, n + len(left_out))
        left_out.add(NO_ITEM)
        ranked = zip(codes[0].tolist(), chances[0].tolist(), strict=True)
        return [(self._names[code], chance) for code, chance in ranked if code not in left_out][:n]

    def rank_many(self, sessions: pa.Array, n: int) -> pa.Array:
        """The items that `rank` gives, for each of a column of lists."""
        clicks, offsets = self._codes_of(sessions.flatten()), numbers_of(sessions.offsets)
        is_known = clicks != NO_ITEM
        clicks, offsets = clicks[is_known], offsets_of(is_known)[offsets - offsets[0]]
        ranked = np.full((len(sessions), n), NO_ITEM, np.int32)
        for first in range(0, len(sessions), _SESSIONS_AT_ONCE):
            bounds = offsets[first : first + _SESSIONS_AT_ONCE + 1]
            codes, _ = self._ranked(Contexts(clicks, bounds[:-1], bounds[1:]), n)
            ranked[first : first + len(codes), : codes.shape[1]] = codes
        return self._lists(ranked, ranked != NO_ITEM)

    def followers(self, items: pa.Array, n: int) -> pa.Array:
        """For each item, the others that are likeliest next by its links and by theirs. Nothing else tops them up."""
        codes = self._codes_of(items)
        is_known = codes != NO_ITEM
        bounds, shelf = offsets_of(is_known), Shelf(self._is_hidden, np.zeros(0, np.int32), np.zeros(0, np.float32))
        found = candidates(self._counts.graph, Contexts(codes[is_known], bounds[:-1], bounds[1:]), shelf, n + 1).items
        is_other = (found != NO_ITEM) & (found != codes[:, None])
        return self._lists(found, is_other & (is_other.cumsum(axis=1) <= n))

    def _use(self, counts: NextCounts) -> None:
        """To be called whenever the counts have changed."""
        self._counts, self._shelf = counts, None

    def _ranked(self, contexts: Contexts, n: int) -> tuple[Array, Array]:
        graph = self._counts.graph
        width = min(max(n, WIDTH), len(graph.sizes))
        if not width:
            return np.zeros((len(contexts.ends), 0), np.int32), np.zeros((len(contexts.ends), 0))
        if not self._shelf or self._shelf_length < width:
            self._shelf, self._shelf_length = popular_shelf(graph, self._is_hidden, 2 * width), 2 * width
        shelf = Shelf(self._is_hidden, self._shelf.popular[:width], self._shelf.shares[:width])
        found = candidates(graph, contexts, shelf, width)
        chances = chances_of(self._weights, found, graph.counts)
        # The ranker never practises on a session without clicks.
        chances[contexts.starts == contexts.ends, : len(shelf.shares)] = shelf.shares
        rows, order = np.arange(len(chances))[:, None], (-chances).argsort(kind="stable")[:, :n]
        return found.items[rows, order], chances[rows, order]

    def _lists(self, codes: Array, is_listed: Array) -> pa.Array:
        return lists_of(offsets_of(is_listed.sum(axis=1)), self._counts.ids.texts(codes[is_listed]))

    def _codes_of(self, items: pa.Array) -> Array:
        self._catch_up()
        distinct = one_chunk(items).dictionary_encode()
        codes = np.array([self._codes.get(item, NO_ITEM) for item in distinct.dictionary.to_pylist()], np.int32)
        return np.asarray(codes[numbers_of(distinct.indices)])

    def _catch_up(self) -> None:
        ids = self._counts.ids
        if ids is not self._named:
            self._named, self._names, self._codes, self._is_hidden = ids, [], {}, self._is_hidden[:0]
        if codes := range(len(self._names), len(self._counts.graph.sizes)):
            names = ids.texts(np.array(codes)).to_pylist()
            self._names += names
            self._codes.update(zip(names, codes, strict=True))
            self._is_hidden = np.append(self._is_hidden, [name in self._unavailable for name in names])
