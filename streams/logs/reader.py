"""One recorded log, read into events and rejections."""

import hashlib
import os
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pyarrow as pa
from isal import isal_zlib
from xopen import xopen

from state.columns import BUY, CLICK
from streams.errors import InputError
from streams.events.fields import to_events, to_table
from streams.events.schema import EVENTS, REJECTED, rejections
from streams.logs.dates import YEAR_LAST, spreadsheet_format
from streams.logs.layout import find_layout
from streams.logs.rows import MAX_LINES_IN_A_ROW, split_rows
from streams.settings import Settings

_BLOCK_CHARACTERS = 1 << 22
_LINES_SEARCHED_FOR_HEADER = 50
_EVENTS_SEARCHED_FOR_ROUNDING = 1000
_PARSERS = min(os.cpu_count() or 1, 8)


class LogFile(NamedTuple):
    path: Path
    holds_buys: bool = False
    encoding: str = "utf-8"
    time_format: str | None = None


@dataclass
class Log:
    name: str
    digest: str  # of the text, so a renamed or compressed copy is recognised too
    events: pa.Table
    rejected: pa.Table
    skipped: Counter[str]


class _Block(NamedTuple):
    events: pa.Table
    rejected: pa.Table
    skipped: Counter[str]
    undated: pl.DataFrame  # rows whose time needs the rest of the file to be understood


def read_log(file: LogFile, settings: Settings) -> Log:
    name, texts = str(file.path), _read_blocks(file)
    first = next(texts, b"").removeprefix("\ufeff".encode())
    if not first.strip():
        return Log(name, "", EVENTS.empty_table(), REJECTED.empty_table(), Counter())
    *first_lines, _ = first.split(b"\n", _LINES_SEARCHED_FOR_HEADER)
    layout = find_layout([line.decode() for line in first_lines], name)
    default_type = BUY if file.holds_buys or layout.holds_buys else CLICK
    digest = hashlib.sha256(b"" if "type" in layout.columns else bytes([default_type]))

    def decode(rows: pl.DataFrame, time_format: str | None) -> _Block:
        events, problems, skipped = to_events(rows, default_type, settings, time_format)
        bad = rows.clear() if not len(problems) else rows.drop("reason").join(pl.DataFrame(problems), on="position")
        undated = bad.clear()
        if time_format is None and bad.height and "time" in bad.columns:
            deferred = (pl.col("reason") == "bad_time") & pl.col("time").str.contains(YEAR_LAST).fill_null(False)
            undated, bad = bad.filter(deferred).with_columns(reason=pl.lit(None, pl.String)), bad.filter(~deferred)
        found = to_table(bad.select("reason", "position", "raw"))
        return _Block(events, rejections(found["reason"], name, found["position"], found["raw"]), skipped, undated)

    def parse(text: bytes, first_line: int) -> _Block:
        return decode(split_rows(text, first_line, layout), file.time_format)

    line, blocks = layout.lines_before_rows + 1, []
    with ThreadPoolExecutor(_PARSERS) as threads:
        running: deque[Future[_Block]] = deque()
        for text in chain([first.split(b"\n", layout.lines_before_rows)[-1]], texts):
            running.append(threads.submit(parse, text, line))
            digest.update(text)
            line += text.count(b"\n")
            if len(running) > 2 * _PARSERS:
                blocks.append(running.popleft().result())
        blocks += [future.result() for future in running]
    if undated := [block.undated for block in blocks if block.undated.height]:
        rows = pl.concat(undated, how="diagonal")
        blocks.append(decode(rows, spreadsheet_format(rows["time"], name)))

    events = pa.concat_tables(block.events for block in blocks)
    rejected = pa.concat_tables(block.rejected for block in blocks).sort_by("position")
    log = Log(name, digest.hexdigest(), events, rejected, sum((block.skipped for block in blocks), Counter()))
    _refuse_if_mostly_unreadable(log)
    _refuse_if_ids_are_rounded(log)
    return log


def _read_blocks(file: LogFile) -> Iterator[bytes]:
    """Whole lines in UTF-8, each ending in a line feed. Bytes that cannot be decoded are spelled out."""
    try:
        with xopen(file.path, "rt", encoding=file.encoding, errors="surrogateescape", threads=0) as stream:
            while text := stream.read(_BLOCK_CHARACTERS) + stream.readline():
                if '"' in text:
                    text += _rest_of_quoted_field(stream, text.count('"'))
                yield (text if text.endswith("\n") else text + "\n").encode(errors="backslashreplace")
    except (OSError, EOFError, UnicodeError, isal_zlib.error) as error:  # type: ignore[misc]  # stubbed as an instance
        raise InputError(f"{file.path} cannot be read: {getattr(error, 'strerror', None) or error}") from error


def _rest_of_quoted_field(stream: Iterable[str], quotes: int) -> str:
    rest = ""
    for line in islice(stream, MAX_LINES_IN_A_ROW if quotes % 2 else 0):
        rest += line
        if line.count('"') % 2:
            break
    return rest


def _refuse_if_ids_are_rounded(log: Log) -> None:
    """A spreadsheet saves a long number as 4.00638E+12, which makes one id of thousands."""
    events = pl.DataFrame(log.events.slice(0, _EVENTS_SEARCHED_FOR_ROUNDING))
    for field in ("session", "item"):
        rounded = events.filter(pl.col(field).str.contains(r"^\d([.,]\d{1,5})?E\+\d\d$"))
        if 2 * rounded.height > events[field].count():
            raise InputError(
                f"A spreadsheet has rounded the {field} ids of {log.name}: line {rounded['position'][0]} has "
                f"{rounded[field][0]!r}. Export the log again, with that column as text."
            )


def _refuse_if_mostly_unreadable(log: Log) -> None:
    rows = len(log.events) + len(log.rejected) + log.skipped.total()
    if 2 * len(log.rejected) > rows:
        ((reason, _),) = Counter(log.rejected["reason"].to_pylist()).most_common(1)
        first = pl.DataFrame(log.rejected).filter(reason=reason).row(0, named=True)
        hint = " Name another spelling with --time-format." if reason == "bad_time" else ""
        raise InputError(
            f"{len(log.rejected):,} of the {rows:,} rows of {log.name} cannot be read, so nothing was counted. "
            f"Line {first['position']}, {first['raw'][:100]!r}: {first['detail']}.{hint}"
        )
