"""What a changing shop does to the lists: the effect of a window, and how long a new item waits."""

from dataclasses import replace
from statistics import median_high
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from models.repeat_buying import fit_series, lowest_listed
from state.ids import IdTable
from state.pool import grown
from streams.engine.item_stage import ItemStage
from streams.evaluation.report import Table
from streams.evaluation.together.history import History
from streams.evaluation.together.measures import FIRST, Judged, share
from streams.evaluation.together.rankings import published_lists, top_lists
from streams.events.times import local_day
from streams.settings import DAY_US, Settings

_WINDOWS = (730, 365, 180, 90, 30, 14, 7, 3, 2, 1)
_MOST_WINDOWS = 4
_AGES = (1, 5, 10, 20, 50, 100)


def window_effect(history: History, cases: pl.DataFrame, settings: Settings) -> Table:
    baskets, clock_us = pa.concat_tables(step.baskets for step in history.earlier), history.earlier[-1].clock_us
    span = local_day(clock_us, settings.timezone) - baskets["day"].to_numpy().min() + 1
    rows = []
    for days in [None, *[days for days in _WINDOWS if days < span][:_MOST_WINDOWS]]:
        stage = ItemStage(replace(settings, window_days=days), {})
        stage.advance(clock_us)
        stage.add_baskets(baskets)
        top = Judged(top_lists(stage, history.kind, FIRST), cases).figures()["hit_rate_at_5"]
        figures = Judged(published_lists(stage, history.kind, "items"), cases).figures()
        rows.append({"window": f"{days}d" if days else f"all ({span:,}d)", **figures, "top_k_hit_rate_at_5": top})
    columns = {
        "window": "Window",
        "lists": "Lists",
        "coverage": "Coverage",
        "length": "Length",
        "precision_at_5": "Precision@5",
        "hit_rate_at_5": "Hit rate@5",
        "top_k_hit_rate_at_5": "Top-k hit rate@5",
    }
    return Table(f"The window's effect on cut-off {settings.cutoff}", rows, columns)


def first_lists(history: History, settings: Settings) -> Table:
    items = _new_items(history, settings)
    rows: list[dict[str, Any]] = []
    for age in _AGES:
        reached = items.filter(pl.col("sessions") >= age)
        listed = reached.drop_nulls("days_to_list")
        rows.append(
            {
                "sessions": f"{age} or more",
                "items": len(reached),
                "listed": share(len(listed), len(reached)),
                "median_sessions": median_high(listed["sessions_to_list"]) if len(listed) else None,
                "median_days": listed["days_to_list"].median(),
            }
        )
    columns = {
        "sessions": "Sessions by the end",
        "items": "New items",
        "listed": "Got a list",
        "median_sessions": "After sessions",
        "median_days": "After days",
    }
    note = (
        "Over the whole log. An item is new if the first fifth of the events lacks it. The waits are medians of those "
        f"that got a list,\nwhich is looked for {len(history.earlier + history.later)} times along the log."
    )
    return Table(f"How soon a new item gets a list under cut-off {settings.cutoff}", rows, columns, note)


def _new_items(history: History, settings: Settings) -> pl.DataFrame:
    """Each new item's first step and sessions, and the sessions and days until its first list."""
    steps = history.earlier + history.later
    first_new_step = len(steps) // 5 + 1
    stage, ids = ItemStage(settings, {}), IdTable()
    table = stage.pairs[history.kind]
    lives = np.zeros(0, [(name, "i8") for name in ("sessions", "first_step", "list_step", "sessions_to_list")])
    for number, step in enumerate(steps):
        stage.advance(step.clock_us)
        stage.add_baskets(step.baskets)
        stage.forget_delta()
        seen = ids.intern(pc.list_flatten(step.baskets["items"]))
        lives = grown(lives, ids.code_limit)
        lives["first_step"][seen[lives["sessions"][seen] == 0]] = number
        np.add.at(lives["sessions"], seen, 1)
        table.mark_unchanged(changed := table.changed_rows())
        codes = ids.intern(stage.ids.texts(changed))
        waiting = (lives["first_step"][codes] >= first_new_step) & (lives["list_step"][codes] == 0)
        rows = table.counts.read(changed[waiting])
        fits = fit_series(rows.offsets, rows.counts, settings.fit_rule)[0]
        listed = codes[waiting][lowest_listed(fits, strict=settings.strict) == fits["threshold"]]
        lives["list_step"][listed], lives["sessions_to_list"][listed] = number, lives["sessions"][listed]
    clocks = np.array([step.clock_us for step in steps])
    days = np.where(lives["list_step"], (clocks[lives["list_step"]] - clocks[lives["first_step"]]) / DAY_US, np.nan)
    return (
        pl.DataFrame(lives)
        .with_columns(days_to_list=pl.Series(days, nan_to_null=True))
        .filter(pl.col("first_step") >= first_new_step)
    )
