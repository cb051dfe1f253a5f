"""Each method's lists, as rows of `item`, `other` and its `rank` from 1."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
import pyarrow as pa

from models.kernels import Array
from models.repeat_buying import CUTOFFS, fit_series, lowest_listed
from models.rival_rankings import lift, log_likelihood_ratio
from state.counts import Rows, leaders
from streams.engine.item_stage import ItemStage
from streams.settings import Settings

TOP_K, SUGGESTIONS, STRICT = "top-k by count", "suggestions", "--strict"
CUTOFF_NAMES = {cutoff: f"cut-off {cutoff}" for cutoff in CUTOFFS}
_LIFT_SUPPORT = 3

Lists = pl.DataFrame
_NO_LISTS = pl.DataFrame(schema={"item": pl.String, "other": pl.String, "rank": pl.Int64})


def rival_lists(stage: ItemStage, kind: str, counted: pl.DataFrame, settings: Settings) -> dict[str, Lists]:
    """`counted` has a row for each `item` of each `session` that the stage holds."""
    codes, sessions = stage.ids.intern(counted["item"].to_arrow()), counted["session"].n_unique()
    sessions_of = np.bincount(codes, minlength=stage.ids.code_limit)
    parts: dict[str, list[Lists]] = defaultdict(list)
    for items, rows in _portions(stage, kind):
        everything = np.ones(len(items), np.int64)
        found = {}
        for cutoff, name in CUTOFF_NAMES.items():
            found[name] = rows, _lowest(rows, replace(settings, cutoff=cutoff, strict=False))
        found[STRICT] = rows, _lowest(rows, replace(settings, strict=True))
        found[TOP_K] = rows, everything
        table = rows.counts, np.repeat(sessions_of[items], np.diff(rows.offsets)), sessions_of[rows.columns], sessions
        for name, scores in {
            "lift": lift(*table),
            f"lift, count {_LIFT_SUPPORT} up": lift(*table) * (rows.counts >= _LIFT_SUPPORT),
            "log-likelihood ratio": log_likelihood_ratio(*table),
        }.items():
            # Positive floats are in the same order as their bits, so they can be ranked as counts are.
            found[name] = rows._replace(counts=scores.astype(np.float32).view(np.int32)), everything
        for name, (scored, lowest) in found.items():
            parts[name].append(_leading(stage, items, scored, lowest, settings.list_size))
    return {name: pl.concat(lists) for name, lists in parts.items()}


def published_lists(stage: ItemStage, kind: str, field: str) -> Lists:
    parts = [_NO_LISTS]
    for records in stage.lists(kind, stage.pairs[kind].filled_rows()):
        entries = records[field].combine_chunks()
        parts.append(_lists(records["item"], entries.offsets.to_numpy(), entries.flatten().field("item")))
    return pl.concat(parts)


def top_lists(stage: ItemStage, kind: str, size: int) -> Lists:
    parts = (_leading(stage, items, rows, np.ones(len(items)), size) for items, rows in _portions(stage, kind))
    return pl.concat([_NO_LISTS, *parts])


def _portions(stage: ItemStage, kind: str) -> Iterator[tuple[Array, Rows]]:
    return stage.pairs[kind].counts.portions(stage.pairs[kind].filled_rows())


def _lowest(rows: Rows, settings: Settings) -> Array:
    return lowest_listed(fit_series(rows.offsets, rows.counts, settings.fit_rule)[0], strict=settings.strict)


def _leading(stage: ItemStage, items: Array, rows: Rows, lowest: Array, size: int) -> Lists:
    best = leaders(rows, lowest, size, stage.ids.arrays)
    return _lists(stage.ids.texts(items), best.offsets, stage.ids.texts(best.columns))


def _lists(items: pa.Array, offsets: Array, others: pa.Array) -> Lists:
    owners = np.repeat(np.arange(len(items)), np.diff(offsets))
    ranks = np.arange(len(owners)) - (offsets[owners] - offsets[0]) + 1
    return pl.DataFrame(pa.table({"item": items.take(owners), "other": others, "rank": ranks}))
