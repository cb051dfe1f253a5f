"""A short cut for a small batch that is all in Clickwake's own format, which is what most workers fetch all day."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any

import msgspec
import pyarrow as pa

from streams.events.mapping import choose_mapping
from streams.events.names import Names
from streams.events.nested import UNREADABLE, as_text, parse_json
from streams.events.schema import FIELDS, MAX_DEPTH
from streams.settings import Settings

# For more than this, Arrow's parser is faster.
_MOST_MESSAGES = 6000


def own_fields(values: Sequence[Any]) -> dict[str, pa.Array] | None:
    """None unless each has a session and a time, and no further keys than the first, none of which means anything."""
    try:
        if not 0 < len(values) <= _MOST_MESSAGES or max(map(len, values)) > 2 * MAX_DEPTH:
            return None
        if not (decode := _decoder(tuple(parse_json(values[0])))):
            return None
        messages = list(map(decode, values))
    except UNREADABLE:
        return None
    fields = {}
    for name in FIELDS:
        column, is_required = list(map(attrgetter(name), messages)), name in ("session", "time")
        if is_required or column[0] is not None or column.count(None) < len(column):
            fields[name], odd = as_text(column)
            if len(odd) or (is_required and fields[name].null_count):
                return None
    return fields


@lru_cache(64)
def _decoder(keys: tuple[str, ...]) -> Callable[[bytes], Any] | None:
    others = {f"other_{number}": key for number, key in enumerate(keys) if key not in FIELDS}
    mapping = choose_mapping(Names(["session", "time", *others.values()], is_table=False), Settings())
    if "session" not in keys or mapping.is_ambiguous or mapping.columns != {"session", "time"}:
        return None
    fields = [(name, Any, None) for name in (*FIELDS, *others)]
    message = msgspec.defstruct("Message", fields, rename=others, forbid_unknown_fields=True, gc=False)
    return msgspec.json.Decoder(message, float_hook=str).decode
