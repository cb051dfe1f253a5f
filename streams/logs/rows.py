"""A block of CSV text as fields. Each row is checked alone first, so that one stray quote costs one row."""

import re

import polars as pl
import pyarrow as pa
import pyarrow.csv

from streams.logs.layout import Layout

MAX_LINES_IN_A_ROW = 100
# How `read_blocks` spells a byte that the file's encoding does not have.
_ESCAPED_BYTE = r"\udc"


def split_rows(block: bytes, first_line: int, layout: Layout) -> pl.DataFrame:
    """The fields of each row that is not empty, with its `position`, its `raw` text and a `reason` if it is bad."""
    separator = re.escape(layout.separator)
    cell = rf'(?:"(?:[^"]|"")*" *|[^"{separator}][^{separator}]*)?'
    whole_row = rf"^{cell}(?:{separator}{cell}){{{layout.width - 1}}}$"
    checks = {
        "whole": pl.col("raw").str.contains(whole_row),
        "empty": pl.col("raw").str.contains(rf'^[\s"{separator}\x1a]*$'),
    }
    lines = pl.Series("raw", [block]).cast(pl.String).str.split("\n").explode()[:-1]
    rows = lines.to_frame().with_columns(position=pl.int_range(first_line, first_line + len(lines)), **checks)
    if block and rows["whole"].all() and not rows["empty"].any():
        fields = _with_fields(rows, block, layout).with_columns(reason=pl.lit(None, pl.String))
    else:
        rows = _join_quoted_lines(rows, rf'^(?:{cell}{separator})*"(?:[^"]|"")*$', whole_row)
        rows = rows.with_columns(**checks).filter(~pl.col("empty"))
        whole = rows.filter("whole")
        parts = [rows.filter(~pl.col("whole")).with_columns(reason=pl.lit("bad_row"))]
        parts += [_with_fields(whole, whole["raw"].str.join("\n").item().encode(), layout)] if whole.height else []
        fields = pl.concat(parts, how="diagonal").sort("position")
    if b"\\" in block and (named := [name for name in layout.columns if name in fields.columns]):
        undecoded = pl.any_horizontal(pl.col(named).str.contains(_ESCAPED_BYTE, literal=True))
        fields = fields.with_columns(reason=pl.when(undecoded).then(pl.lit("bad_encoding")).otherwise("reason"))
    return fields


def _with_fields(rows: pl.DataFrame, text: bytes, layout: Layout) -> pl.DataFrame:
    fields_by_place = {place: field for field, place in layout.columns.items()}
    names = [fields_by_place.get(place, str(place)) for place in range(layout.width)]
    table = pyarrow.csv.read_csv(
        pa.py_buffer(text),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
        pyarrow.csv.ParseOptions(delimiter=layout.separator, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_string()),
            include_columns=list(layout.columns),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )
    fields = pl.DataFrame(table)
    if b" " in text:
        fields = fields.select(pl.all().str.strip_chars(" ").replace("", None))
    return rows.hstack(fields)


def _join_quoted_lines(rows: pl.DataFrame, ends_in_quotes: str, whole_row: str) -> pl.DataFrame:
    """A quoted field can hold line breaks. Lines that would not make a whole row together are left alone."""
    starts = rows["raw"].str.contains(ends_in_quotes).arg_true().to_list()
    if not starts:
        return rows
    lines: list[str | None] = rows["raw"].to_list()
    closes = re.compile(r'(?:[^"]|"")*+"(?! *\w)')
    for start in starts:
        if (joined := lines[start]) is None:
            continue
        for end in range(start + 1, min(start + MAX_LINES_IN_A_ROW, len(lines))):
            line = lines[end] or ""
            joined += "\n" + line
            if '"' in line.replace('""', ""):
                if not closes.match(line):
                    break
                if not pl.Series([joined]).str.contains(ends_in_quotes).item():
                    if pl.Series([joined]).str.contains(whole_row).item():
                        lines[start : end + 1] = [joined] + [None] * (end - start)
                    break
    return rows.with_columns(raw=pl.Series(lines, dtype=pl.String)).drop_nulls("raw")
