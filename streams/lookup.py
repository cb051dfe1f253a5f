"""One item's records from a stored state, which a replay or a worker may be writing."""

from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from state.columns import TEXT, numbers_of
from state.store import Store
from state.texts import shards_of
from streams.engine.item_stage import CALENDAR_KEY, ItemStage, part_of_state, saved_clock
from streams.engine.pipeline import ITEMS_PREFIX
from streams.engine.records import KINDS
from streams.errors import InputError
from streams.events.messages import encode_records
from streams.settings import Settings
from streams.state_keys import DEPLOYMENT_KEY, REPLAY_PREFIX, shard_prefix


def look_up(item: str, state: Path, settings: Settings) -> dict[str, dict[str, Any]]:
    """The item's record of each kind, as it would be published."""
    ids = pa.array([item], TEXT)
    with Store(state, read_only=True) as store:
        prefix = worker_prefix(store, "items", item) or REPLAY_PREFIX + ITEMS_PREFIX
        saved = part_of_state(store.scan(prefix), lambda texts: numbers_of(pc.equal(texts, item)))
    # The stored rows are inside the window already, so only the calendar's clock is of use.
    clock_us = saved_clock(saved.pop(CALENDAR_KEY, None))
    stage = ItemStage(settings, saved)
    stage.advance(clock_us)
    code = stage.ids.intern(ids)
    return {kind: msgspec.json.decode(encode_records(next(stage.lists(kind, code)))[0]) for kind in KINDS}


def worker_prefix(store: Store, role: str, key: str) -> str | None:
    """Where a worker's store has the shard that owns this id. None for a replay's store."""
    if not (deployment := store.get(DEPLOYMENT_KEY)):
        return None
    prefix = shard_prefix(role, shards_of(pa.array([key], TEXT), msgspec.json.decode(deployment)["shards"])[0])
    if not store.holds(prefix):
        raise InputError(f"Another worker holds {key}. Use that worker's --state, or the output topics.")
    return prefix
