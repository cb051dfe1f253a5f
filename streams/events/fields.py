"""From the text of fields to events. Files and messages both come through here."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from operator import or_

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from state.columns import BUY, TEXT, numbers_of, one_chunk
from streams.events.formats import MAPPED_FIELDS
from streams.events.numbers import parse_numbers
from streams.events.schema import EVENTS, MAX_ID_BYTES, USER_IS_ENOUGH, USER_PREFIX, Decoded
from streams.events.times import YEAR_10000_US, parse_times
from streams.events.types import SKIP, parse_types
from streams.settings import Settings

CANCELLATION = "(cancellation)"

_CANCELLED = SKIP - 1
_UNDONE = r"^(wc-)?(cancell?ed|refunded|returned|void(ed)?|failed)$"  # WooCommerce puts wc- before a status
_YEAR_1980_US = 315_532_800_000_000
_LONGEST_OFFSET_MS = 1e12
_LONGEST_SKIPPED_NAME = 100
_NO_PROBLEMS = pa.schema({"position": pa.int64(), "reason": TEXT}).empty_table()
_OTHER_IDS = ("user", "item", "category")


def to_events(fields: pa.Table, default_type: int, settings: Settings, time_formats: Sequence[str] = ()) -> Decoded:
    """`fields` has a `position`, any of MAPPED_FIELDS as text or null, and a `reason` if some rows are known to be bad.

    The rows of one position are the items of one record, and are rejected together.
    """
    absent = pa.nulls(len(fields), TEXT)
    given = {name: one_chunk(fields[name]) for name in fields.column_names}
    columns = dict.fromkeys(("reason", *MAPPED_FIELDS), absent) | given
    times_us = _times(columns["time"], given.get("offset"), settings.timezone, time_formats)
    types = parse_types(columns["type"], default_type, settings)
    if "order" in given:
        types[numbers_of(pc.and_(columns["type"].is_null(), given["order"].is_valid()))] = BUY
    numbers = {name: parse_numbers(columns[name]) for name in ("price", "quantity")}
    if "quantity" in given:
        types[(types == BUY) & (numbers_of(numbers["quantity"]) < 0)] = _CANCELLED
    if "status" in given:
        is_undone = pc.match_substring_regex(given["status"], _UNDONE, ignore_case=True).fill_null(False)
        types[(types == BUY) & numbers_of(is_undone)] = _CANCELLED
    sessions = _sessions(columns, types, given.get(USER_IS_ENOUGH))
    typed = columns | numbers | {"session": sessions, "time": times_us, "type": types}
    events = pa.Table.from_arrays([typed[name] for name in EVENTS.names], schema=EVENTS)

    ids = [sessions, *(given[name] for name in _OTHER_IDS if name in given)]
    faults = {
        "no_session": numbers_of(sessions.is_null()),
        "bad_time": times_us < 0,
        "early_time": times_us < _YEAR_1980_US,
        "too_long": reduce(or_, map(_is_too_long, ids)),
        "rounded_id": reduce(or_, map(is_rounded, ids)),
    }
    unreadable = numbers_of(columns["reason"].is_valid())
    is_skipped = (types < 0) & ~unreadable
    is_bad = unreadable | (reduce(or_, faults.values()) & ~is_skipped)
    if not (is_bad.any() or is_skipped.any()):
        return Decoded(events, _NO_PROBLEMS, Counter())
    positions = numbers_of(columns["position"])
    bad_positions, first = np.unique(positions[is_bad], return_index=True)
    bad = np.flatnonzero(is_bad)[first]
    found = pa.array(list(faults), TEXT).take(np.argmax([fault[bad] for fault in faults.values()], axis=0))
    problems = pa.table({"position": bad_positions, "reason": pc.coalesce(columns["reason"].take(bad), found)})
    is_bad = np.isin(positions, bad_positions)
    names = pc.if_else(types == _CANCELLED, CANCELLATION, columns["type"])
    skipped = _count_records(names.filter(is_skipped & ~is_bad), positions[is_skipped & ~is_bad])
    return Decoded(events.filter(~(is_bad | is_skipped)), problems, skipped)


def is_rounded(ids: pa.Array) -> NDArray[np.bool_]:
    """A spreadsheet saves a long id as 4.00638E+12, which makes one of thousands."""
    text = ids.buffers()[2]
    if text is None or not (np.frombuffer(text, np.uint8) == ord("+")).any():
        return np.zeros(len(ids), np.bool_)
    return numbers_of(pc.match_substring_regex(ids, r"(^|:)-?\d([.,]\d+)?[Ee]\+\d+($|:)").fill_null(False))


def _is_too_long(ids: pa.Array) -> NDArray[np.bool_]:
    return numbers_of(pc.binary_length(ids)) > MAX_ID_BYTES


def _sessions(columns: dict[str, pa.Array], types: NDArray[np.int8], any_type: pa.Array | None) -> pa.Array:
    """Without a session, the user stands in, and then the order. In Clickwake's own format only a buy may lack one."""
    if not columns["session"].null_count:
        return columns["session"]
    of_user = pc.binary_join_element_wise(pa.scalar(USER_PREFIX, TEXT), columns["user"], pa.scalar("", TEXT))
    is_allowed = (types == BUY) | (False if any_type is None else numbers_of(any_type.fill_null(False)))
    return pc.coalesce(columns["session"], pc.if_else(is_allowed, of_user, None), columns["order"])


def _times(texts: pa.Array, offsets: pa.Array | None, timezone: str, forms: Sequence[str]) -> NDArray[np.int64]:
    times_us = parse_times(texts, timezone, forms)
    if offsets is not None:
        offsets_ms = np.where(numbers_of(offsets.is_null()), 0, numbers_of(parse_numbers(offsets)))
        is_readable = (times_us >= 0) & (np.abs(offsets_ms) < _LONGEST_OFFSET_MS)
        times_us += (np.where(is_readable, offsets_ms, 0) * 1000).astype(np.int64)
        times_us[~is_readable | (times_us >= YEAR_10000_US)] = -1
    return times_us


def _count_records(names: pa.Array, positions: NDArray[np.int64]) -> Counter[str]:
    """A skipped record counts once, however many items it has."""
    is_first = np.ones(len(names), np.bool_)
    is_first[1:] = (np.diff(positions) != 0) | numbers_of(pc.not_equal(names[1:], names[:-1]))
    counts = pc.utf8_slice_codeunits(names.filter(is_first), 0, _LONGEST_SKIPPED_NAME).value_counts()
    return Counter({entry["values"]: entry["counts"] for entry in counts.to_pylist()})
