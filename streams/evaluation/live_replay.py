"""A replay that notes what was predicted, and then what happened."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from models.paper.sessions import WholeSessions
from state.columns import numbers_of
from streams.engine.pipeline import Output, Pipeline
from streams.engine.scores import Unscored
from streams.evaluation.closed_sessions import OpenClicks, Settled, batches_with_progress, clicks_of
from streams.evaluation.whole_sessions import SessionCollector, basic_features
from streams.events.times import local_times
from streams.logs.timeline import Timeline
from streams.settings import DAY_US, Settings

_SMALLEST_STEP = 512


class Predictions(NamedTuple):
    """Both tables have `start_day` and `purchased` of the session, and `score` and `likely`."""

    clicks: pl.DataFrame  # those before any buy, with their `number` in the session, `is_last` of them, and `model`
    sessions: pl.DataFrame  # with `end_day`, `has_click`, and `last_click`: its row of `clicks`
    whole: WholeSessions | None  # the sessions that have a click


def replay_live(timeline: Timeline, settings: Settings, freeze_day: int | None, *, keep_whole: bool) -> Predictions:
    pipeline, notes = Pipeline(settings, {}), _Notes(settings.timezone, keep_whole=keep_whole)
    for events in _steps(timeline):
        if freeze_day is not None:
            earlier = np.count_nonzero(local_times(numbers_of(events["time"]), settings.timezone) < freeze_day * DAY_US)
            if earlier < len(events):
                _feed(pipeline, events.slice(0, earlier), notes)
                pipeline.freeze_models()
                events, freeze_day = events.slice(earlier), None
        _feed(pipeline, events, notes)
    notes.add(pipeline.finish(), _final_threshold(pipeline))
    return notes.finish()


def _feed(pipeline: Pipeline, events: pa.Table, notes: "_Notes") -> None:
    # Read first: a threshold from after these events could have been tuned on the sessions that they close.
    threshold = _final_threshold(pipeline)
    notes.add(pipeline.feed(events, time.time_ns() // 1000), threshold)
    pipeline.forget_delta()


def _final_threshold(pipeline: Pipeline) -> float:
    return pipeline.learning.model.final.threshold if pipeline.learning.model else np.inf


def _steps(timeline: Timeline) -> Iterator[pa.Table]:
    """Short at first, when models change quickly, so that the threshold read before a step is not stale."""
    done = 0
    for events in batches_with_progress(timeline):
        while len(events):
            step = events.slice(0, max(_SMALLEST_STEP, done // 50))
            yield step
            events, done = events.slice(len(step)), done + len(step)


class _Notes:
    def __init__(self, timezone: str, *, keep_whole: bool) -> None:
        self._timezone, self._open = timezone, OpenClicks()
        self._collector = SessionCollector(timezone) if keep_whole else None
        self._clicks: list[pl.DataFrame] = []
        self._sessions: list[pl.DataFrame] = []
        self._click_count = 0

    def add(self, output: Output, final_threshold: float) -> None:
        for unscored in output.unscored:
            self._open.add(_scored_clicks(unscored))
        if any(map(len, output.sessions)):
            settled = self._open.settle(pa.concat_tables(output.sessions))
            self._note(settled, final_threshold)
            if self._collector:
                self._collector.add(settled)

    def finish(self) -> Predictions:
        whole = self._collector.finish() if self._collector else None
        return Predictions(pl.concat(self._clicks), pl.concat(self._sessions), whole)

    def _note(self, settled: Settled, final_threshold: float) -> None:
        records = pl.DataFrame(settled.sessions.select(["purchased", "final_score", "clicks"]))
        days = {
            f"{name}_day": local_times(numbers_of(settled.sessions[name].cast(pa.int64())), self._timezone) // DAY_US
            for name in ("start", "end")
        }
        sessions = records.select(
            "purchased",
            *(pl.Series(name, values, pl.Int32) for name, values in days.items()),
            score="final_score",
            likely=pl.col("final_score") >= final_threshold,
            has_click=pl.col("clicks") > 0,
        )
        clicks = settled.clicks.filter("before_buy").with_columns(is_last=pl.col("row").is_last_distinct())
        rows, is_last = clicks["row"], clicks["is_last"]
        last_click = pl.repeat(None, len(sessions), dtype=pl.Int64, eager=True)
        last_click.scatter(rows.filter(is_last), is_last.arg_true().cast(pl.Int64) + self._click_count)
        self._sessions.append(sessions.with_columns(last_click=last_click))
        outcomes = sessions.select("start_day", "purchased")[rows]
        self._clicks.append(clicks.select("score", "likely", "model", "number", "is_last").hstack(outcomes))
        self._click_count += len(clicks)


def _scored_clicks(unscored: Unscored) -> pl.DataFrame:
    columns = {"number": unscored.clicks.astype(np.int32), "before_buy": ~unscored.purchased_before}
    scores = pl.DataFrame(unscored.scores().select(["type", "score", "likely", "model"]))
    clicks = clicks_of(unscored, basic=basic_features(unscored), **columns)
    return clicks.hstack(scores.filter(pl.col("type") == "click").drop("type"))
