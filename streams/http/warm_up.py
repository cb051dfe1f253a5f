"""Runs the kernels on a few made-up events, so that Numba has compiled them before a request needs them.

The engine starts with the session stage, which takes longest. Meanwhile the server compiles the rest on another core,
and the engine then finds those in Numba's cache.
"""

import asyncio
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa

from state.columns import CLICK, TEXT
from streams.engine.clock import FOREVER, SourceClock
from streams.engine.item_stage import ItemStage
from streams.engine.learning_stage import LearningStage
from streams.engine.next_stage import NextStage
from streams.engine.records import BASKETS, KINDS, SEQUENCES
from streams.engine.session_stage import SessionStage
from streams.events.schema import EVENTS
from streams.settings import DAY_US, Settings

COMPILING = "Loading the engine. Its first start also compiles it, which takes about ten seconds."
_SETTINGS = Settings()
_ITEMS = [str(number) for number in range(100)]


async def warm_up(steps: Iterable[Callable[[], object]]) -> None:
    """A thread cannot be stopped, so Ctrl-C waits for one step."""
    for step in steps:
        await asyncio.to_thread(step)


def warm_up_sessions() -> None:
    events = pa.Table.from_pylist([{"session": "s", "time": DAY_US, "type": CLICK, "item": "0"}], EVENTS)
    SessionStage(_SETTINGS, {}).accept(events)


def warm_up_next() -> None:
    stage = NextStage(_SETTINGS, {})
    stage.add(pa.Table.from_pylist([{"end": DAY_US, "clicks": _ITEMS}], SEQUENCES))
    stage.refresh(DAY_US)
    stage.rank(_ITEMS, 1)


def _warm_up_clock() -> None:
    SourceClock(_SETTINGS, live=False).admit(EVENTS.empty_table(), 0)
    LearningStage(_SETTINGS.learner, {}).refresh([])


def _warm_up_closing() -> None:
    SessionStage(_SETTINGS, {}).close(FOREVER)


def _warm_up_counts() -> ItemStage:
    stage = ItemStage(_SETTINGS, {})
    for size in (2, len(_ITEMS)):
        stage.add_baskets(pa.Table.from_pylist([{"kind": 0, "day": 1, "items": _ITEMS[:size]}], BASKETS))
    return stage


def _warm_up_lists() -> None:
    stage = _warm_up_counts()
    list(stage.lists(KINDS[0], stage.ids.intern(pa.array(_ITEMS, TEXT))))
    stage.ids.retain(np.zeros(0, np.int32))


SHARED_STEPS = (_warm_up_clock, _warm_up_counts, _warm_up_closing, _warm_up_lists, warm_up_next)
