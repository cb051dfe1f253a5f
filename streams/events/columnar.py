"""Many JSON objects of like shape, parsed by Arrow: several times faster than one by one, and outside the GIL.

It is all or nothing. Whatever could read differently from the parser of single messages is left to that one.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from state.columns import TEXT, numbers_of, one_chunk

BYTES = pa.large_binary()
_FEWEST_VALUES = 500
_SAMPLES = 24
# Arrow gives every object every field, which must not multiply the memory.
_MOST_FIELDS = 200
_LONGEST_OBJECT = 100_000


def parse_alike(values: pa.Array) -> pa.StructArray | None:
    """None unless each value is one object, with no field or type that a sample of them lacks."""
    values = values.cast(BYTES)
    if len(values) < _FEWEST_VALUES or values.null_count:
        return None
    sizes = numbers_of(pc.binary_length(values))
    if sizes.min() < 2 or sizes.max() > _LONGEST_OBJECT:
        return None
    lines = pc.binary_join_element_wise(values, pa.scalar(b"", BYTES), pa.scalar(b"\n", BYTES))
    ends = np.cumsum(sizes + 1)
    text = lines.buffers()[2][: ends[-1]]
    # JSON never has } and then { without a comma, so no object can span two of the values.
    characters = np.frombuffer(text, np.uint8)
    if (characters[ends - sizes - 1] != ord("{")).any() or (characters[ends - 2] != ord("}")).any():
        return None
    with suppress(pa.ArrowException, ValueError, TypeError, OverflowError, RecursionError):
        kind = pa.infer_type(list(map(msgspec.json.decode, values.take(_unlike_each_other(sizes)).to_pylist())))
        if not 0 < sum(1 for _ in _fields_in(kind)) <= _MOST_FIELDS:
            return None
        table = pyarrow.json.read_json(
            text,
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1),
            pyarrow.json.ParseOptions(pa.schema(kind), unexpected_field_behavior="error"),
        )
        table.validate(full=True)
        objects = one_chunk(table.to_struct_array())
        return objects if len(objects) == len(values) and _is_finite(objects) else None
    return None


def has_fractions(objects: pa.StructArray, keys: Collection[str]) -> bool:
    """Under these keys a number has to stay the text that was sent."""
    return any(key in keys and pa.types.is_floating(kind) for key, kind in _fields_in(objects.type))


def text_cells(values: pa.Array, width: int) -> pa.ListArray | None:
    """The cells of lines that each have this many, between tabs and without quoting."""
    if len(values) < _FEWEST_VALUES or values.null_count or values[0].as_py().count(b"\t") != width - 1:
        return None
    with suppress(pa.ArrowInvalid):
        rows = pc.split_pattern(values.cast(TEXT), "\t", max_splits=width)
        if (numbers_of(pc.list_value_length(rows)) == width).all():
            return rows
    return None


def _unlike_each_other(sizes: np.ndarray) -> np.ndarray:
    """Objects with other fields mostly have other sizes."""
    lowest, size_to_place = sizes.min(), np.full(np.ptp(sizes) + 1, -1)
    size_to_place[sizes - lowest] = np.arange(len(sizes))
    places = size_to_place[size_to_place >= 0]
    return np.asarray(places[np.linspace(0, len(places) - 1, min(len(places), _SAMPLES)).astype(int)])


def _fields_in(kind: pa.DataType, key: str = "") -> Iterator[tuple[str, pa.DataType]]:
    for number in range(kind.num_fields):
        field = kind.field(number)
        name = field.name if pa.types.is_struct(kind) else key
        yield name, field.type
        yield from _fields_in(field.type, name)


def _is_finite(values: pa.Array) -> bool:
    """Arrow takes NaN and Infinity, which are not JSON."""
    if isinstance(values, pa.StructArray):
        return all(_is_finite(values.field(number)) for number in range(values.type.num_fields))
    if isinstance(values, pa.ListArray):
        return _is_finite(values.values)
    return not pa.types.is_floating(values.type) or not pc.is_finite(values).false_count
