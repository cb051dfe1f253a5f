"""What a request costs the server, how long it takes under load, and the demo's first start. Linux only."""

import asyncio
import json
import sys
import time
from collections.abc import Iterator
from datetime import date
from itertools import pairwise
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import polars as pl

from benchmarks.counts import real_clicks
from benchmarks.http_load import Client, Timed, request
from benchmarks.process import CLICKWAKE, BenchmarkError, measure
from benchmarks.report import markdown, progress
from benchmarks.servers import Server, started
from benchmarks.workspace import PEERS, SEED, scratch
from models.kernels import Array
from streams.simulation import ShopShape, write_log

REQUESTS_A_SECOND, EVENTS_A_SECOND, POSTS_A_SECOND = 1000, 5000, 5
IDLE_S, LOADED_S = 15, 45
CPU_ROUNDS, REQUESTS_A_ROUND = 7, 5000
# The real log has no buys to train on. These days follow it, and are short enough for several trainings.
_ARRIVING = ShopShape(clicks_per_day=10_000, start=date(2014, 4, 9))


def measure_serving() -> list[str]:
    """Markdown tables."""
    tables = [markdown([("Demo, from an empty cache", "Seconds"), ("---", "--:"), *_demo_start()])]
    if not (log := real_clicks()).exists():
        progress(f"Skipping requests: {log} is missing. Set CLICKWAKE_DATA to the folder that holds yoochoose/.")
        return tables
    with scratch() as folder:
        progress("Replaying the real clicks")
        measure(folder, CLICKWAKE, "replay", log, "--state", "state")
        lists, nexts = _requests(log, folder / "items.csv")
        with (
            started(folder, CLICKWAKE, "serve", "--state", "state", "--items", "items.csv", "--port", 0) as server,
            started(folder, sys.executable, PEERS / "empty_server.py") as empty,
        ):
            server.wait_until_ready()
            contenders = {"Empty aiohttp handler": (empty, [request("/")] * len(lists))}
            contenders |= {"`/healthz`": (server, [request("/healthz")] * len(lists))}
            contenders |= {"Recommendations": (server, lists), "`/v1/next`": (server, nexts)}
            mixed = [one for both in zip(lists, nexts, strict=True) for one in both]
            return [*tables, _cpu_table(contenders), asyncio.run(_latency_table(server, mixed, _posts(folder)))]


def _demo_start() -> Iterator[tuple[str, str]]:
    progress("The demo's first start")
    began = time.monotonic()
    with scratch() as folder, started(folder, "env", f"NUMBA_CACHE_DIR={folder}", CLICKWAKE, "demo") as demo:
        yield "The page answers", f"{time.monotonic() - began:.1f}"
        with urlopen(f"http://127.0.0.1:{demo.port}/v1/stream") as stream:
            overviews = (json.loads(line.removeprefix(b"data: ")) for line in stream if line.startswith(b"data: "))
            if not any(
                shown.get("likeliest") and shown["periods"] and shown["trending"]["items"] for shown in overviews
            ):
                raise BenchmarkError("the demo ended before its dashboard was filled")
            yield "Sessions, items and model quality are in the stream", f"{time.monotonic() - began:.1f}"


def _requests(log: Path, catalogue: Path) -> tuple[list[bytes], list[bytes]]:
    """For clicks drawn from the log: the item's list, and what follows the session so far. Every item gets a title."""
    clicks = pl.read_csv(log, has_header=False, infer_schema=False).select(session=pl.nth(0), item=pl.nth(2))
    url = pl.format("https://shop.example/products/{}", "item")
    clicks.select("item").unique().with_columns(title=pl.format("Product {}", "item"), url=url).write_csv(catalogue)
    sessions = clicks.group_by("session", maintain_order=True).agg("item").sample(10_000, seed=SEED, shuffle=True)
    trails = [items[max(end - 32, 0) : end] for items in sessions["item"].to_list() for end in range(1, len(items) + 1)]
    trails = [trails[place] for place in np.random.default_rng(SEED).permutation(len(trails)).tolist()]
    return (
        [request(f"/v1/items/{trail[-1]}/recommendations") for trail in trails],
        [request("/v1/next?item=" + "&item=".join(trail)) for trail in trails],
    )


def _posts(folder: Path) -> list[bytes]:
    write_log(folder / "arriving.csv", EVENTS_A_SECOND * LOADED_S, SEED, _ARRIVING)
    lines = pl.read_csv(folder / "arriving.csv", infer_schema=False).write_ndjson().encode().splitlines()
    bounds = range(0, len(lines) + 1, EVENTS_A_SECOND // POSTS_A_SECOND)
    return [request("/v1/events", b"\n".join(lines[start:end])) for start, end in pairwise(bounds)]


def _cpu_table(contenders: dict[str, tuple[Server, list[bytes]]]) -> str:
    """Flat out, requests share their wake-ups and find the processor's caches warm, which helps a short one most."""
    progress("CPU time of a request")
    costs = np.zeros((CPU_ROUNDS, len(contenders), 2))
    for turn, place, is_flat_out in np.ndindex(costs.shape):
        server, requests = list(contenders.values())[place]
        some = requests[turn * REQUESTS_A_ROUND :][:REQUESTS_A_ROUND]
        some = some[REQUESTS_A_SECOND:] if is_flat_out else some[:REQUESTS_A_SECOND]
        client, before = Client(server.port), server.cpu_seconds()
        asyncio.run(client.flat_out(some) if is_flat_out else client.steadily(some, REQUESTS_A_SECOND))
        costs[turn, place, is_flat_out] = 1e6 * (server.cpu_seconds() - before) / len(some)
    medians = np.median(costs, axis=0)
    rows = [
        (name, *(f"{cost:.0f} µs, {cost / empty:.2f}x" for cost, empty in zip(found, medians[0], strict=True)))
        for name, found in zip(contenders, medians, strict=True)
    ]
    return markdown(
        [("Server's CPU time", f"At {REQUESTS_A_SECOND:,} a second", "Flat out"), ("---", "--:", "--:"), *rows]
    )


async def _latency_table(server: Server, gets: list[bytes], posts: list[bytes]) -> str:
    progress(f"Latency at {REQUESTS_A_SECOND:,} requests a second")
    idle = await Client(server.port).steadily(gets[: IDLE_S * REQUESTS_A_SECOND], REQUESTS_A_SECOND)
    looks: list[tuple[float, bool]] = []
    watching = asyncio.create_task(_watch_training(server, looks))
    reading, posting = await asyncio.gather(
        Client(server.port).steadily(gets[-LOADED_S * REQUESTS_A_SECOND :], REQUESTS_A_SECOND),
        Client(server.port).steadily(posts, POSTS_A_SECOND, in_order=True),
    )
    watching.cancel()
    rows = [_row("GET, idle", idle.delays_ms)]
    for name, timed in (("GET", reading), (f"POST of {EVENTS_A_SECOND // POSTS_A_SECOND} events", posting)):
        in_training = _while_training(timed, looks)
        rows.append(_row(f"{name}, {EVENTS_A_SECOND:,} events/s", timed.delays_ms[~in_training]))
        rows.append(_row(f"{name}, the same during training", timed.delays_ms[in_training]))
    return markdown([("Request", "Count", "Median ms", "p90 ms", "p99 ms", "Most ms"), ("---", *["--:"] * 5), *rows])


async def _watch_training(server: Server, looks: list[tuple[float, bool]]) -> None:
    client = Client(server.port)
    while True:
        looks.append((time.monotonic(), b"\nclickwake_serve_training 1" in await client.ask(request("/metrics"))))
        await asyncio.sleep(0.2)


def _while_training(timed: Timed, looks: list[tuple[float, bool]]) -> Array:
    times, trains = np.array(looks).T
    if not (in_training := np.interp(timed.due, times, trains) > 0.5).any():
        raise BenchmarkError("no model was trained while the events arrived")
    return np.asarray(in_training)


def _row(name: str, delays_ms: Array) -> tuple[str, ...]:
    return name, f"{len(delays_ms):,}", *(f"{value:.1f}" for value in np.percentile(delays_ms, [50, 90, 99, 100]))
