"""Events and records as JSON, one a message."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from state.columns import TEXT, TYPE_NAMES
from streams.events.fields import to_events
from streams.events.schema import FIELDS, Decoded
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
    columns = {name: _text_column(name, list(map(attrgetter(name), messages)), reasons) for name in FIELDS}
    if reasons:
        columns["reason"] = pa.array(map(reasons.get, range(len(values))), TEXT)
    fields = {name: column for name, column in columns.items() if column is not None}
    return to_events(pa.table(fields | {"position": pa.array(positions, pa.int64())}), default_type, settings)


def encode_events(events: pa.Table) -> list[bytes]:
    """Events in the form that `decode_messages` reads."""
    frame = pl.DataFrame(events.select([name for name in FIELDS if events[name].null_count < len(events)] or FIELDS))
    if "quantity" in frame.columns and (whole := frame["quantity"].cast(pl.Int64, strict=False)).equals(
        frame["quantity"]
    ):
        frame = frame.with_columns(whole)
    names = pl.lit(pl.Series(TYPE_NAMES)).gather(pl.col("type"))
    return _json_lines(frame.with_columns(_iso(pl.col("time")), type=names))


def encode_records(records: pa.Table) -> list[bytes]:
    return _json_lines(pl.DataFrame(records).with_columns(_iso(pl.col(pl.Datetime).to_physical())))


def _iso(times_us: pl.Expr) -> pl.Expr:
    return times_us.cast(pl.Datetime("us")).dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")


def _json_lines(frame: pl.DataFrame) -> list[bytes]:
    return frame.to_struct().struct.json_encode().cast(pl.Binary).to_list()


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


def _text_column(name: str, values: list[Any], reasons: dict[int, str]) -> pa.Array | None:
    if values and values[0] is None and values.count(None) == len(values):
        return None
    try:
        column = pa.array(values, TEXT)
    except pa.ArrowTypeError:
        if not set(map(type, values)) <= {str, int, type(None)}:
            _set_aside_structures(name, values, reasons)
        column = pa.array([value if value is None else str(value) for value in values], TEXT)
    is_empty = pc.equal(pc.binary_length(column), 0)
    return pc.if_else(is_empty, None, column) if is_empty.true_count else column


def _set_aside_structures(name: str, values: list[Any], reasons: dict[int, str]) -> None:
    """An object, a list or a boolean spoils the event only in a field that is counted by."""
    for index, value in enumerate(values):
        if value is not None and type(value) not in (str, int):
            values[index] = None
            if name in ("session", "time", "type", "item"):
                reasons[index] = "bad_time" if name == "time" else "bad_field"
