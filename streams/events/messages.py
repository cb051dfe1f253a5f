"""Events and records as JSON, one a message."""

import io
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl
import pyarrow as pa

from state.columns import TYPE_NAMES
from streams.events.fields import to_events
from streams.events.schema import FIELDS, Decoded
from streams.events.times import format_times
from streams.settings import Settings

_Message = msgspec.defstruct("_Message", [(name, Any, None) for name in FIELDS], gc=False)
# Numbers with a fraction stay the text that was sent, so that no id passes through a float.
_decode = msgspec.json.Decoder(_Message, float_hook=str).decode
_UNREADABLE = (msgspec.DecodeError, ValueError, RecursionError, TypeError)
_REGISTRY_PREFIX_BYTES = 5


def decode_messages(
    values: Sequence[bytes | None], positions: Sequence[int], default_type: int, settings: Settings
) -> Decoded:
    reasons: dict[int, str] = {}
    messages = _parse(values, reasons)
    columns = [_text_column(name, list(map(attrgetter(name), messages)), reasons) for name in FIELDS]
    reason = pl.Series("reason", dtype=pl.String).extend_constant(None, len(values))
    if reasons:
        reason = pl.Series("reason", list(map(reasons.get, range(len(values)))), pl.String)
    given = [column for column in columns if column is not None]
    return to_events(pl.DataFrame([*given, reason, pl.Series("position", positions, pl.Int64)]), default_type, settings)


def encode_events(events: pa.Table) -> list[bytes]:
    """Events in the form that `decode_messages` reads."""
    frame = pl.DataFrame(events.select([name for name in FIELDS if events[name].null_count < len(events)] or FIELDS))
    if "quantity" in frame.columns and (whole := frame["quantity"].cast(pl.Int64, strict=False)).equals(
        frame["quantity"]
    ):
        frame = frame.with_columns(whole)
    names = pl.lit(pl.Series(TYPE_NAMES)).gather(pl.col("type"))
    return _json_lines(frame.with_columns(format_times(pl.col("time")), type=names))


def encode_records(records: pa.Table) -> list[bytes]:
    return _json_lines(pl.DataFrame(records).with_columns(format_times(pl.col(pl.Datetime).to_physical())))


def _json_lines(frame: pl.DataFrame) -> list[bytes]:
    lines = io.BytesIO()
    frame.write_ndjson(lines)
    return lines.getvalue().split(b"\n")[:-1]


def _parse(values: Sequence[Any], reasons: dict[int, str]) -> list[Any]:
    """Python code runs only for the messages that fail: `extend` keeps what it had taken before the error."""
    messages: list[Any] = []
    remaining = iter(values)
    while len(messages) < len(values):
        try:
            messages.extend(map(_decode, remaining))
        except _UNREADABLE:
            value = values[len(messages)] or b""
            from_registry = len(value) > _REGISTRY_PREFIX_BYTES and value[0] == 0
            try:
                messages.append(_decode(value[_REGISTRY_PREFIX_BYTES:] if from_registry else b""))
            except _UNREADABLE:
                reasons[len(messages)] = "avro" if from_registry else "bad_json"
                messages.append(_Message())
    return messages


def _text_column(name: str, values: list[Any], reasons: dict[int, str]) -> pl.Series | None:
    kinds = set(map(type, values)) - {type(None)}
    if not kinds:
        return None
    if not kinds <= {str, int}:
        for index, value in enumerate(values):
            if value is not None and type(value) not in (str, int):
                values[index] = None
                if name in ("session", "time", "type", "item"):
                    reasons[index] = "bad_time" if name == "time" else "bad_field"
    if int in kinds:
        values = [value if value is None else str(value) for value in values]
    column = pl.Series(name, values, pl.String)
    return column.set(column == "", None) if "" in values else column
