"""Input past each stated limit, and logs that do not fit in memory."""

import gzip
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from streams.errors import InputError
from streams.events.schema import MAX_DEPTH, MAX_ID_BYTES, MAX_ITEMS, MAX_RECORD_BYTES
from streams.logs import opening, shelf, time_order
from streams.logs.reader import LogFile, read_log, read_logs
from streams.logs.timeline import Timeline
from tests.conftest import ROOT
from tests.driving import DEFAULTS, NOON

# Reads a log with its memory capped, and prints what became of it.
UNDER_A_CAP = """
import json, resource, sys
from pathlib import Path
from streams.logs.reader import LogFile, read_log
from streams.settings import Settings
resource.setrlimit(resource.RLIMIT_DATA, (600 << 20, 600 << 20))
log = read_log(LogFile(Path(sys.argv[1])), Settings())
print(json.dumps([len(log.events), log.rejected["reason"].to_pylist()]))
"""


def line(**fields):
    return json.dumps({"session": "s", "time": NOON} | fields, separators=(",", ":")).encode() + b"\n"


def nested(depth):
    return line(item="a", other="HERE").replace(b'"HERE"', b"[" * (depth - 1) + b"]" * (depth - 1))


def of_size(size):
    return line(item="a", other="x" * (size + 1 - len(line(item="a", other=""))))


def read_under_a_cap(*members):
    Path("log.gz").write_bytes(b"".join(members))
    env = os.environ | {"PYTHONPATH": str(ROOT), "ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1"}
    return json.loads(subprocess.check_output([sys.executable, "-c", UNDER_A_CAP, "log.gz"], env=env))


def a_gigabyte_without_a_line_end():
    return gzip.compress(b"x" * (1 << 20)) * 1024


def test_each_limit_takes_its_own_size_and_rejects_more_in_bounded_memory():
    at_limits = of_size(MAX_RECORD_BYTES), nested(MAX_DEPTH), line(item="x" * MAX_ID_BYTES), line(items=[1] * MAX_ITEMS)
    past = [
        (of_size(MAX_RECORD_BYTES + 1), "too_large"),
        (nested(MAX_DEPTH + 1), "too_deep"),
        (nested(400_000), "too_deep"),
        (line(item="x" * (MAX_ID_BYTES + 1)), "too_long"),
        (line(items=[1] * (MAX_ITEMS + 1)), "too_many_items"),
        (line(session="x" * 500, items=[1] * 500_000), "too_many_items"),
        (line(session="x" * 500_000, items=[1] * MAX_ITEMS), "too_long"),
    ]
    start, end = gzip.compress(b"".join([*at_limits, *(text for text, _ in past)]), 1), gzip.compress(b"\n" + line())
    reasons = [reason for _, reason in past] + ["too_large"]
    assert read_under_a_cap(start, a_gigabyte_without_a_line_end(), end) == [MAX_ITEMS + 4, reasons]


def test_a_huge_row_of_csv_costs_that_row_alone():
    row = f"\ns,{NOON},a".encode()
    parts = gzip.compress(b"session,time,item" + row * 2), a_gigabyte_without_a_line_end(), gzip.compress(row)
    assert read_under_a_cap(*parts) == [2, ["too_large"]]


def test_an_endless_first_line_is_refused_at_once():
    with pytest.raises(InputError, match="starts with a line of more than"):
        read_log(LogFile(Path("/dev/zero")), DEFAULTS)


def test_a_table_may_be_very_wide():
    Path("log").write_text(f'session,time,item{",x" * 900}\ns,{NOON},"a"{"," * 900}\ns,{NOON},a\n')
    log = read_log(LogFile(Path("log")), DEFAULTS)
    assert (len(log.events), len(log.rejected)) == (1, 1)


def test_logs_sorted_on_disk_give_the_timeline_of_logs_in_memory(monkeypatch):
    draw = random.Random(1)
    for name, date in (("a", "2014-04-{:02}"), ("b", "{:02}/04/2014")):
        times = [f"{date.format(draw.randint(1, 30))} 12:{draw.randrange(61):02}:00" for _ in range(3000)]
        rows = [f"s{draw.randrange(99)},{time},i{draw.randrange(99)}\n" for time in times]
        Path(name).write_text("session,time,item\n" + "".join(rows))

    def rows_from(start):
        timeline = Timeline(read_logs([LogFile(Path(name)) for name in "ab"], DEFAULTS))
        return [row for batch in timeline.batches(100, start) for row in batch.to_pylist()], timeline.rejected

    in_memory, rejected = rows_from(0)
    assert len(in_memory) + len(rejected) == 6000
    monkeypatch.setattr(opening, "_BLOCK_CHARACTERS", 10_000)
    monkeypatch.setattr(shelf, "MEMORY_BYTES", 50_000)
    monkeypatch.setattr(shelf, "_RUN_BYTES", 50_000)
    monkeypatch.setattr(time_order, "_WINDOW_ROWS", 512)
    assert rows_from(0) == (in_memory, rejected)
    assert rows_from(4321)[0] == in_memory[4321:]
