"""Items and pairs that are rising today: each shard's candidates, and the discoveries among all of them."""

from typing import Any

import msgspec
import numpy as np

from models import trends
from models.kernels import Array
from state.basket_shares import BasketShares
from state.ids import IdTable
from state.item_tables import PairTable, PopularityTable

_CANDIDATES_A_SHARD = 200


class Candidates(msgspec.Struct):
    tests: int = 0
    p_values: list[float] = []
    entries: list[dict[str, Any]] = []  # as they are published

    def __add__(self, other: "Candidates") -> "Candidates":
        return Candidates(self.tests + other.tests, self.p_values + other.p_values, self.entries + other.entries)


class Rises(msgspec.Struct):
    items: Candidates
    pairs: Candidates


def discovered(shards: list[Rises], limit: int) -> dict[str, list[dict[str, Any]]]:
    """The fields of a trending record, with the surest rises first."""

    def accepted(parts: list[Candidates]) -> list[dict[str, Any]]:
        found = sum(parts, Candidates())
        return [found.entries[place] for place in trends.discoveries(np.array(found.p_values), found.tests)[:limit]]

    return {
        "rising": accepted([shard.items for shard in shards]),
        "rising_pairs": accepted([shard.pairs for shard in shards]),
    }


def rising_items(popularity: PopularityTable, today: int, ids: IdTable) -> Candidates:
    days = popularity.filled_rows()
    if not len(days := days[days <= today]):
        return Candidates()
    recent_days, past_days = trends.periods(np.bincount(days - days[0], popularity.totals[days], today - days[0] + 1))

    def sessions(first: int, count: int) -> Array:
        cells = popularity.counts.read(days[(days >= first) & (days < first + count)])
        return np.bincount(cells.columns, cells.counts, ids.code_limit).astype(np.int64)

    first = today - recent_days + 1
    recent, past = sessions(first, recent_days), sessions(first - past_days, past_days)
    rises = _best(trends.rising_items(recent, past, int(recent.sum()), int(past.sum())))
    return _candidates(rises, item=ids.texts(rises.places).to_pylist(), sessions=recent[rises.places].tolist())


def rising_pairs(kind: str, pairs: PairTable, shares: BasketShares, today: int, ids: IdTable) -> Candidates:
    if not pairs.latest_counts or not pairs.latest_day == shares.latest_day == today:
        return Candidates()
    rows = np.flatnonzero(pairs.latest_counts.row_sizes).astype(np.int32)
    cells = pairs.latest_counts.read(rows)
    # One basket is no rise, so most pairs need no more than to be counted as tests.
    repeated = np.flatnonzero(cells.counts > 1)
    both = np.stack([np.repeat(rows, np.diff(cells.offsets))[repeated], cells.columns[repeated]])
    recent, (ever, latest) = cells.counts[repeated], shares.counts()
    past, earlier = pairs.counts.look_up(*both) - recent, ever - latest
    rises = trends.rising_pairs(recent, past, latest[both], earlier[both], int(latest.sum()), int(earlier.sum()))
    rises = _best(rises._replace(tests=len(cells.counts)))
    names = list(map(sorted, zip(*(ids.texts(codes[rises.places]).to_pylist() for codes in both), strict=True)))
    items, others = [item for item, _ in names], [other for _, other in names]
    return _candidates(rises, kind=[kind] * len(names), item=items, other=others, count=recent[rises.places].tolist())


def _best(rises: trends.Rises) -> trends.Rises:
    first = slice(_CANDIDATES_A_SHARD)
    return trends.Rises(rises.places[first], rises.p_values[first], rises.ratios[first], rises.tests)


def _candidates(rises: trends.Rises, **fields: list[Any]) -> Candidates:
    fields["ratio"] = rises.ratios.round(2).tolist()
    entries = [dict(zip(fields, values, strict=True)) for values in zip(*fields.values(), strict=True)]
    return Candidates(rises.tests, rises.p_values.tolist(), entries)
