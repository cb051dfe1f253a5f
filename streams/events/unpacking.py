"""From the bytes of messages, or of the lines of a file, to the text of their fields."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import compress, pairwise, repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from state.columns import TEXT, numbers_of
from streams.events.columnar import has_fractions, parse_alike, text_cells
from streams.events.formats import ENVELOPE_MARK, ENVELOPE_NAMES, SNOWPLOW_PLACES, SNOWPLOW_WIDTH
from streams.events.mapping import Chooser, Mapping
from streams.events.names import Names
from streams.events.picking import pick_fields
from streams.events.records import Headers, Record, has_attributes, out_of_envelope, parse_records, with_attributes
from streams.events.schema import MAX_RECORD_BYTES

# Parsed JSON takes many times the memory of its text.
_BYTES_AT_ONCE = 1 << 22
_MOST_SHAPES = 32


def message_fields(values: pa.Array, choose: Chooser, headers: Sequence[Headers] = ()) -> pa.Table:
    """As from `pick_fields`. Each message is recognised by its own keys, so no batch boundary changes its reading."""
    sizes = numbers_of(pc.binary_length(values).fill_null(0))
    ends = np.flatnonzero(np.diff(np.cumsum(sizes) // _BYTES_AT_ONCE)) + 1
    if not has_attributes(headers):
        headers = ()
    tables = []
    for start, end in pairwise([0, *ends.tolist(), len(values)]):
        part = values[start:end]
        fields = None if headers or sizes[start:end].max(initial=0) > MAX_RECORD_BYTES else _all_at_once(part, choose)
        if fields is None:
            fields = _one_by_one(part, sizes[start:end], choose, headers[start:end])
        tables.append(_renumbered(fields, np.arange(start, end)) if start else fields)
    return pa.concat_tables(tables, promote_options="default")


def _all_at_once(values: pa.Array, choose: Chooser) -> pa.Table | None:
    if (rows := text_cells(values, SNOWPLOW_WIDTH)) is not None:
        mapping = choose(Names(tuple(SNOWPLOW_PLACES), is_table=False))
        return pick_fields(lambda name: pc.list_element(rows, SNOWPLOW_PLACES[name] - 1), len(values), mapping)
    if (objects := parse_alike(values)) is None:
        return None
    columns = _members(objects)
    if ENVELOPE_MARK in columns:
        data, columns = columns.get("data"), {ENVELOPE_NAMES.get(key, key): column for key, column in columns.items()}
        if not isinstance(data, pa.StructArray) or columns[ENVELOPE_MARK].null_count or _members(data).keys() & columns:
            return None
        columns |= _members(data)
    mapping = choose(Names(tuple(columns), is_table=False))
    if has_fractions(objects, mapping.exact_keys) or not _suits_every_row(mapping, columns, choose):
        return None
    return pick_fields(columns.__getitem__, len(values), mapping)


def _members(objects: pa.StructArray) -> dict[str, pa.Array]:
    return dict(zip(objects.type.names, objects.flatten(), strict=True))


def _suits_every_row(mapping: Mapping, columns: dict[str, pa.Array], choose: Chooser) -> bool:
    """Columns do not tell a missing key from a null, so the mapping has to be right for both."""
    varying = {key: column for key, column in columns.items() if 0 < column.null_count < len(column)}
    always = [key for key, column in columns.items() if not column.null_count]
    if len(varying) > 62:
        return False
    bits = (numbers_of(column.is_valid()).astype(np.int64) << place for place, column in enumerate(varying.values()))
    patterns = pc.unique(np.atleast_1d(sum(bits))).to_pylist()
    shapes = ((*always, *compress(varying, (pattern >> bit & 1 for bit in range(62)))) for pattern in patterns)
    return len(patterns) <= _MOST_SHAPES and all(
        mapping.agrees_with(choose(Names(shape, is_table=False)), set(shape)) for shape in shapes
    )


def _one_by_one(values: pa.Array, sizes: np.ndarray, choose: Chooser, headers: Sequence[Headers]) -> pa.Table:
    records, reasons = parse_records(values.to_numpy(zero_copy_only=False).tolist(), sizes)
    if headers:
        records = list(map(with_attributes, records, headers))
    if any(map(dict.__contains__, records, repeat(ENVELOPE_MARK))):
        records = list(map(out_of_envelope, records))
    tables = []
    for mapping, places in _by_mapping(records, choose):
        places = np.setdiff1d(places, list(reasons), assume_unique=True) if reasons else places
        chosen = records if len(places) == len(records) else list(map(records.__getitem__, places.tolist()))
        tables.append(_renumbered(pick_fields(partial(_column, chosen), len(chosen), mapping), places))
    if reasons or not tables:
        tables.append(pa.table({"record": pa.array(reasons, pa.int64()), "reason": pa.array(reasons.values(), TEXT)}))
    return pa.concat_tables(tables, promote_options="default").sort_by("record") if tables[1:] else tables[0]


def _by_mapping(records: list[Record], choose: Chooser) -> Iterator[tuple[Mapping, np.ndarray]]:
    shapes = list(map(tuple, records))
    numbers: dict[Mapping, int] = {}
    mappings = {shape: choose(Names(shape, is_table=False)) for shape in dict.fromkeys(shapes)}
    number_of = {shape: numbers.setdefault(mapping, len(numbers)) for shape, mapping in mappings.items()}
    of_record = np.fromiter(map(number_of.__getitem__, shapes) if len(numbers) > 1 else repeat(0), int, len(shapes))
    return ((mapping, np.flatnonzero(of_record == number)) for mapping, number in numbers.items())


def _column(records: list[Record], key: str) -> list[object]:
    return list(map(dict.get, records, repeat(key)))


def _renumbered(fields: pa.Table, numbers: np.ndarray) -> pa.Table:
    return fields.drop_columns("record").append_column("record", [numbers[numbers_of(fields["record"])]])
