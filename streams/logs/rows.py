"""A block of text as lines, and lines of CSV as cells. A stray quote or missing field costs one row, not the block."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from state.columns import TEXT, numbers_of, one_chunk
from streams.events.nested import as_text
from streams.events.schema import MAX_RECORD_BYTES
from streams.logs.layout import Layout
from streams.logs.opening import MAX_LINES_IN_A_ROW

# How the reader spells a byte that the file's encoding does not have.
ESCAPED_BYTE = r"\udc"
# As databases export a missing value.
_NO_VALUE = ["", "NULL", "\\N"]


def split_lines(block: bytes, first_line: int) -> pa.Table:
    """Each `raw` line, with its line feed and its `position`."""
    line_ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")) + 1
    raw = pa.LargeStringArray.from_buffers(len(line_ends), pa.py_buffer(np.r_[0, line_ends]), pa.py_buffer(block))
    return pa.table({"raw": raw, "position": np.arange(first_line, first_line + len(raw))})


def split_rows(block: bytes, first_line: int, layout: Layout) -> pa.Table:
    """The lines that are not empty, with a `reason` if they are bad, and the mapping's cells under their places."""
    lines = split_lines(block, first_line)
    rows = _if_all_plain(lines, block, layout) or _checked_one_by_one(lines, layout)
    faults = {"too_large": numbers_of(pc.binary_length(rows["raw"])) > MAX_RECORD_BYTES + 1}
    if b"\\" in block:
        escaped = [pc.match_substring(rows[place], ESCAPED_BYTE).fill_null(False) for place in _used_places(layout)]
        faults["bad_encoding"] = np.logical_or.reduce(list(map(numbers_of, escaped)))
    for reason, is_faulty in faults.items():
        if is_faulty.any():
            reasons = pc.if_else(is_faulty, pa.scalar(reason, TEXT), rows["reason"])
            rows = rows.drop_columns("reason").append_column("reason", reasons)
    return rows


def _used_places(layout: Layout) -> list[str]:
    used = layout.mapping.columns
    return [str(place) for place, name in enumerate(layout.names) if name in used]


def _patterns(layout: Layout) -> tuple[str, str, str]:
    """For an empty row, for a whole row, and for a line that ends inside quotes."""
    separator = rf"\x{ord(layout.separator):02x}"
    cell = rf'(?:"(?:[^"]|"")*" *| *(?:[^" {separator}\n][^{separator}\n]*)?)'
    # RE2 repeats nothing more than 1,000 times. With more columns, Arrow is left to count them.
    more = f"{{{len(layout.names) - 1}}}" if len(layout.names) <= 1000 else "*"
    return (
        rf'^[\s\p{{Z}}"{separator}\x1a]*$',
        rf"^{cell}(?:{separator}{cell}){more}\n$",
        rf'^(?:{cell}{separator})*"(?:[^"]|"")*$',
    )


def _if_all_plain(lines: pa.Table, block: bytes, layout: Layout) -> pa.Table | None:
    if b'"' not in block or _matches(lines["raw"], _patterns(layout)[1]).all():
        with suppress(pa.ArrowInvalid):
            rows = _with_cells(lines, block, layout)
            # An empty row has no value in any column.
            return None if all(rows[place].null_count for place in _used_places(layout)) else rows
    return None


def _checked_one_by_one(lines: pa.Table, layout: Layout) -> pa.Table:
    empty_row, whole_row, ends_in_quotes = _patterns(layout)
    lines = _join_quoted_lines(lines, ends_in_quotes, whole_row)
    lines = lines.filter(~_matches(lines["raw"], empty_row))
    texts = one_chunk(lines["raw"])
    is_loose = ~_matches(texts, whole_row) & _matches(texts, '"')
    mended = [_with_strict_quotes(line, layout.separator) for line in texts.filter(is_loose).to_pylist()]
    texts = pc.replace_with_mask(texts, is_loose, pa.array(mended, TEXT))
    is_whole = _matches(texts, whole_row)
    whole, broken = lines.filter(is_whole), lines.filter(~is_whole)
    rows = _with_cells(whole, "".join(texts.filter(is_whole).to_pylist()).encode() or b"\n", layout)
    broken = broken.append_column("reason", pa.repeat(pa.scalar("bad_row", TEXT), len(broken)))
    return pa.concat_tables([rows, broken], promote_options="default").sort_by("position")


def _with_strict_quotes(line: str, separator: str) -> str:
    """Some exports put a space before a quoted cell, or leave the quotes inside it bare or behind a backslash."""

    def strict(cell: re.Match[str]) -> str:
        start, quoted, loose, end = cell.groups()
        return start + (quoted or '"' + re.sub(r'\\?"', '""', loose) + end)

    ends = rf"(?= *[\{separator}\n])"
    return re.sub(rf'(^|\{separator}) *+(?:("(?:[^"]|"")*+"){ends}|"(.*?)("{ends}|$))', strict, line)


def _with_cells(lines: pa.Table, text: bytes, layout: Layout) -> pa.Table:
    places = list(map(str, range(len(layout.names))))
    cells = pyarrow.csv.read_csv(
        pa.py_buffer(text),
        pyarrow.csv.ReadOptions(column_names=places, use_threads=False, block_size=len(text) + 1),
        pyarrow.csv.ParseOptions(delimiter=layout.separator, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(places, TEXT),
            include_columns=_used_places(layout),
            null_values=_NO_VALUE,
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )
    has_spaces = b" " in text
    for place, column in zip(cells.column_names, cells.columns, strict=True):
        lines = lines.append_column(place, as_text(pc.ascii_trim(one_chunk(column), " "))[0] if has_spaces else column)
    return lines.append_column("reason", pa.nulls(len(lines), TEXT))


def _join_quoted_lines(lines: pa.Table, ends_in_quotes: str, whole_row: str) -> pa.Table:
    """A quoted field can hold line breaks. Lines that would not make a whole row together are left alone."""
    starts = np.flatnonzero(_matches(lines["raw"], ends_in_quotes)).tolist()
    if not starts:
        return lines
    texts: list[str | None] = lines["raw"].to_pylist()
    closes = re.compile(r'(?:[^"]|"")*+"(?! *\w)')
    has_time = _matches(lines["raw"], r"\d:\d\d|\d{10}")
    is_whole = np.r_[has_time & _matches(lines["raw"], whole_row), False]
    is_whole_unquoted = has_time & _matches(pc.replace_substring(lines["raw"], '"', ""), whole_row)
    for start in starts:
        # A row that is complete but for a stray quote, above another complete one, has no line break.
        if (joined := texts[start]) is None or (is_whole_unquoted[start] and is_whole[start + 1]):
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
