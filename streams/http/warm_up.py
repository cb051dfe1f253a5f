"""Runs the kernels on a few made-up events, so that Numba has compiled them before a request needs them.

The engine starts with the session stage, which takes longest. Meanwhile the server compiles the rest on another core,
and the engine then finds those in Numba's cache.
"""

import asyncio
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa

from models.learners import learner_class
from state.columns import CLICK, TEXT
from streams.engine.clock import FOREVER, SourceClock
from streams.engine.item_stage import ItemStage
from streams.engine.learning_stage import LearningStage
from streams.engine.next_stage import NextStage
from streams.engine.records import BASKETS, KINDS, SEQUENCES
from streams.engine.session_stage import SessionStage
from streams.events.schema import EVENTS
from streams.settings import DAY_US, Settings

COMPILING = "Loading the engine. Its first start also compiles it, which takes ten to twenty seconds."
_SETTINGS = Settings()
_ITEMS = [str(number) for number in range(100)]


async def warm_up(steps: Iterable[Callable[[], object]]) -> None:
    """A thread cannot be stopped, so Ctrl-C waits for one step."""
    for step in steps:
        await asyncio.to_thread(step)


def warm_up_sessions(settings: Settings) -> None:
    if not settings.counts_only:
        # Later, this import would hold up a post. Now, it gives the server time to compile the table of ids.
        learner_class(settings.learner)
    events = pa.Table.from_pylist([{"session": "s", "time": DAY_US, "type": CLICK, "item": "0"}], EVENTS)
    stage = SessionStage(_SETTINGS, {})
    stage.accept(events)
    stage.close(FOREVER)


def warm_up_next() -> None:
    stage = NextStage(_SETTINGS, {})
    stage.add(pa.Table.from_pylist([{"end": DAY_US, "clicks": _ITEMS}], SEQUENCES))
    stage.refresh(DAY_US)
    stage.rank(_ITEMS, 1)


def _warm_up_clock() -> None:
    SourceClock(_SETTINGS, live=False).admit(EVENTS.empty_table(), 0)


def _warm_up_learning() -> None:
    LearningStage(_SETTINGS.learner, {}).refresh([])


def _warm_up_counts() -> ItemStage:
    stage = ItemStage(_SETTINGS, {}, live=True)
    stage.advance(DAY_US)
    for size in (2, len(_ITEMS)):
        stage.add_baskets(pa.Table.from_pylist([{"kind": 0, "day": 1, "items": _ITEMS[:size]}], BASKETS))
    return stage


def _warm_up_leaders() -> None:
    stage = _warm_up_counts()
    stage.leaders(np.arange(2))
    stage.ids.retain(np.zeros(0, np.int32))


def _warm_up_lists() -> None:
    stage = _warm_up_counts()
    stage.rises()
    list(stage.lists(KINDS[0], stage.ids.intern(pa.array(_ITEMS, TEXT))))


# In the order in which the engine comes to need them.
SHARED_STEPS = (_warm_up_learning, _warm_up_clock, warm_up_next, _warm_up_counts, _warm_up_leaders, _warm_up_lists)
