"""Messages of any shape, parsed one by one: JSON objects, CloudEvents and Snowplow's lines."""

import re
from base64 import b64decode
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np

from streams.events.formats import ENVELOPE_MARK, ENVELOPE_NAMES, SNOWPLOW_PLACES, SNOWPLOW_WIDTH
from streams.events.nested import UNREADABLE, parse_json
from streams.events.schema import MAX_DEPTH, MAX_RECORD_BYTES

Record = dict[str, Any]
Headers = Sequence[tuple[str, bytes | None]]

_parse_record = msgspec.json.Decoder(Record, float_hook=str).decode
_REGISTRY_PREFIX_BYTES = 5
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_DEEPER_BY = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)
_snowplow_cells = itemgetter(*(place - 1 for place in SNOWPLOW_PLACES.values()))


def parse_records(values: list[Any], sizes: np.ndarray) -> tuple[list[Record], dict[int, str]]:
    """Also why some are not records, by their index. An empty record stands in for each of those."""
    reasons: dict[int, str] = {}
    for index in np.flatnonzero(sizes > 2 * MAX_DEPTH).tolist():
        if sizes[index] > MAX_RECORD_BYTES or _is_too_deep(values[index]):
            reasons[index], values[index] = "too_large" if sizes[index] > MAX_RECORD_BYTES else "too_deep", b"{}"
    records: list[Record] = []
    remaining = iter(values)
    # Python code runs only for the messages that fail: `extend` keeps what it had taken before the error.
    while len(records) < len(values):
        try:
            records.extend(map(_parse_record, remaining))
        except UNREADABLE:
            found = _not_plain_json(values[len(records)] or b"")
            if isinstance(found, str):
                reasons[len(records)], found = found, {}
            records.append(found)
    return records, reasons


def has_attributes(headers: Sequence[Headers]) -> bool:
    return any(headers) and f"ce_{ENVELOPE_MARK}" in map(itemgetter(0), chain.from_iterable(headers))


def with_attributes(record: Record, headers: Headers) -> Record:
    """In CloudEvents' binary mode, the envelope is in the message's headers."""
    found = {key: value.decode(errors="replace") for key, value in headers if value and key.startswith("ce_")}
    return found | record if f"ce_{ENVELOPE_MARK}" in found else record


def out_of_envelope(record: Record) -> Record:
    """A CloudEvent's data, over its attributes."""
    if ENVELOPE_MARK not in record:
        return record
    data = record.get("data")
    if type(data) is not dict:
        with suppress(*UNREADABLE):
            data = parse_json(data or b64decode(record.pop("data_base64", "")))
    attributes = {ENVELOPE_NAMES.get(key, key): value for key, value in record.items()}
    return attributes | data if type(data) is dict else attributes


def _is_too_deep(value: bytes) -> bool:
    if value.count(b"{") + value.count(b"[") <= MAX_DEPTH or value.count(b"\t") == SNOWPLOW_WIDTH - 1:
        return False
    return bool(_DEEPER_BY[np.frombuffer(_STRING.sub(b"", value), np.uint8)].cumsum().max(initial=0) > MAX_DEPTH)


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
