"""Recorded logs, read into events and rejections."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from state.columns import BUY, CLICK, numbers_of, one_chunk
from streams.events.fields import to_events
from streams.events.formats import FORMATS, Format
from streams.events.mapping import Mapping, choose_mapping
from streams.events.names import Names
from streams.events.schema import EVENTS, REJECTED, rejections
from streams.logs import refusals
from streams.logs.dates import has_year_last, spreadsheet_formats
from streams.logs.layout import named_by_position
from streams.logs.shelf import Pile, Shelf
from streams.logs.source import Piece, Source
from streams.settings import Settings

# A file that starts this badly is refused without reading the rest.
_REJECTIONS_BEFORE_GIVING_UP = 200_000


class LogFile(NamedTuple):
    path: Path
    holds_buys: bool = False
    encoding: str = "utf-8"
    time_format: str | None = None


@dataclass
class Log:
    name: str
    digest: str  # of the text, so a renamed or compressed copy is recognised too
    events: pa.Table  # in no particular order; of a large log, a view of a temporary file
    rejected: pa.Table
    skipped: Counter[str]
    kind: str = ""
    mappings: list[Mapping] = field(default_factory=list)
    release: Callable[[], None] = lambda: None  # gives back the memory that reading that view has taken


class _Block(NamedTuple):
    events: pa.Table
    rejected: pa.Table
    skipped: Counter[str]
    undated: pa.Table  # rows whose time needs the rest of the file to be understood


def read_log(file: LogFile, settings: Settings) -> Log:
    return read_logs([file], settings)[0]


def read_logs(files: Sequence[LogFile], settings: Settings) -> list[Log]:
    shelf = Shelf()
    readings = [_Reading(file, settings, shelf) for file in files]
    return [reading.log() for reading in readings]


class _Reading:
    def __init__(self, file: LogFile, settings: Settings, shelf: Shelf) -> None:
        self._file, self._settings, self._shelf = file, settings, shelf
        self._source = Source(file.path, file.encoding, partial(choose_mapping, settings=settings), self._headerless)
        self._events, self._rejected, undated = Pile(shelf, "time"), Pile(shelf, "position"), Pile(shelf, "position")
        self._skipped = Counter[str]()
        for block in self._source.read(partial(self._decode, [file.time_format] if file.time_format else [])):
            self._add(block)
            undated.add(block.undated)
        if undated.rows:
            self._add_undated(undated.take_tables())
        self._events.finish()
        self._rejected.finish()

    def log(self) -> Log:
        source, mappings = self._source, list(self._source.mappings)
        events = pa.concat_tables(self._events.take_tables() or [EVENTS.empty_table()])
        rejected = self._all_rejected()
        refusals.refuse_if_mostly_unreadable(source, self._events.rows + self._skipped.total(), rejected)
        refusals.refuse_if_the_columns_change(source, rejected)
        refusals.refuse_if_a_column_was_missed(source, events, self._settings)
        if not any("type" in mapping.fields for mapping in mappings):
            source.digest.update(bytes([self._default_type()]))
        digest = source.digest.hexdigest()
        return Log(source.name, digest, events, rejected, self._skipped, source.kind, mappings, self._shelf.release)

    def _headerless(self, width: int, by_values: Format | None) -> tuple[list[str], Mapping] | None:
        form = FORMATS[self._settings.format] if self._settings.format else by_values
        if not (form and form.headerless) and not any(
            source[:1].isdigit() for source in self._settings.columns.values()
        ):
            return None
        names = named_by_position(list(form.headerless) if form else [], width)
        return names, choose_mapping(Names(names, is_table=True), self._settings, form)

    def _default_type(self) -> int:
        holds_buys = self._file.holds_buys or any(mapping.format.holds_buys for mapping in list(self._source.mappings))
        return BUY if holds_buys else CLICK

    def _decode(self, time_formats: Sequence[str], piece: Piece) -> _Block:
        fields = _with_status_on_every_line(piece.fields)
        undated = fields.slice(0, 0)
        decode = partial(
            to_events, default_type=self._default_type(), settings=self._settings, time_formats=time_formats
        )
        may_wait = not time_formats and "time" in fields.column_names
        # Trying every other spelling first would be slow, so the first row is asked.
        decoded = None if may_wait and has_year_last(fields["time"][:1]).any() else decode(fields)
        if may_wait and (decoded is None or len(decoded.problems)):
            positions = numbers_of(fields["position"])
            waits = has_year_last(fields["time"])
            waits = waits if waits.all() else np.isin(positions, positions[waits])
            if waits.any():
                undated = fields if waits.all() else fields.filter(waits)
                undated = undated.append_column("raw", _once_each(piece, positions[waits]))
                decoded = decode(fields.filter(~waits))
        assert decoded is not None
        events, problems, skipped = decoded
        raw = piece.raw_at(numbers_of(problems["position"])) if len(problems) else REJECTED.empty_table()["raw"]
        rejected = rejections(problems["reason"], self._source.name, problems["position"], raw)
        refusals.refuse_if_rounded(self._source.name, fields, rejected)
        return _Block(events, rejected, skipped, undated)

    def _add(self, block: _Block) -> None:
        had_rejected = self._rejected.rows
        self._events.add(block.events)
        self._rejected.add(block.rejected)
        self._skipped += block.skipped
        if had_rejected <= _REJECTIONS_BEFORE_GIVING_UP < self._rejected.rows:
            readable = self._events.rows + self._skipped.total()
            refusals.refuse_if_mostly_unreadable(self._source, readable, self._all_rejected())

    def _add_undated(self, tables: list[pa.Table]) -> None:
        time_formats = spreadsheet_formats([rows["time"] for rows in tables], self._source.name, self._shelf.release)
        for rows in tables:
            self._add(self._decode(time_formats, Piece(rows.drop_columns("raw"), partial(_raw_in, rows))))
            self._shelf.release()

    def _all_rejected(self) -> pa.Table:
        return pa.concat_tables(self._rejected.tables() or [REJECTED.empty_table()])


def _with_status_on_every_line(fields: pa.Table) -> pa.Table:
    """Some exports give an order's status only on its first line."""
    if not ({"order", "status"} <= set(fields.column_names) and fields["status"].null_count):
        return fields
    stated = fields.select(["order", "status"]).drop_null()
    of_order = stated["status"].take(pc.index_in(fields["order"], one_chunk(stated["order"])))
    return fields.drop_columns("status").append_column("status", pc.coalesce(fields["status"], of_order))


def _once_each(piece: Piece, positions: np.ndarray) -> pa.Array:
    """The raw line, for the first row of each."""
    is_first = np.r_[True, np.diff(positions) != 0]
    raw = piece.raw_at(positions[is_first])
    return raw if is_first.all() else raw.take(pa.array(np.cumsum(is_first) - 1, mask=~is_first))


def _raw_in(rows: pa.Table, positions: np.ndarray) -> pa.Array:
    return rows["raw"].take(np.searchsorted(numbers_of(rows["position"]), positions))
