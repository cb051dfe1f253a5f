"""Lists and the catalogue from a stored state, which a replay or a worker may be writing."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from state.columns import TEXT, numbers_of
from state.item_tables import Shard
from state.store import Store
from state.texts import shards_of
from streams.engine.calendar import CALENDAR_KEY, Calendar
from streams.engine.catalogue import Catalogue
from streams.engine.item_stage import ItemStage
from streams.engine.pipeline import ITEMS_PREFIX
from streams.engine.saved_items import part_of_state
from streams.engine.table_records import TableRecords
from streams.errors import InputError
from streams.settings import Settings
from streams.state_keys import CATALOGUE_PREFIX, DEPLOYMENT_KEY, REPLAY_PREFIX, shard_prefix


def look_up(item: str, kinds: list[str], store: Store, settings: Settings, catalogue: Catalogue) -> Iterator[pa.Table]:
    """The item's record of each kind."""
    prefix = worker_prefix(store, "items", item) or REPLAY_PREFIX + ITEMS_PREFIX
    saved = part_of_state(store.scan(prefix), lambda texts: numbers_of(pc.equal(texts, item)))
    stage = _stage_of(saved, settings, catalogue)
    code = stage.ids.intern(pa.array([item], TEXT))
    return (next(stage.lists(kind, code)) for kind in kinds)


def all_lists(kinds: list[str], store: Store, settings: Settings, catalogue: Catalogue) -> Iterator[pa.Table]:
    """A worker has all of them only while it is the only one."""
    shards = held_shards(store)
    if not shards or len(shards) < next(iter(shards)).of:
        raise InputError("Other workers hold some of the lists. Read the recommendations topic instead.")
    stages = (load_items(store, prefix, settings, catalogue, shard) for shard, prefix in shards.items())
    return (table for stage in stages for table in TableRecords(stage).recommendations(kinds))


def held_shards(store: Store) -> dict[Shard, str]:
    """Each with its prefix. A replay's state is one shard of one."""
    if not (deployment := store.get(DEPLOYMENT_KEY)):
        return {Shard(0, 1): REPLAY_PREFIX + ITEMS_PREFIX}
    count = msgspec.json.decode(deployment)["shards"]
    prefixes = {Shard(number, count): shard_prefix("items", number) for number in range(count)}
    return {shard: prefix for shard, prefix in prefixes.items() if store.holds(prefix)}


def load_items(store: Store, prefix: str, settings: Settings, catalogue: Catalogue, shard: Shard) -> ItemStage:
    return _stage_of(store.read(prefix), settings, catalogue, shard)


def _stage_of(
    saved: dict[str, bytes], settings: Settings, catalogue: Catalogue, shard: Shard | None = None
) -> ItemStage:
    # The stored rows are inside the window already, so only the calendar's clock is of use.
    clock_us = Calendar.load(saved.pop(CALENDAR_KEY, None)).clock_us
    stage = ItemStage(replace(settings, window_days=None), saved, shard, catalogue=catalogue)
    stage.advance(clock_us)
    return stage


def stored_catalogue(store: Store | None, file: Path | None, encoding: str) -> Catalogue:
    """The state's catalogue, replaced by the file's if there is one. Storing that change is up to the caller."""
    catalogue = Catalogue(store.read(CATALOGUE_PREFIX) if store else {})
    if file:
        from streams.logs.catalogue_file import read_catalogue

        catalogue.replace(read_catalogue(file, encoding))
    return catalogue


def worker_prefix(store: Store, role: str, key: str) -> str | None:
    """Where a worker's store has the shard that owns this id. None for a replay's store."""
    if not (deployment := store.get(DEPLOYMENT_KEY)):
        return None
    prefix = shard_prefix(role, shards_of(pa.array([key], TEXT), msgspec.json.decode(deployment)["shards"])[0])
    if not store.holds(prefix):
        raise InputError(f"Another worker holds {key}. Use that worker's --state, or the output topics.")
    return prefix
