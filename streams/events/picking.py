"""A mapping applied to records: the text of each field, in a row for each item of a record."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from state.columns import TEXT, numbers_of
from streams.events.mapping import Mapping
from streams.events.nested import NO_SLOTS, Cursor, Slots, as_text, cursor_at, only_slots, opened, step
from streams.events.paths import EACH, Alternatives, Path
from streams.events.schema import MAX_ID_BYTES, MAX_ITEMS, USER_IS_ENOUGH

Column = Callable[[str], list[Any] | pa.Array]
# An object, a list or a boolean spoils the event only in a field that is counted by.
_IF_NOT_TEXT = {"session": "bad_field", "type": "bad_field", "item": "bad_field", "time": "bad_time"}


def pick_fields(column: Column, size: int, mapping: Mapping) -> pa.Table:
    """With `record`, the number of each row's record, and a `reason` if some are bad."""
    picker = _Picker(column, size, mapping)
    fields = {name: picker.field(name, alternatives) for name, alternatives in mapping.sources}
    form = mapping.format
    for old, new in form.renamed_types.items() if "type" in fields else ():
        fields["type"] = pc.if_else(pc.equal(fields["type"], old), new, fields["type"])
    if form.is_utc and "time" in fields:
        fields["time"] = pc.replace_substring_regex(fields["time"], r"^[\d-]+[ T][\d:.]+$", r"\0Z")
    if mapping.user_is_enough:
        fields[USER_IS_ENOUGH] = pa.repeat(True, len(picker.records))
    if mapping.is_ambiguous:
        picker.reasons = dict.fromkeys(range(size), "ambiguous")
    if picker.reasons:
        fields["reason"] = pa.array(map(picker.reasons.get, range(size)), TEXT).take(picker.records)
    return pa.table(fields | {"record": picker.records})


class _Picker:
    def __init__(self, column: Column, size: int, mapping: Mapping) -> None:
        self._column, self._size, self._mapping = column, size, mapping
        self._cursors: dict[Path, Cursor] = {}
        self._opened: dict[Path, Cursor] = {}
        self.reasons: dict[int, str] = {}
        self.records = np.arange(size)
        self._has_too_many = np.zeros(size, np.bool_)
        paths = [path for _, alternatives in mapping.sources for joined in alternatives for path in joined]
        if lists := list(dict.fromkeys(path[: path.index(EACH) + 1] for path in paths if EACH in path)):
            self._spread(lists)

    def field(self, name: str, alternatives: Alternatives) -> pa.Array:
        found = None
        for joined in alternatives:
            parts, spoiled = zip(*map(self._text, joined), strict=True)
            if no_values := self._mapping.format.no_values.get(name):
                parts = tuple(_without(part, no_values) for part in parts)
            rows = np.concatenate(spoiled)
            if name in _IF_NOT_TEXT and len(rows):
                rows = rows if found is None else rows[numbers_of(found.is_null())[rows]]
                self.reasons = dict.fromkeys(self.records[rows].tolist(), _IF_NOT_TEXT[name]) | self.reasons
            text = parts[0] if len(parts) == 1 else _date_and_time(parts) if name == "time" else _one_id(parts)
            found = text if found is None else pc.coalesce(found, text)
            if not found.null_count:
                break
        return found

    def _spread(self, lists: list[Path]) -> None:
        """Give each element of the lists a row, and each record without any a row too."""
        cursors = [self._cursor(path) for path in lists]
        if (has_item := self._has_a_single_item()).any():
            cursors = [only_slots(cursor, ~has_item) for cursor in cursors]
        owners = np.concatenate([cursor.slots for cursor in cursors])
        counts = np.bincount(owners, minlength=self._size)
        self.reasons = dict.fromkeys(np.flatnonzero(counts > MAX_ITEMS).tolist(), "too_many_items")
        owners = np.r_[owners, np.flatnonzero(counts == 0)]
        order = np.argsort(owners, kind="stable")
        self.records, rows = owners[order], np.empty_like(order)
        rows[order] = np.arange(len(order))
        for path, cursor in zip(lists, cursors, strict=True):
            own_rows, rows = np.split(rows, [len(cursor.slots)])
            self._cursors[path] = Cursor(cursor.values, own_rows, np.searchsorted(self.records, cursor.spoiled))
        self._has_too_many = (counts > MAX_ITEMS)[self.records]

    def _has_a_single_item(self) -> np.ndarray:
        """Under a name that goes before the lists, which are then left alone."""
        first = next((alternatives[0] for name, alternatives in self._mapping.sources if name == "item"), ())
        if not first or any(EACH in path for path in first):
            return np.zeros(self._size, np.bool_)
        return numbers_of(self._text(first[0])[0].is_valid())

    def _cursor(self, path: Path) -> Cursor:
        if path not in self._cursors:
            if len(path) == 1:
                self._cursors[path] = cursor_at(self._column(str(path[0])))
            else:
                if path[:-1] not in self._opened:
                    self._opened[path[:-1]] = opened(self._cursor(path[:-1]), self._mapping.exact_keys)
                self._cursors[path] = step(self._opened[path[:-1]], path[-1])
        return self._cursors[path]

    def _text(self, path: Path) -> tuple[pa.Array, Slots]:
        """A text for each row, and the rows where there is something else."""
        cursor, rows = self._cursor(path), len(self.records)
        texts, odd = as_text(cursor.values)
        if no_value := self._mapping.format.no_value:
            texts = _without(texts, (no_value,))
        spoiled = np.r_[cursor.spoiled, cursor.slots[odd]] if len(odd) or len(cursor.spoiled) else NO_SLOTS
        if not all(isinstance(way, str) for way in path):
            texts = _first_in_each(rows if EACH in path else self._size, cursor.slots, texts)
        if EACH in path or rows == self._size:
            return texts, spoiled
        # One long text must not be copied for each of many items. What is cut here is still too long.
        if (pc.max(pc.binary_length(texts)).as_py() or 0) > MAX_ID_BYTES:
            texts = pc.utf8_slice_codeunits(texts, 0, MAX_ID_BYTES + 1)
        return texts.take(pa.array(self.records, mask=self._has_too_many)), np.searchsorted(self.records, spoiled)


def _without(texts: pa.Array, no_values: tuple[str, ...]) -> pa.Array:
    is_missing = pc.is_in(texts, pa.array(no_values, TEXT))
    return pc.if_else(is_missing, None, texts) if is_missing.true_count else texts


def _first_in_each(size: int, slots: Slots, texts: pa.Array) -> pa.Array:
    """The slots ascend."""
    first = np.flatnonzero(np.diff(slots, prepend=-1))
    if len(first) == len(slots) == size:
        return texts
    places = np.full(size, -1)
    places[slots[first]] = first
    return texts.take(pa.array(places, mask=places < 0))


def _one_id(parts: tuple[pa.Array, ...]) -> pa.Array:
    """Colons are escaped, so that different parts never give the same id."""
    escaped = [pc.replace_substring(pc.replace_substring(part, "%", "%25"), ":", "%3A") for part in parts[:-1]]
    return pc.binary_join_element_wise(*escaped, parts[-1], pa.scalar(":", TEXT))


def _date_and_time(parts: tuple[pa.Array, ...]) -> pa.Array:
    """A second part that has a date of its own, or is an epoch time, stands alone."""
    is_whole = pc.match_substring_regex(parts[1], r"^\d{9}|^\d+[-/.]\w+[-/.]\d|\b\d{4}\b.*:")
    return pc.if_else(is_whole, parts[1], pc.binary_join_element_wise(*parts, pa.scalar(" ", TEXT)))
