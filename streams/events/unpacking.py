"""From the bytes of messages, or of the lines of a file, to the text of their fields."""

import re
from base64 import b64decode
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise, repeat
from operator import itemgetter, length_hint
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from state.columns import TEXT, numbers_of
from streams.events.formats import SNOWPLOW_PLACES, SNOWPLOW_WIDTH
from streams.events.mapping import Chooser, Mapping
from streams.events.names import Names
from streams.events.nested import UNREADABLE, parse_json
from streams.events.picking import pick_fields
from streams.events.schema import MAX_DEPTH, MAX_RECORD_BYTES

Record = dict[str, Any]
Headers = Sequence[tuple[str, bytes | None]]

_parse_record = msgspec.json.Decoder(Record, float_hook=str).decode
_REGISTRY_PREFIX_BYTES = 5
# Parsed JSON takes many times the memory of its text.
_BYTES_AT_ONCE = 1 << 20
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_DEEPER_BY = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)
_snowplow_cells = itemgetter(*(place - 1 for place in SNOWPLOW_PLACES.values()))


def message_fields(values: Sequence[bytes | None], choose: Chooser, headers: Sequence[Headers] = ()) -> pa.Table:
    """As from `pick_fields`. Each message is recognised by its own keys, so no batch boundary changes its reading."""
    sizes = np.fromiter(map(length_hint, values), np.int64, len(values))
    ends = np.flatnonzero(np.diff(np.cumsum(sizes) // _BYTES_AT_ONCE)) + 1
    tables, mappings = [], dict[tuple[str, ...], Mapping]()
    for start, end in pairwise([0, *ends.tolist(), len(values)]):
        reasons: dict[int, str] = {}
        records = _parse(_within_limits(list(values[start:end]), sizes[start:end], reasons), reasons)
        if any(headers[start:end]):
            records = list(map(_with_attributes, records, headers[start:end]))
        for mapping, places in _by_mapping(records, choose, mappings):
            places = np.setdiff1d(places, list(reasons), assume_unique=True) if reasons else places
            tables.append(_picked(records, places, mapping, start))
        if reasons:
            bad = {"record": start + np.array(list(reasons)), "reason": pa.array(reasons.values(), TEXT)}
            tables.append(pa.table(bad))
    fields = pa.concat_tables(tables or [pa.table({"record": sizes})], promote_options="default")
    return fields.sort_by("record") if (np.diff(numbers_of(fields["record"])) < 0).any() else fields


def _within_limits(values: list[Any], sizes: np.ndarray, reasons: dict[int, str]) -> list[Any]:
    for index in np.flatnonzero(sizes > 2 * MAX_DEPTH).tolist():
        if sizes[index] > MAX_RECORD_BYTES or _is_too_deep(values[index]):
            reasons[index], values[index] = "too_large" if sizes[index] > MAX_RECORD_BYTES else "too_deep", b"{}"
    return values


def _is_too_deep(value: bytes) -> bool:
    if value.count(b"{") + value.count(b"[") <= MAX_DEPTH or value.count(b"\t") == SNOWPLOW_WIDTH - 1:
        return False
    return bool(_DEEPER_BY[np.frombuffer(_STRING.sub(b"", value), np.uint8)].cumsum().max(initial=0) > MAX_DEPTH)


def _parse(values: list[Any], reasons: dict[int, str]) -> list[Record]:
    """Python code runs only for the messages that fail: `extend` keeps what it had taken before the error."""
    records: list[Record] = []
    remaining = iter(values)
    while len(records) < len(values):
        try:
            records.extend(map(_parse_record, remaining))
        except UNREADABLE:
            found = _not_plain_json(values[len(records)] or b"")
            if isinstance(found, str):
                reasons[len(records)], found = found, {}
            records.append(found)
    return records


def _not_plain_json(value: bytes) -> Record | str:
    """A record, or the reason why there is none."""
    from_registry = len(value) > _REGISTRY_PREFIX_BYTES and value[0] == 0
    with suppress(*UNREADABLE):
        if from_registry:
            return _parse_record(value[_REGISTRY_PREFIX_BYTES:])
        if len(cells := value.decode().split("\t", SNOWPLOW_WIDTH)) == SNOWPLOW_WIDTH:
            return dict(zip(SNOWPLOW_PLACES, _snowplow_cells(cells), strict=True))
        return _parse_record(value.removeprefix("\ufeff".encode()))
    return "avro" if from_registry else "bad_json"


def _with_attributes(record: Record, headers: Headers) -> Record:
    """In CloudEvents' binary mode, the envelope is in the message's headers."""
    return {key: value.decode(errors="replace") for key, value in headers if value and key.startswith("ce_")} | record


def _out_of_envelope(envelope: Record) -> Record:
    """A CloudEvent's data, over its attributes. The envelope's time and type count only if the data has none."""
    data = envelope.get("data")
    with suppress(*UNREADABLE):
        if type(data) is not dict:
            data = parse_json(data or b64decode(envelope.pop("data_base64", "")))
    for name in ("id", "time", "type"):
        envelope[f"ce_{name}"] = envelope.pop(name, None)
    return envelope | data if type(data) is dict else envelope


def _by_mapping(
    records: list[Record], choose: Chooser, known: dict[tuple[str, ...], Mapping]
) -> Iterator[tuple[Mapping, np.ndarray]]:
    shapes = list(map(tuple, records))
    distinct = dict.fromkeys(shapes)
    if any("specversion" in shape for shape in distinct):
        records[:] = [_out_of_envelope(record) if "specversion" in record else record for record in records]
        distinct = dict.fromkeys(shapes := list(map(tuple, records)))
    known |= {shape: choose(Names(shape, is_table=False)) for shape in distinct if shape not in known}
    numbers: dict[Mapping, int] = {}
    number_of = {shape: numbers.setdefault(known[shape], len(numbers)) for shape in distinct}
    if len(numbers) == 1:
        yield next(iter(numbers)), np.arange(len(records))
        return
    of_record = np.fromiter(map(number_of.__getitem__, shapes), np.int64, len(shapes))
    for mapping, number in numbers.items():
        yield mapping, np.flatnonzero(of_record == number)


def _picked(records: list[Record], places: np.ndarray, mapping: Mapping, start: int) -> pa.Table:
    chosen = records if len(places) == len(records) else list(map(records.__getitem__, places.tolist()))
    fields = pick_fields(lambda key: list(map(dict.get, chosen, repeat(key))), len(chosen), mapping)
    return fields.drop_columns("record").append_column("record", pa.array(start + places[numbers_of(fields["record"])]))
