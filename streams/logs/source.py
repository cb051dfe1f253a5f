"""Any file as pieces of fields: CSV, a message a line, or Parquet. Logs and catalogues both come through here."""

import hashlib
import io
import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from state.columns import numbers_of, one_chunk
from streams.errors import InputError
from streams.events.columnar import BYTES
from streams.events.formats import SNOWPLOW_WIDTH
from streams.events.mapping import Chooser, Mapping
from streams.events.names import Names
from streams.events.nested import UNREADABLE, parse_json
from streams.events.picking import pick_fields
from streams.events.schema import MAX_RECORD_BYTES
from streams.events.unpacking import message_fields
from streams.logs.layout import Headerless, Layout, find_layout
from streams.logs.opening import array_as_lines, name_of, open_bytes, read_blocks
from streams.logs.rows import ESCAPED_BYTE, split_lines, split_rows

_LINES_EXAMINED = 50
_LONGEST_RAW = 10_000
_PARSERS = min(os.cpu_count() or 1, 8)
_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_Result = TypeVar("_Result")


class Piece(NamedTuple):
    fields: pa.Table  # each row with the `position` of its line
    raw_at: Callable[[np.ndarray], pa.Array]


class Source:
    """What it knows of the file grows as it is read."""

    def __init__(self, path: Path, encoding: str, choose: Chooser, headerless: Headerless | None = None) -> None:
        self._path, self._encoding, self._choose, self._headerless = path, encoding, choose, headerless
        self.name, self.kind = name_of(path), "empty"
        self.digest = hashlib.sha256()  # of the text, so a renamed or compressed copy is recognised too
        self.mappings: dict[Mapping, None] = {}
        self.first_records: list[dict[str, Any]] = []

    def read(self, decode: Callable[[Piece], _Result]) -> Iterator[_Result]:
        """In the file's order, a few pieces at a time."""
        with open_bytes(self._path) as stream, ThreadPoolExecutor(_PARSERS) as threads:
            running: deque[Future[_Result]] = deque()
            for parse in self._parsers(stream):
                running.append(threads.submit(lambda parse: decode(parse()), parse))
                if len(running) > 2 * _PARSERS:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()

    def _parsers(self, stream: io.BufferedReader) -> Iterator[Callable[[], Piece]]:
        start = stream.peek()
        if start.startswith(b"PK\3\4"):
            raise InputError(f"{self.name} is a zip archive or a workbook. Unpack it, or save it as CSV.")
        if start.startswith(b"PAR1"):
            return self._parquet_parsers(stream)
        is_array = re.match(r"\ufeff?\s*\[\s*[{\]]", start.decode(self._encoding, "replace"))
        return self._text_parsers(
            array_as_lines(stream, self._encoding, self.name) if is_array else read_blocks(stream, self._encoding)
        )

    def _text_parsers(self, blocks: Iterator[bytes]) -> Iterator[Callable[[], Piece]]:
        first = next(blocks, b"").removeprefix("\ufeff".encode())
        if not first.strip():
            return
        lines = [line.decode() for line in first.split(b"\n", _LINES_EXAMINED)[:-1]]
        parse, skipped = self._text_parser(lines)
        line = skipped + 1
        for block in chain([first.split(b"\n", skipped)[-1]], blocks):
            yield partial(parse, block, line)
            self.digest.update(block)
            line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))

    def _text_parser(self, lines: list[str]) -> tuple[Callable[[bytes, int], Piece], int]:
        """Also the number of lines before the records."""
        filled = [line.strip(" ") for line in lines if line.strip()] or [""]
        if filled[0] == "{":
            raise InputError(f"{self.name} is indented JSON. `jq -c .` rewrites it with one object a line.")
        is_json = 2 * sum(bool(re.match(r'\s*\{\s*["}]', line)) for line in filled) >= len(filled)
        if is_json or (filled[0].count("\t") == SNOWPLOW_WIDTH - 1 and "collector_tstamp" not in filled[0]):
            self.kind = "JSON Lines" if is_json else "TSV without quotes"
            for line in filled:
                with suppress(*UNREADABLE):
                    self.first_records.append(dict(parse_json(line)))
            return self._parse_messages, 0
        if len(filled[0]) > MAX_RECORD_BYTES:
            raise InputError(f"{self.name} starts with a line of more than {MAX_RECORD_BYTES:,} bytes.")
        layout = find_layout(lines, self.name, self._choose, self._headerless)
        self.kind, self.mappings = f"CSV with {_SEPARATOR_NAMES[layout.separator]}", {layout.mapping: None}
        self.first_records = [dict(zip(layout.names, row, strict=False)) for row in layout.first_rows]
        return partial(_parse_rows, layout), layout.lines_before_rows

    def _parse_messages(self, block: bytes, first_line: int) -> Piece:
        lines = split_lines(block, first_line)
        texts = pc.ascii_trim(one_chunk(lines["raw"]), " \n\x1a\x1e")
        if (is_filled := pc.greater(pc.binary_length(texts), 0)).false_count:
            lines, texts = lines.filter(is_filled), texts.filter(is_filled)
        fields = message_fields(texts.view(BYTES), self._noting_choice)
        if "reason" in fields.column_names:
            is_undecoded = pc.match_substring(lines["raw"], ESCAPED_BYTE).take(fields["record"])
            reasons = pc.if_else(pc.and_(is_undecoded, fields["reason"].is_valid()), "bad_encoding", fields["reason"])
            fields = fields.drop_columns("reason").append_column("reason", reasons)
        return _piece(fields, lines)

    def _noting_choice(self, names: Names) -> Mapping:
        mapping = self._choose(names)
        if mapping.sources or names.all:
            self.mappings.setdefault(mapping)
        return mapping

    def _parquet_parsers(self, stream: io.BufferedReader) -> Iterator[Callable[[], Piece]]:
        from streams.logs.parquet import batches_of, fields_of, open_parquet

        with open_parquet(stream, self.digest.update) as file:
            mapping = self._choose(Names(file.schema_arrow.names, is_table=True))
            if mapping.doubt:
                raise InputError(f"{self.name} {mapping.doubt}")
            self.kind, self.mappings, row = "Parquet", {mapping: None}, 1
            if "type" not in mapping.fields:
                self.first_records = next((rows.to_pylist() for rows in file.iter_batches(_LINES_EXAMINED)), [])
            for batch in batches_of(file, mapping):
                yield partial(lambda batch, row: Piece(*fields_of(batch, row, mapping)), batch, row)
                row += len(batch)


def _parse_rows(layout: Layout, block: bytes, first_line: int) -> Piece:
    rows = split_rows(block, first_line, layout)
    fields = pick_fields(lambda name: one_chunk(rows[str(layout.names.index(name))]), len(rows), layout.mapping)
    if rows["reason"].null_count < len(rows):
        reasons = rows["reason"].take(fields["record"])
        if "reason" in fields.column_names:
            reasons, fields = pc.coalesce(reasons, fields["reason"]), fields.drop_columns("reason")
        fields = fields.append_column("reason", reasons)
    return _piece(fields, rows)


def _piece(fields: pa.Table, lines: pa.Table) -> Piece:
    def raw_at(positions: np.ndarray) -> pa.Array:
        raw = one_chunk(lines["raw"])
        if len(positions) < len(raw):
            raw = raw.take(np.searchsorted(numbers_of(lines["position"]), positions))
        if pc.max(pc.binary_length(raw)).as_py() > _LONGEST_RAW:
            raw = pc.utf8_slice_codeunits(raw, 0, _LONGEST_RAW)
        return pc.ascii_rtrim(raw, "\n")

    positions = lines["position"] if len(fields) == len(lines) else lines["position"].take(fields["record"])
    return Piece(fields.drop_columns("record").append_column("position", positions), raw_at)
