"""A block of CSV text as fields. One stray quote or missing field costs one row, not the block."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from state.columns import TEXT, numbers_of
from streams.logs.layout import Layout

MAX_LINES_IN_A_ROW = 100
# How the reader spells a byte that the file's encoding does not have.
_ESCAPED_BYTE = r"\udc"


def split_rows(block: bytes, first_line: int, layout: Layout) -> pa.Table:
    """The fields of each row that is not empty, with its `position`, its `raw` line and a `reason` if it is bad."""
    line_ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")) + 1
    raw = pa.LargeStringArray.from_buffers(len(line_ends), pa.py_buffer(np.r_[0, line_ends]), pa.py_buffer(block))
    lines = pa.table({"raw": raw, "position": np.arange(first_line, first_line + len(raw))})
    rows = _if_all_plain(lines, block, layout) or _checked_one_by_one(lines, layout)
    if b"\\" in block:
        escaped = [pc.match_substring(rows[name], _ESCAPED_BYTE).fill_null(False) for name in layout.columns]
        undecoded = np.logical_or.reduce(list(map(numbers_of, escaped)))
        reasons = pc.if_else(undecoded, pa.scalar("bad_encoding", TEXT), rows["reason"])
        rows = rows.drop_columns("reason").append_column("reason", reasons)
    return rows


def _if_all_plain(lines: pa.Table, block: bytes, layout: Layout) -> pa.Table | None:
    if b'"' not in block:
        with suppress(pa.ArrowInvalid):
            rows = _with_fields(lines, block, layout)
            return None if rows["time"].null_count else rows
    return None


def _checked_one_by_one(lines: pa.Table, layout: Layout) -> pa.Table:
    separator = rf"\x{ord(layout.separator):02x}"
    cell = rf'(?:"(?:[^"]|"")*" *|[^"{separator}\n][^{separator}\n]*)?'
    whole_row = rf"^{cell}(?:{separator}{cell}){{{layout.width - 1}}}\n$"
    lines = _join_quoted_lines(lines, rf'^(?:{cell}{separator})*"(?:[^"]|"")*$', whole_row)
    lines = lines.filter(~_matches(lines["raw"], rf'^[\s\p{{Z}}"{separator}\x1a]*$'))
    is_whole = _matches(lines["raw"], whole_row)
    whole, broken = lines.filter(is_whole), lines.filter(~is_whole)
    rows = _with_fields(whole, "".join(whole["raw"].to_pylist()).encode() or b"\n", layout)
    broken = broken.append_column("reason", pa.repeat(pa.scalar("bad_row", TEXT), len(broken)))
    return pa.concat_tables([rows, broken], promote_options="default").sort_by("position")


def _with_fields(lines: pa.Table, text: bytes, layout: Layout) -> pa.Table:
    fields_by_place = {place: field for field, place in layout.columns.items()}
    names = [fields_by_place.get(place, str(place)) for place in range(layout.width)]
    fields = pyarrow.csv.read_csv(
        pa.py_buffer(text),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
        pyarrow.csv.ParseOptions(delimiter=layout.separator, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, TEXT),
            include_columns=list(layout.columns),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )
    for name, column in zip(fields.column_names, fields.columns, strict=True):
        if b" " in text:
            column = pc.ascii_trim(column, " ")
            column = pc.if_else(pc.equal(column, ""), None, column)
        lines = lines.append_column(name, column)
    return lines.append_column("reason", pa.nulls(len(lines), TEXT))


def _join_quoted_lines(lines: pa.Table, ends_in_quotes: str, whole_row: str) -> pa.Table:
    """A quoted field can hold line breaks. Lines that would not make a whole row together are left alone."""
    starts = np.flatnonzero(_matches(lines["raw"], ends_in_quotes)).tolist()
    if not starts:
        return lines
    texts: list[str | None] = lines["raw"].to_pylist()
    closes = re.compile(r'(?:[^"]|"")*+"(?! *\w)')
    for start in starts:
        if (joined := texts[start]) is None:
            continue
        for end in range(start + 1, min(start + MAX_LINES_IN_A_ROW, len(texts))):
            line = texts[end] or ""
            joined += line
            if '"' in line.replace('""', ""):
                if not closes.match(line):
                    break
                if not _matches(pa.array([joined]), ends_in_quotes)[0]:
                    if _matches(pa.array([joined]), whole_row)[0]:
                        texts[start : end + 1] = [joined] + [None] * (end - start)
                    break
    return lines.set_column(0, "raw", pa.array(texts, TEXT)).drop_null()


def _matches(texts: pa.Array | pa.ChunkedArray, pattern: str) -> np.ndarray:
    return numbers_of(pc.match_substring_regex(texts, pattern))
