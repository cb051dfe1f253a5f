"""Picking some items out of a saved item stage, without loading it."""

from collections.abc import Callable, Iterable

import pyarrow as pa

from models.kernels import Array
from state.columns import one_chunk
from state.journal import only_items
from state.packing import pack, unpack
from streams.engine.calendar import CALENDAR_KEY
from streams.engine.item_stage import FOLLOWERS_PREFIX, SHARES_PREFIX
from streams.engine.records import KINDS


def part_of_state(saved: Iterable[tuple[str, bytes]], wanted: Callable[[pa.Array], Array]) -> dict[str, bytes]:
    """As much of a saved stage as the items whose ids are wanted need."""
    part = {}
    for key, value in saved:
        if key == CALENDAR_KEY or key.startswith(SHARES_PREFIX):
            part[key] = value
        elif key.startswith(FOLLOWERS_PREFIX):
            followers = unpack(value)
            part[key] = pack(followers.filter(wanted(one_chunk(followers["item"]))), compress=True)
        elif key.split("/")[0] in (*KINDS, "popularity") and (rows := only_items(value, wanted)):
            part[key] = rows
    return part
