"""Events and records as JSON, one a message."""

from collections.abc import Sequence

import numpy as np
import polars as pl
import pyarrow as pa

from state.columns import TYPE_NAMES, numbers_of
from streams.events.columnar import BYTES
from streams.events.fields import to_events
from streams.events.mapping import message_chooser
from streams.events.own_format import own_fields
from streams.events.records import Headers, has_attributes
from streams.events.schema import FIELDS, Decoded
from streams.events.unpacking import message_fields
from streams.settings import Settings


def decode_messages(
    values: Sequence[bytes | None],
    positions: Sequence[int],
    default_type: int,
    settings: Settings,
    headers: Sequence[Headers] = (),
) -> Decoded:
    """A message gives one rejection, or events and skips: an event for each of its items, all with its position."""
    if not (settings.columns or settings.format or has_attributes(headers)) and (own := own_fields(values)):
        return to_events(pa.table(own | {"position": pa.array(positions, pa.int64())}), default_type, settings)
    fields = message_fields(pa.array(values, BYTES), message_chooser(settings), headers)
    of_rows = np.array(positions, np.int64)[numbers_of(fields["record"])]
    return to_events(fields.append_column("position", pa.array(of_rows)), default_type, settings)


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
