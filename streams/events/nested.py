"""Following a path through many records at once, whether they are Arrow columns or parsed JSON."""

from contextlib import suppress
from itertools import chain, compress, repeat
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from state.columns import TEXT, numbers_of
from streams.events.columnar import has_fractions, parse_alike
from streams.events.paths import EACH, Where

# Numbers with a fraction stay the text that was sent, so that no id passes through a float.
parse_json = msgspec.json.Decoder(float_hook=str).decode
UNREADABLE = (msgspec.DecodeError, ValueError, RecursionError, TypeError)
Slots = NDArray[np.int64]
NO_SLOTS: Slots = np.zeros(0, np.int64)

_NOTHING: dict[str, Any] = {}
_BROKEN = object()
_EXACT_BELOW = {pa.float16(): 2**11, pa.float32(): 2**24, pa.float64(): 2**53}


class Cursor(NamedTuple):
    """Values, each with the slot that it was reached from. A slot can have none, or several."""

    values: list[Any] | pa.Array
    slots: Slots
    spoiled: Slots = NO_SLOTS  # where JSON inside a text did not parse


def cursor_at(values: list[Any] | pa.Array) -> Cursor:
    return Cursor(values, np.arange(len(values)))


def opened(cursor: Cursor, exact_keys: set[str]) -> Cursor:
    """Ready for `step`. A text may hold JSON, as a cell of a CSV file does."""
    values = cursor.values
    if not isinstance(values, list):
        if pa.types.is_nested(values.type):
            return cursor
        texts = as_text(values)[0]
        objects = parse_alike(texts.drop_null())
        if objects is not None and not has_fractions(objects, exact_keys):
            is_given = numbers_of(texts.is_valid())
            return cursor._replace(values=objects.take(pa.array(is_given.cumsum() - 1, mask=~is_given)))
        values = texts.to_pylist()
    if str not in set(map(type, values)):
        return cursor._replace(values=values)
    values = [_parsed(value) if type(value) is str else value for value in values]
    broken = cursor.slots[[value is _BROKEN for value in values]]
    return Cursor(values, cursor.slots, np.r_[cursor.spoiled, broken])


def step(cursor: Cursor, way: str | Where) -> Cursor:
    if isinstance(way, str):
        return cursor._replace(values=_members(cursor.values, way))
    owners, elements = _elements(cursor.values)
    if way != EACH:
        keys = as_text(_members(elements, way.key))[0]
        match = pc.starts_with(keys, way.value[:-1]) if way.value.endswith("*") else pc.equal(keys, way.value)
        kept = numbers_of(match.fill_null(False))
        owners, elements = owners[kept], _filtered(elements, kept)
    return Cursor(elements, cursor.slots[owners], np.r_[cursor.spoiled, cursor.slots[_not_lists(cursor.values)]])


def only_slots(cursor: Cursor, is_wanted: NDArray[np.bool_]) -> Cursor:
    kept = is_wanted[cursor.slots]
    return Cursor(_filtered(cursor.values, kept), cursor.slots[kept], cursor.spoiled[is_wanted[cursor.spoiled]])


def as_text(values: list[Any] | pa.Array) -> tuple[pa.Array, Slots]:
    """Null if empty. Also the places of objects, lists and booleans, which cannot be ids."""
    texts, odd = _json_as_text(values) if isinstance(values, list) else _arrow_as_text(values)
    if pc.min(pc.binary_length(texts)).as_py() == 0:
        texts = pc.if_else(pc.equal(texts, ""), None, texts)
    return texts, odd


def _filtered(values: list[Any] | pa.Array, kept: NDArray[np.bool_]) -> list[Any] | pa.Array:
    return list(compress(values, kept.tolist())) if isinstance(values, list) else values.filter(kept)


def _not_lists(values: list[Any] | pa.Array) -> Slots:
    """A number or a text where a list belongs could be a count, one id or several."""
    if not isinstance(values, list):
        return NO_SLOTS if pa.types.is_nested(values.type) else np.flatnonzero(numbers_of(values.is_valid()))
    if set(map(type, values)) <= {list, dict, type(None)}:
        return NO_SLOTS
    return np.flatnonzero([value is not None and type(value) not in (list, dict) for value in values])


def _parsed(text: str) -> Any:
    try:
        return parse_json(text) if text.startswith(("{", "[")) else text
    except UNREADABLE:
        return _BROKEN


def _members(values: list[Any] | pa.Array, key: str) -> list[Any] | pa.Array:
    if isinstance(values, list):
        with suppress(TypeError):
            return list(map(dict.get, values, repeat(key)))
        return list(map(dict.get, [value if type(value) is dict else _NOTHING for value in values], repeat(key)))
    if pa.types.is_struct(values.type) and values.type.get_field_index(key) >= 0:
        return pc.struct_field(values, [values.type.get_field_index(key)])
    if pa.types.is_map(values.type) and values.type.key_type in (pa.string(), TEXT):
        return pc.map_lookup(values, pa.scalar(key, values.type.key_type), "first")
    return pa.nulls(len(values), TEXT)


def _elements(values: list[Any] | pa.Array) -> tuple[Slots, list[Any] | pa.Array]:
    """An object counts as a list of one."""
    if isinstance(values, list):
        lists = [value if type(value) is list else () if value is None else (value,) for value in values]
        lengths = np.fromiter(map(len, lists), np.int64, len(lists))
        return np.repeat(np.arange(len(lists)), lengths), list(chain.from_iterable(lists))
    if not isinstance(values, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray) or pa.types.is_map(values.type):
        return np.flatnonzero(numbers_of(values.is_valid())), values.drop_null()
    return np.repeat(np.arange(len(values)), numbers_of(pc.list_value_length(values).fill_null(0))), values.flatten()


def _json_as_text(values: list[Any]) -> tuple[pa.Array, Slots]:
    with suppress(pa.ArrowTypeError):
        return pa.array(values, TEXT), NO_SLOTS
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {int}:
        with suppress(OverflowError):
            return pa.array(values, pa.int64()).cast(TEXT), NO_SLOTS
    texts = pa.array([str(value) if isinstance(value, str | int) else None for value in values], TEXT)
    if kinds <= {str, int}:
        return texts, NO_SLOTS
    return texts, np.flatnonzero([value is not None and type(value) not in (str, int) for value in values])


def _arrow_as_text(values: pa.Array) -> tuple[pa.Array, Slots]:
    if isinstance(values, pa.DictionaryArray):
        values = values.dictionary_decode()
    if isinstance(values.type, pa.UuidType):
        return pa.array([value and str(value) for value in values.to_pylist()], TEXT), NO_SLOTS
    if pa.types.is_timestamp(values.type) and values.type.tz:
        in_utc = values.cast(pa.timestamp(values.type.unit)).cast(TEXT)
        return pc.binary_join_element_wise(in_utc, pa.scalar("", TEXT), pa.scalar("Z", TEXT)), NO_SLOTS
    if values.type in _EXACT_BELOW:
        # pandas keeps whole numbers as floats once one is missing. Larger ones keep their exponent, and are refused.
        numbers = values.cast(pa.float64())
        is_whole = pc.and_(pc.equal(numbers, pc.floor(numbers)), pc.less(pc.abs(numbers), _EXACT_BELOW[values.type]))
        whole = pc.if_else(is_whole, numbers, None).cast(pa.int64()).cast(TEXT)
        others = pc.if_else(pc.or_(is_whole, pc.is_nan(numbers)), None, values).cast(TEXT)
        return pc.coalesce(whole, others), NO_SLOTS
    if pa.types.is_boolean(values.type):
        return pc.utf8_capitalize(values.cast(TEXT)), np.flatnonzero(numbers_of(values.is_valid()))
    try:
        return values.cast(TEXT), NO_SLOTS
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return pa.nulls(len(values), TEXT), np.flatnonzero(numbers_of(values.is_valid()))
