"""Every command and route, on a tiny log, a real one, and large ones of several shapes."""

import asyncio
import json
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from urllib.parse import quote

import numpy as np
import polars as pl

from benchmarks.counts import real_clicks
from benchmarks.http_load import Client, request
from benchmarks.process import CLICKWAKE, measure
from benchmarks.report import markdown, progress
from benchmarks.servers import started
from benchmarks.shapes import SHAPES
from benchmarks.topics import fresh_broker
from benchmarks.workspace import scratch

TINY_EVENTS, POSTS, GETS = 3000, 20, 200
LOGS = ("Tiny", "YOOCHOOSE", *SHAPES)
_Cells = Iterator[tuple[str, str]]


def measure_features(events: int, logs: tuple[str, ...] = LOGS) -> str:
    columns: dict[str, dict[str, str]] = {}
    for name in logs:
        with scratch() as folder:
            if files := _files(name, folder, events):
                cells = columns[name] = {}
                for row, cell in chain(_commands(folder, files), _requests(folder), _on_kafka(folder, files)):
                    cells[row] = cell
                    progress(f"{name}, {row}: {cell}")
    rows = [(row, *(cells[row] for cells in columns.values())) for row in next(iter(columns.values()))]
    return markdown([("", *columns), ("---", *["--:"] * len(columns)), *rows])


def _files(name: str, folder: Path, events: int) -> list[str | Path]:
    if name == "YOOCHOOSE":
        clicks, buys = (real_clicks().with_name(f"yoochoose-{kind}.dat") for kind in ("clicks", "buys"))
        return [clicks, "--buys", buys] if clicks.exists() else []
    SHAPES.get(name, SHAPES["Usual"])(folder / "log.csv", TINY_EVENTS if name == "Tiny" else events)
    return ["log.csv"]


def _seconds(folder: Path, *arguments: str | Path) -> str:
    return f"{measure(folder, CLICKWAKE, *arguments).seconds:.1f} s"


def _commands(folder: Path, files: list[str | Path]) -> _Cells:
    replay = measure(folder, CLICKWAKE, "replay", *files, "--state", "state", "--out", "out")
    yield "Events", f"{json.loads((folder / 'out' / 'summary.json').read_text())['events']:,}"
    yield "`replay --state --out`", f"{replay.seconds:.1f} s"
    yield "its memory", f"{replay.peak_bytes / 1e6:,.0f} MB"
    yield "`inspect`", _seconds(folder, "inspect", *files)
    yield (
        "`recommend`",
        _seconds(folder, "recommend", str(_latest_clicks(folder)["item"].mode().min()), "--state", "state"),
    )
    yield "`report`", _seconds(folder, "report", "--state", "state", "--out", "report.html")
    for subject in ("purchases", "together", "next"):
        yield f"`evaluate {subject}`", _seconds(folder, "evaluate", subject, *files)


def _latest_clicks(folder: Path) -> pl.DataFrame:
    scores = pl.scan_parquet(folder / "out" / "scores.parquet").filter(type="click").select("session", "time", "item")
    return scores.drop_nulls().tail(POSTS * 100).collect()


def _requests(folder: Path) -> _Cells:
    """The log's last clicks are posted again, as if they came at its end."""
    clicks, began = _latest_clicks(folder), time.monotonic()
    lines = clicks.with_columns(time=pl.col("time").max().dt.epoch("ms")).write_ndjson().encode().splitlines()
    sessions, items = ([quote(text, safe="") for text in clicks[name][-GETS:]] for name in ("session", "item"))
    requests = {
        "POST of 100 events": [request("/v1/events", b"\n".join(lines[first::POSTS])) for first in range(POSTS)],
        "GET recommendations": [request(f"/v1/items/{item}/recommendations") for item in items],
        "GET next": [request(f"/v1/next?session={session}") for session in sessions],
        "GET session": [request(f"/v1/sessions/{session}") for session in sessions],
        "GET trending": [request(f"/v1/trending?days={1 + number % 30}") for number in range(GETS)],
        "Dashboard search": [request(f"/dashboard/search?q={item[-4:]}") for item in items[:5]],
    }
    with started(folder, CLICKWAKE, "serve", "--state", "state", "--port", 0) as server:
        server.wait_until_ready()
        yield "`serve`, until ready", f"{time.monotonic() - began:.1f} s"
        for name, some in requests.items():
            yield name, f"{np.median(asyncio.run(_milliseconds(Client(server.port), some))):.1f} ms"


async def _milliseconds(client: Client, requests: list[bytes]) -> list[float]:
    taken = []
    for sent in requests:
        began = time.monotonic()
        await client.ask(sent)
        taken.append(1000 * (time.monotonic() - began))
    return taken


def _on_kafka(folder: Path, files: list[str | Path]) -> _Cells:
    with fresh_broker() as (address, name):
        inputs = ["--broker", address, "--clicks-topic", f"{name}-clicks", "--buys-topic", f"{name}-buys"]
        yield "`produce`", _seconds(folder, "produce", *files, *inputs)
        for row, state in (("`run --drain`", "first"), ("again: a restart", "first"), ("from the changelog", "second")):
            yield row, _seconds(folder, "run", *inputs, "--prefix", name, "--drain", "--state", state)
