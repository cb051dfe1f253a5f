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

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from isal import isal_zlib
from xopen import xopen

from state.columns import BUY, CLICK, numbers_of
from streams.errors import InputError
from streams.events.fields import to_events
from streams.events.schema import EVENTS, REJECTED, rejections
from streams.logs.dates import YEAR_LAST, spreadsheet_format
from streams.logs.layout import find_layout
from streams.logs.refusals import refuse_if_mostly_unreadable, refuse_if_spoiled_by_spreadsheet
from streams.logs.rows import MAX_LINES_IN_A_ROW, split_rows
from streams.settings import Settings

_BLOCK_CHARACTERS = 1 << 21
_LINES_SEARCHED_FOR_HEADER = 50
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
    undated: pa.Table  # rows whose time needs the rest of the file to be understood


def read_log(file: LogFile, settings: Settings) -> Log:
    name, texts = str(file.path), _read_blocks(file)
    first = next(texts, b"").removeprefix("\ufeff".encode())
    if not first.strip():
        return Log(name, "", EVENTS.empty_table(), REJECTED.empty_table(), Counter())
    *first_lines, _ = first.split(b"\n", _LINES_SEARCHED_FOR_HEADER)
    layout = find_layout([line.decode() for line in first_lines], name)
    default_type = BUY if file.holds_buys or layout.holds_buys else CLICK
    digest = hashlib.sha256(b"" if "type" in layout.columns else bytes([default_type]))

    def decode(rows: pa.Table, time_format: str | None) -> _Block:
        events, problems, skipped = to_events(rows, default_type, settings, time_format)
        bad = rows.take(np.searchsorted(numbers_of(rows["position"]), numbers_of(problems["position"])))
        deferred = np.zeros(len(bad), np.bool_)
        if time_format is None and len(bad):
            year_last = pc.match_substring_regex(bad["time"], YEAR_LAST).fill_null(False)
            deferred = numbers_of(pc.and_(year_last, pc.equal(problems["reason"], "bad_time")))
        rejected = rejections(problems["reason"], name, problems["position"], pc.utf8_rtrim(bad["raw"], "\n"))
        return _Block(events, rejected.filter(~deferred), skipped, bad.filter(deferred))

    def parse(text: bytes, first_line: int) -> _Block:
        return decode(split_rows(text, first_line, layout), file.time_format)

    line, blocks = layout.lines_before_rows + 1, []
    with ThreadPoolExecutor(_PARSERS) as threads:
        running: deque[Future[_Block]] = deque()
        for text in chain([first.split(b"\n", layout.lines_before_rows)[-1]], texts):
            running.append(threads.submit(parse, text, line))
            digest.update(text)
            line += int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))
            if len(running) > 2 * _PARSERS:
                blocks.append(running.popleft().result())
        blocks += [future.result() for future in running]
    if undated := [block.undated for block in blocks if len(block.undated)]:
        rows = pa.concat_tables(undated)
        blocks.append(decode(rows, spreadsheet_format(rows["time"], name)))

    events = pa.concat_tables(block.events for block in blocks)
    rejected = pa.concat_tables(block.rejected for block in blocks).sort_by("position")
    skipped = sum((block.skipped for block in blocks), Counter[str]())
    refuse_if_mostly_unreadable(name, len(events) + skipped.total(), rejected)
    refuse_if_spoiled_by_spreadsheet(name, events)
    return Log(name, digest.hexdigest(), events, rejected, skipped)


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
