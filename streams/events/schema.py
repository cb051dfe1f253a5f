"""The columns of a batch of events, and of the input that did not become one."""

from collections import Counter
from typing import NamedTuple

import pyarrow as pa

from state.columns import TEXT

FIELDS = ("session", "user", "time", "type", "item", "category", "price", "quantity")
MAX_ID_BYTES = 512
MAX_RECORD_BYTES = 1 << 20  # of a line or a message
MAX_ITEMS = 10_000  # in one line or message
MAX_DEPTH = 500  # of JSON
# The session of an event that names only its user.
USER_PREFIX = "user:"
USER_IS_ENOUGH = "user_is_enough"  # a column beside the fields, true where any type of event may be like that

# `time` is in microseconds since 1970, `type` indexes TYPE_NAMES, and `position` is a line number or an offset.
EVENTS = pa.schema(
    {
        "session": TEXT,
        "user": TEXT,
        "time": pa.int64(),
        "type": pa.int8(),
        "item": TEXT,
        "category": TEXT,
        "price": pa.float64(),
        "quantity": pa.float64(),
        "position": pa.int64(),
    }
)
REJECTED = pa.schema({"reason": TEXT, "source": TEXT, "position": pa.int64(), "raw": TEXT, "detail": TEXT})

REASONS = {
    "ambiguous": "several fields could be the session, time, type or item; say which with --column",
    "avro": "Avro or Protobuf behind a Schema Registry prefix; only JSON is read",
    "bad_availability": "the availability is neither a number nor a word such as true, no, in stock or out_of_stock",
    "bad_field": "a field is not text or a number",
    "bad_json": "not a JSON object",
    "bad_row": "not as many fields as the header has, or a quote that is never closed",
    "bad_time": "the time is missing, or is neither ISO 8601 nor epoch seconds, milliseconds or microseconds",
    "bad_encoding": "bytes that are not valid in the file's encoding; name the right one with --encoding",
    "early_time": "the time reads as a date before 1980, so it is cut off, a duration or a spreadsheet's day number",
    "late": "more than gap + grace behind the clock of its source",
    "no_item": "a catalogue entry names no item",
    "no_session": "the session is missing; if it has another name, pass --column session=NAME",
    "rounded_id": "an id that was rounded to a number such as 2.10381E+18",
    "stray": "far ahead of the clock of its source, or of wall time, with no other session there",
    "too_deep": f"JSON nested more than {MAX_DEPTH} levels deep",
    "too_large": f"a line or message of more than {MAX_RECORD_BYTES:,} bytes",
    "too_long": f"a field is longer than {MAX_ID_BYTES} bytes",
    "too_many_items": f"more than {MAX_ITEMS:,} items in one line or message",
}


class Decoded(NamedTuple):
    events: pa.Table
    problems: pa.Table  # `position` and `reason`
    skipped: Counter[str]


def rejections(reasons: pa.Array, source: pa.Array | str, positions: pa.Array, raw: pa.Array) -> pa.Table:
    sources = pa.repeat(source, len(raw)) if isinstance(source, str) else source
    details = pa.array(map(REASONS.get, reasons.to_pylist()), TEXT)
    return pa.table([reasons, sources, positions, raw, details], names=REJECTED.names).cast(REJECTED)
