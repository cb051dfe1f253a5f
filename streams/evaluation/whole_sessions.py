"""A log as the paper sees it: finished sessions, with all their clicks."""

import time
from collections import defaultdict

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix

from models.kernels import Array, offsets_of
from models.paper.sessions import WholeSessions
from models.purchase_features import BASIC, TIME_SPAN
from state.columns import numbers_of, one_chunk
from state.ids import IdTable
from streams.engine.clock import FOREVER, SourceClock
from streams.engine.scores import Unscored
from streams.engine.session_stage import SessionStage
from streams.evaluation.closed_sessions import OpenClicks, Settled, batches_with_progress, clicks_of
from streams.events.times import local_times
from streams.logs.timeline import Timeline
from streams.settings import SECOND_US, Settings


def basic_features(unscored: Unscored) -> Array:
    return np.ascontiguousarray(unscored.features[:, : len(BASIC)])


class SessionCollector:
    """Keeps about 80 bytes of each session that has a click, in the order in which they close."""

    def __init__(self, timezone: str) -> None:
        self._timezone, self._items = timezone, IdTable()
        self._parts: defaultdict[str, list[Array]] = defaultdict(list)

    def add(self, settled: Settled) -> None:
        """The clicks need the column `basic`."""
        first = settled.clicks.unique("row", keep="first").sort("row")
        last = settled.clicks.unique("row", keep="last").sort("row")
        records = settled.sessions.take(last["row"].to_numpy())
        basic = last["basic"].to_numpy().copy()
        # The engine's span also covers a buy that came before the first click, which would give the label away.
        basic[:, TIME_SPAN] = (last["time"] - first["time"]).to_numpy() / SECOND_US
        columns = {
            "basic": basic,
            "first_click_us": local_times(first["time"].to_numpy(), self._timezone),
            "last_click_us": local_times(last["time"].to_numpy(), self._timezone),
            "purchased": numbers_of(records["purchased"]),
        }
        for name in ("items", "bought"):
            lists = one_chunk(records[name])
            columns[name] = self._items.intern(lists.flatten())
            columns[f"{name}_lengths"] = np.diff(numbers_of(lists.offsets)).astype(np.int32)
        for name, values in columns.items():
            self._parts[name].append(values)

    def finish(self) -> WholeSessions:
        times = self._take("first_click_us"), self._take("last_click_us")
        items = self._matrix("items"), self._matrix("bought")
        return WholeSessions(self._take("basic"), *times, *items, self._take("purchased"))

    def _take(self, name: str) -> Array:
        return np.concatenate(self._parts.pop(name))

    def _matrix(self, name: str) -> csr_matrix:
        codes, offsets = self._take(name), offsets_of(self._take(f"{name}_lengths"))
        # A log without items still gets a column, as no learner takes a matrix without any.
        shape = len(offsets) - 1, max(self._items.code_limit, 1)
        return csr_matrix((np.ones(len(codes), np.float32), codes, offsets), shape).sorted_indices()


def read_sessions(timeline: Timeline, settings: Settings) -> WholeSessions:
    """Through the session stage alone: nothing is counted or trained on the way."""
    clock, stage = SourceClock(settings, live=False), SessionStage(settings, {})
    open_clicks, collector = OpenClicks(), SessionCollector(settings.timezone)

    def accept(events: pa.Table) -> None:
        if unscored := stage.accept(events).unscored:
            open_clicks.add(clicks_of(unscored, basic=basic_features(unscored)))

    for events in batches_with_progress(timeline):
        accept(clock.admit(events, time.time_ns() // 1000).events)
        collector.add(open_clicks.settle(stage.close(clock.time_us).sessions))
    collector.add(open_clicks.settle(stage.close(FOREVER).sessions))
    return collector.finish()
