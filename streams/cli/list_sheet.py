"""Lists as CSV that is safe to open in a spreadsheet."""

import codecs
from collections.abc import Iterable
from typing import BinaryIO

import polars as pl
import pyarrow as pa

from streams.engine.catalogue import Catalogue

_COLUMNS = ("kind", "item", "title", "list", "rank", "other", "other_title", "source", "count")
# A spreadsheet runs what starts like a formula, also after a semicolon or a line break if it splits there. It drops a
# number's leading zeros and all digits after the fifteenth, and makes numbers, dates and truth values of the others.
_FORMULA = r"(^|[;\t\r\n])([\s\x22]*[=+\-@＝＋－＠])"  # noqa: RUF001
_MONTH = r"[-/. ]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}[-/., ]*"
_NUMBERS = r"0\d+|\d{12,}|[\d.,]+e[-+]?\d+|[\d.,]+ ?[%\p{Sc}]|\p{Sc} ?[\d.,]+|\([\d.,]+\)|\d+ \d+/\d+"
_DATES = rf"\d+([-/:.,]\d+)+|\d+{_MONTH}\d*|{_MONTH}\d+(, \d+)?|[\d:]+ [ap]m?"
_CONVERTED = rf"(?i)^({_NUMBERS}|{_DATES}|true|false)$"
# The sheet goes to standard output, which may be a terminal.
_CONTROL = r"[\p{Cc}--\t\r\n]"


def write_sheet(records: Iterable[pa.Table], catalogue: Catalogue, file: BinaryIO) -> None:
    """A row for each entry of each record's `items` and `suggestions`."""
    entries = catalogue.entries
    titles = pl.DataFrame(
        {"id": list(entries), "name": [entry.title for entry in entries.values()]}, dict.fromkeys(("id", "name"), str)
    )
    # Without the mark, Excel does not read UTF-8.
    file.write(codecs.BOM_UTF8 + ",".join(_COLUMNS).encode() + b"\r\n")
    for table in records:
        frame = pl.DataFrame(table).with_row_index()
        rows = pl.concat([_entries(frame, "items"), _entries(frame, "suggestions")], how="diagonal")
        for id_column, title_column in (("item", "title"), ("other", "other_title")):
            rows = rows.join(titles.rename({"id": id_column, "name": title_column}), id_column, "left")
        rows = rows.sort("index", "list", "rank").select(_COLUMNS).with_columns(_as_text(pl.col(pl.String)))
        file.write(rows.write_csv(include_header=False, line_terminator="\r\n").encode())


def _entries(records: pl.DataFrame, name: str) -> pl.DataFrame:
    filled = records.filter(pl.col(name).list.len() > 0)
    ranks = pl.int_ranges(1, pl.col(name).list.len() + 1)
    rows = filled.select("index", "kind", name, own="item", list=pl.lit(name), rank=ranks).explode(name, "rank")
    return rows.unnest(name).rename({"item": "other", "own": "item"})


def _as_text(texts: pl.Expr) -> pl.Expr:
    return texts.str.replace_all(_CONTROL, "\ufffd").str.replace_all(_FORMULA, "$1'$2").str.replace(_CONVERTED, "'$0")
