"""A log through the engine: what it had counted at the split, and the sessions on either side."""

import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import polars as pl
import pyarrow as pa
from tqdm import tqdm

from state.columns import numbers_of
from streams.engine.item_stage import ItemStage
from streams.engine.pipeline import Output, Pipeline
from streams.engine.records import BASKETS, KINDS
from streams.logs.timeline import Timeline
from streams.settings import Settings

# Steps end at the moments at which an item can be seen to have got a list.
_STEPS, _SMALLEST_STEP = 400, 10

_Snapshot = TypeVar("_Snapshot")


class Step(NamedTuple):
    """The sessions that closed since the step before, apart from the oversized."""

    clock_us: int
    baskets: pa.Table  # BASKETS of one kind


class History(NamedTuple):
    kind: str
    earlier: list[Step]
    later: list[Step]


def replay_split(
    timeline: Timeline,
    settings: Settings,
    kind: str,
    test_share: float,
    at_split: Callable[[ItemStage, list[Step]], _Snapshot],
) -> tuple[History, _Snapshot]:
    pipeline, steps = Pipeline(settings, {}), list[Step]()
    # No list depends on the purchase model.
    pipeline.freeze_models()

    def feed(start: int, end: int) -> None:
        batches = timeline.batches(max(len(timeline) // _STEPS, _SMALLEST_STEP), start)
        while start < end:
            events = next(batches).slice(0, end - start)
            steps.append(_step(pipeline.feed(events, time.time_ns() // 1000), pipeline.clock.time_us, kind))
            pipeline.forget_delta()
            bar.update(len(events))
            start += len(events)

    with tqdm(total=len(timeline), unit=" events", unit_scale=True, disable=None, leave=False) as bar:
        feed(0, split := max(round(len(timeline) * (1 - test_share)), 1))
        pipeline.complete_lists()
        snapshot = at_split(pipeline.items, earlier := list(steps))
        feed(split, len(timeline))
    steps.append(_step(pipeline.finish(), pipeline.clock.time_us, kind))
    return History(kind, earlier, steps[len(earlier) :]), snapshot


def members(steps: list[Step]) -> pl.DataFrame:
    """A row for each `item` of each `session`, with its `day`."""
    sessions = pl.DataFrame(pa.concat_tables(step.baskets for step in steps)).select("day", item="items")
    return sessions.with_row_index("session").explode("item")


def _step(output: Output, clock_us: int, kind: str) -> Step:
    baskets = pa.concat_tables([BASKETS.empty_table(), *(closed.baskets for closed in output.closed)])
    return Step(clock_us, baskets.filter(numbers_of(baskets["kind"]) == KINDS.index(kind)))
