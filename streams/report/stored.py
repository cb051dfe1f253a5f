"""What a report needs from a state, read a shard at a time."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from state.columns import TEXT, numbers_of
from state.item_tables import Shard
from state.journal import only_items
from state.packing import unpack
from state.store import Store
from state.texts import shards_of
from streams.engine.catalogue import Catalogue
from streams.engine.item_stage import SHARES_PREFIX, ItemStage
from streams.engine.records import KINDS
from streams.errors import InputError
from streams.lookup import held_shards, load_items, worker_prefix
from streams.settings import Settings

LEADING_ITEMS = 10
MOST_LISTS = 5000
_DAILY = {"day": pl.Int32, "item": pl.String, "count": pl.Int64}


@dataclass
class Counted:
    """One kind, for the items of the shards held. Only `daily` covers the whole shop."""

    kind: str
    daily: pl.DataFrame  # `day`, `item` and the `count` of its sessions
    sessions: dict[str, int]  # by item, the most first
    featured: list[str]
    verdicts: Counter[str] = field(default_factory=Counter)
    lists: int = 0
    last_day: int = 0
    records: dict[str, dict[str, Any]] = field(default_factory=dict)  # of the featured and the first items
    daily_pairs: dict[str, pl.DataFrame] = field(default_factory=dict)  # a featured item's `day`, `other` and `count`


def read_counts(store: Store, settings: Settings, catalogue: Catalogue, chosen: Sequence[str]) -> list[Counted]:
    """For each kind that has a session. The featured items are the chosen, or else the leading."""
    shards = held_shards(store)
    kinds = [counted for kind in KINDS if (counted := _items_of(store, shards, kind, chosen)).sessions]
    if not kinds:
        raise InputError(f"{store.directory} holds no closed session with an item, so there is nothing to report yet.")
    known = {item for counted in kinds for item in counted.daily["item"].unique()}
    for item in chosen:
        if item not in known:
            raise InputError(f"No session in {store.directory} has the item {item!r}. --item takes an id, not a title.")
        worker_prefix(store, "items", item)
    for shard, prefix in shards.items():
        stage = load_items(store, prefix, settings, catalogue, shard)
        for counted in kinds:
            _add_records(counted, stage)
            _add_daily_pairs(counted, _owned(counted.featured, [shard]), store.scan(f"{prefix}{counted.kind}/"))
    return kinds


def _items_of(store: Store, shards: dict[Shard, str], kind: str, chosen: Sequence[str]) -> Counted:
    # Every shard has the sessions of every item, but one that was handed to another worker has stopped.
    copies = (_journal(store.scan(f"{prefix}{SHARES_PREFIX}{kind}/"), _DAILY) for prefix in shards.values())
    daily = max(
        copies, key=lambda rows: (rows["day"].max() or 0, rows["count"].sum()), default=pl.DataFrame([], _DAILY)
    )
    totals = dict(daily.group_by("item").agg(pl.sum("count")).sort("count", "item", descending=[True, False]).rows())
    sessions = {item: totals[item] for item in _owned(list(totals), list(shards))}
    featured = (
        [item for item in dict.fromkeys(chosen) if item in sessions] if chosen else list(sessions)[:LEADING_ITEMS]
    )
    return Counted(kind, daily, sessions, featured)


def _add_records(counted: Counted, stage: ItemStage) -> None:
    counted.last_day = max(counted.last_day, stage.shares[counted.kind].today)
    shown = pa.array([*counted.featured, *list(counted.sessions)[:MOST_LISTS]], TEXT)
    for records in stage.lists(counted.kind, stage.pairs[counted.kind].filled_rows()):
        counted.verdicts.update(records["fit"].to_pylist())
        counted.lists += int(np.count_nonzero(numbers_of(pc.list_value_length(records["items"]))))
        counted.records |= {row["item"]: row for row in records.filter(pc.is_in(records["item"], shown)).to_pylist()}


def _add_daily_pairs(counted: Counted, items: list[str], chunks: Iterable[tuple[str, bytes]]) -> None:
    wanted = pa.array(items, TEXT)
    kept = ((key, only_items(chunk, lambda texts: numbers_of(pc.is_in(texts, wanted)))) for key, chunk in chunks)
    pairs = _journal(((key, rows) for key, rows in kept if rows), _DAILY | {"other": pl.String})
    both_ways = pl.concat([pairs, pairs.with_columns(item="other", other="item")])
    counted.daily_pairs |= {item: both_ways.filter(item=item).drop("item") for item in items}


def _journal(chunks: Iterable[tuple[str, bytes]], schema: dict[str, Any]) -> pl.DataFrame:
    parts = (pl.DataFrame(unpack(chunk).select(list(schema))).cast(pl.Schema(schema)) for _, chunk in chunks)
    return pl.concat([pl.DataFrame([], schema), *parts])


def _owned(items: list[str], shards: list[Shard]) -> list[str]:
    if not shards:
        return []
    owners = shards_of(pa.array(items, TEXT), shards[0].of)
    return list(compress(items, np.isin(owners, [shard.number for shard in shards])))
