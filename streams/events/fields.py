"""From the text of fields to events. Files and messages both come through here."""

from collections import Counter
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from state.columns import TEXT, TYPE_NAMES, numbers_of, one_chunk
from streams.events.schema import EVENTS, FIELDS, MAX_ID_BYTES, Decoded
from streams.events.times import parse_times
from streams.settings import Settings

_ALIASES = {
    "click": "click clicks view views pv page pageview page_view view_item product_view product_viewed detail download",
    "cart": "cart carts add_to_cart addtocart add_cart added_to_cart product_added basket add_to_basket",
    "buy": "buy buys purchase purchased order orders transaction order_completed bought",
}
_SKIP = -1
_LONGEST_SKIPPED_NAME = 100
_NO_PROBLEMS = pa.schema({"position": pa.int64(), "reason": TEXT}).empty_table()
_TEXT_FIELDS = ("session", "user", "item", "category")


def type_codes(settings: Settings) -> dict[str, int]:
    meanings = {alias: name for name, aliases in _ALIASES.items() for alias in aliases.split()}
    meanings |= {_plain(alias): name for alias, name in settings.types.items()}
    return {alias: TYPE_NAMES.index(name) for alias, name in meanings.items() if name != "skip"}


def to_events(fields: pa.Table, default_type: int, settings: Settings, time_format: str | None = None) -> Decoded:
    """`fields` has a `position`, any of FIELDS as text or null, and a `reason` if some rows are known to be bad."""
    absent = pa.nulls(len(fields), TEXT)
    given = {name: one_chunk(fields[name]) for name in fields.column_names}
    columns = dict.fromkeys(("reason", *FIELDS), absent) | given
    times_us = parse_times(columns["time"], settings.timezone, time_format)
    types = _types(columns["type"], default_type, settings)
    numbers = {name: _numbers(columns[name]) for name in ("price", "quantity")}
    typed = columns | numbers | {"time": times_us, "type": types}
    events = pa.Table.from_arrays([typed[name] for name in EVENTS.names], schema=EVENTS)

    faults = {
        "no_session": numbers_of(columns["session"].is_null()),
        "bad_time": times_us < 0,
        "too_long": np.zeros(len(fields), np.bool_),
    }
    for name in given.keys() & _TEXT_FIELDS:
        faults["too_long"] |= numbers_of(pc.binary_length(given[name]).fill_null(0)) > MAX_ID_BYTES
    unreadable = numbers_of(columns["reason"].is_valid())
    is_skipped = (types == _SKIP) & ~unreadable
    is_bad = unreadable | (np.logical_or.reduce(list(faults.values())) & ~is_skipped)
    if not (is_bad.any() or is_skipped.any()):
        return Decoded(events, _NO_PROBLEMS, Counter())
    found = pa.array(list(faults), TEXT).take(np.argmax([fault[is_bad] for fault in faults.values()], axis=0))
    reasons = pc.coalesce(columns["reason"].filter(is_bad), found)
    problems = pa.table({"position": columns["position"].filter(is_bad), "reason": reasons})
    names = pc.utf8_slice_codeunits(columns["type"].filter(is_skipped), 0, _LONGEST_SKIPPED_NAME).value_counts()
    skipped = Counter({entry["values"]: entry["counts"] for entry in names.to_pylist()})
    return Decoded(events.filter(~(is_bad | is_skipped)), problems, skipped)


def _numbers(texts: pa.Array) -> pa.Array:
    """Nothing is counted from a price or a quantity, so an unreadable one is null, and no reason to lose the event."""
    if texts.null_count == len(texts):
        return pa.nulls(len(texts), pa.float64())
    with suppress(pa.ArrowInvalid):
        return _finite(texts.cast(pa.float64()))
    bare = pc.replace_substring_regex(texts, r"[\s\p{Z}'\p{Sc}]", "")
    # 1,299 is left out: its comma could be either.
    with_point = pc.replace_substring(bare, ",", "")
    with_comma = pc.replace_substring(pc.replace_substring(bare, ".", ""), ",", ".")
    plain = pc.if_else(pc.match_substring_regex(bare, r"^-?[\d.]+,\d\d?$"), with_comma, bare)
    plain = pc.if_else(pc.match_substring_regex(bare, r",\d{3}\.\d+$"), with_point, plain)
    is_number = pc.match_substring_regex(plain, r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?$")
    return _finite(pc.if_else(is_number, plain, None).cast(pa.float64()))


def _finite(numbers: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_finite(numbers), numbers, None)


def _types(names: pa.Array, default_type: int, settings: Settings) -> NDArray[np.int8]:
    if names.null_count == len(names):
        return np.full(len(names), default_type, np.int8)
    codes, seen = type_codes(settings), names.dictionary_encode(null_encoding="encode")
    meanings = [
        default_type if name is None else codes.get(_plain(name), _SKIP) for name in seen.dictionary.to_pylist()
    ]
    return np.asarray(np.array(meanings, np.int8)[seen.indices.to_numpy()])


def _plain(name: str) -> str:
    return name.strip().lower().replace(" ", "_").replace("-", "_")
