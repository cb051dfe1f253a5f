"""Clicks joined to the sessions that they turn out to belong to, as those close."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl
import pyarrow as pa
from tqdm import tqdm

from models.kernels import Array
from state.columns import CLICK, numbers_of
from streams.engine.scores import Unscored
from streams.logs.timeline import Timeline

_BATCH_EVENTS = 65_536


class Settled(NamedTuple):
    sessions: pa.Table  # the records of those that closed
    clicks: pl.DataFrame  # theirs, in time order, each with the `row` of its session's record


class OpenClicks:
    def __init__(self) -> None:
        self._waiting: list[pl.DataFrame] = []

    def add(self, clicks: pl.DataFrame) -> None:
        """In time order, with the columns `session` and `time` and any others."""
        self._waiting.append(clicks)

    def settle(self, sessions: pa.Table) -> Settled:
        """An id can stand for several sessions, so a click goes to the latest that began by its time."""
        spans = pl.DataFrame(sessions.select(["session", "start", "end"])).with_row_index("row")
        spans = spans.with_columns(pl.col("start", "end").to_physical()).sort("start")
        clicks = pl.concat(self._waiting).sort("time", maintain_order=True)
        joined = clicks.join_asof(spans, left_on="time", right_on="start", by="session", check_sortedness=False)
        is_closed = (joined["time"] <= joined["end"]).fill_null(False)
        self._waiting = [clicks.filter(~is_closed)]
        return Settled(sessions, joined.filter(is_closed).drop("session", "start", "end"))


def clicks_of(unscored: Unscored, **columns: Array) -> pl.DataFrame:
    """The clicks among these events. `columns` have a value for each event."""
    events = pl.DataFrame(unscored.events.select(["session", "time"])).with_columns(
        pl.Series(name, values) for name, values in columns.items()
    )
    return events.filter(numbers_of(unscored.events["type"]) == CLICK)


def batches_with_progress(timeline: Timeline) -> Iterator[pa.Table]:
    with tqdm(total=len(timeline), unit=" events", unit_scale=True, disable=None, leave=False) as bar:
        for events in timeline.batches(_BATCH_EVENTS):
            yield events
            bar.update(len(events))
