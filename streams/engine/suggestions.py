"""The lists that a storefront shows: an item's pairs by association, topped up until they are full."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from models.association import Standing, pair_scores
from models.kernels import Array, kernel, offsets_of
from state.basket_shares import BasketShares
from state.counts import Lists, Rows, leaders
from state.followers import FOLLOWERS, FOLLOWERS_AN_ITEM, FollowerTable
from state.ids import IdTable
from state.pool import NONE
from state.stock import Stock
from streams.engine.next_lists import NextLists
from streams.engine.records import table_of

SOURCE_NAMES = ("pair", "outlier", "next", "trending")
_PAIR, _OUTLIER, _NEXT, _TRENDING = range(len(SOURCE_NAMES))


class Suggested(NamedTuple):
    """A row for each item. The places after its `sizes` first are NONE."""

    items: Array
    sources: Array
    sizes: Array


class _Ranked(NamedTuple):
    standing: Standing
    by_category: Lists  # the trending items; list 0 is for the items without a category, and is empty
    of_shop: Lists


class Suggester:
    """Holds for as long as the tables and the stock stay as they are."""

    def __init__(
        self, ids: IdTable, shares: Mapping[str, BasketShares], followers: FollowerTable, stock: Stock, size: int
    ) -> None:
        self._ids, self._followers, self._stock, self._size = ids, followers, stock, size
        self._is_offered = ~stock.is_withdrawn & np.logical_or.reduce(
            [kind.counts()[0] > 0 for kind in shares.values()]
        )
        self._ranked = {kind: self._rank(of_kind.standing()) for kind, of_kind in shares.items()}

    def suggest(self, kind: str, items: Array, rows: Rows, thresholds: Array) -> Suggested:
        """`thresholds` are the counts from which an item's pairs are outliers."""
        sizes = np.diff(rows.offsets)
        scores = pair_scores(items, sizes, rows.columns, rows.strengths, self._ranked[kind].standing)
        # The last bit carries the source through the ranking.
        ranks = _as_ranks(scores) & ~1 | (rows.counts >= np.repeat(thresholds, sizes))
        ranks *= self._is_offered.take(rows.columns)
        best = leaders(rows._replace(counts=ranks), np.ones(len(items)), self._size, self._ids.arrays)
        shape, filled = (len(items), self._size), np.diff(best.offsets)
        lists = Suggested(np.full(shape, NONE, np.int32), np.zeros(shape, np.int8), filled)
        places = np.arange(self._size) < filled[:, None]
        lists.items[places], lists.sources[places] = best.columns, np.where(best.counts & 1, _OUTLIER, _PAIR)

        items, categories = items.astype(np.int32), self._stock.categories[items].astype(np.int64) + 1
        _top_up(lists, items, self._followers.lists(items), np.arange(len(items)), _NEXT, self._is_offered)
        own_kind_first = sorted(self._ranked, key=lambda other: other != kind)
        for other in own_kind_first:
            _top_up(lists, items, self._ranked[other].by_category, categories, _TRENDING, self._is_offered)
        for other in own_kind_first:
            _top_up(lists, items, self._ranked[other].of_shop, np.zeros_like(categories), _TRENDING, self._is_offered)
        return lists

    def _rank(self, standing: Standing) -> _Ranked:
        items = np.flatnonzero(self._is_offered & (standing.strength > 0)).astype(np.int32)
        categories = self._stock.categories[items] + 1
        by_category = np.flatnonzero(categories)[np.argsort(categories[categories > 0])]
        sizes = np.bincount(categories[by_category], minlength=self._stock.categories.max(initial=NONE) + 2)
        return _Ranked(
            standing,
            self._hottest(items[by_category], sizes, standing),
            self._hottest(items, np.array([len(items)]), standing),
        )

    def _hottest(self, items: Array, sizes: Array, standing: Standing) -> Lists:
        """One more than a list holds, since an item is no suggestion for itself."""
        rows = Rows(offsets_of(sizes), items, _as_ranks(standing.heat[items]), np.zeros(0, np.float32))
        best = leaders(rows, np.ones(len(sizes)), self._size + 1, self._ids.arrays)
        return Lists(best.offsets, best.columns)


def follower_rows(next_clicks: NextLists, items: pa.Array) -> pa.Table:
    return table_of(FOLLOWERS, item=items, followers=next_clicks.followers(items, FOLLOWERS_AN_ITEM))


def _as_ranks(scores: Array) -> Array:
    """Floats above zero sort as their bits do."""
    return np.maximum(scores.view(np.int32), 2)


@kernel
def _top_up(lists: Suggested, items: Array, offers: Lists, offer_of: Array, source: int, is_offered: Array) -> None:
    for row in range(len(items)):
        for place in range(offers.offsets[offer_of[row]], offers.offsets[offer_of[row] + 1]):
            item, size = offers.items[place], lists.sizes[row]
            if size == lists.items.shape[1]:
                break
            is_new = is_offered[item] and item != items[row]
            for listed in range(size):
                is_new &= lists.items[row, listed] != item
            if is_new:
                lists.items[row, size], lists.sources[row, size] = item, source
                lists.sizes[row] += 1
