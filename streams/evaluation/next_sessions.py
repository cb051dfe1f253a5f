"""A log's sessions as the session stage closes them: what next-click lists are learned from, and tested on."""

import time
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from models.kernels import Array, offsets_of
from models.next_click.candidates import HISTORY
from state.columns import CLICK, TEXT, numbers_of, one_chunk
from streams.engine.clock import FOREVER, SourceClock
from streams.engine.records import lists_of
from streams.engine.session_stage import SessionStage
from streams.evaluation.closed_sessions import OpenClicks, batches_with_progress
from streams.logs.timeline import Timeline
from streams.settings import Settings


class ClickLog(NamedTuple):
    sequences: pa.Table  # SEQUENCES, by their ends
    clicks: pl.DataFrame  # `session` (a number), `time` and `item` of every click on an item, session by session


class Targets:
    """Every click after its session's first, in time order."""

    def __init__(self, clicks: pl.DataFrame) -> None:
        self._items = one_chunk(clicks["item"].to_arrow().cast(TEXT))
        sessions, times = clicks["session"].to_numpy(), clicks["time"].to_numpy()
        earlier = np.arange(len(sessions)) - np.searchsorted(sessions, sessions)
        places = np.flatnonzero(earlier)
        self._places = places[np.argsort(times[places], kind="stable")]
        self._lengths = np.minimum(earlier[self._places], HISTORY)
        self.times_us: Array = times[self._places]

    def __len__(self) -> int:
        return len(self._places)

    def items(self, part: slice, back: int = 0) -> pa.Array:
        """What was clicked, or with `back` what was clicked before."""
        return self._items.take(self._places[part] - back)

    def sessions_so_far(self, part: slice) -> pa.Array:
        offsets = offsets_of(self._lengths[part])
        places = np.arange(offsets[-1]) + np.repeat(self._places[part] - offsets[1:], self._lengths[part])
        return lists_of(offsets, self._items.take(places))


def read_clicks(timeline: Timeline, settings: Settings) -> ClickLog:
    clock, stage, open_clicks = SourceClock(settings, live=False), SessionStage(settings, {}), OpenClicks()
    sequences: list[pa.Table] = []
    clicks: list[pl.DataFrame] = []

    def close(clock_us: int) -> None:
        closed = stage.close(clock_us)
        sequences.append(closed.sequences)
        session = (pl.col("row").cast(pl.Int64) + (len(clicks) << 32)).alias("session")
        settled = open_clicks.settle(closed.records).clicks.select(session, "time", "item")
        clicks.append(settled.sort("session", maintain_order=True))

    for batch in batches_with_progress(timeline):
        events = clock.admit(batch, time.time_ns() // 1000).events
        stage.accept(events)
        new = pl.DataFrame(events.select(["session", "time", "item"]))
        open_clicks.add(new.filter(numbers_of(events["type"]) == CLICK).drop_nulls("item"))
        close(clock.time_us)
    close(FOREVER)
    return ClickLog(pa.concat_tables(sequences).sort_by("end"), pl.concat(clicks))
