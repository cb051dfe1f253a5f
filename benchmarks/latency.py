"""The time from a click being produced to its score being readable, under a steady load."""

import asyncio
import io
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from aiokafka import AIOKafkaConsumer

from benchmarks.process import CLICKWAKE, BenchmarkError, running
from benchmarks.report import progress
from benchmarks.topics import PARTITIONS, fresh_broker
from benchmarks.workspace import PEERS, scratch, simulated_log
from models.kernels import Array
from state.columns import BUY, numbers_of
from streams.events.messages import encode_events
from streams.kafka.admin import Admin
from streams.kafka.aiokafka_tuning import tune_fetcher
from streams.kafka.connection import Connection
from streams.kafka.outbox import Outbox
from streams.kafka.runner import TURN_INTERVALS_S
from streams.kafka.topics import TopicPlan
from streams.kafka.writer import open_writer
from streams.logs.reader import LogFile, read_log
from streams.logs.timeline import Timeline
from streams.settings import Settings

SENDS_A_SECOND = 100
START_UP_S, WARM_UP_S, MEASURED_S, PATIENCE_S = 6, 5, 30, 60


class Latency(NamedTuple):
    contender: str
    rate: int
    median_ms: float
    p99_ms: float


class _Load(NamedTuple):
    outboxes: list[Outbox]
    last_times_us: Array  # of each outbox's events
    clicks: int


def measure_latencies(rate: int) -> list[Latency]:
    """The bare loop with Clickwake's turn interval, Clickwake, and the bare loop with no interval at all."""
    interval_s = TURN_INTERVALS_S["router"]
    with simulated_log(rate * (WARM_UP_S + MEASURED_S)) as log:
        timeline = Timeline([read_log(LogFile(log), Settings())])
    return [
        _measure("Bare loop, same poll settings", timeline, rate, interval_s),
        _measure("`clickwake run`", timeline, rate, None),
        _measure("Bare loop, polling without pause", timeline, rate, 0),
    ]


def _measure(contender: str, timeline: Timeline, rate: int, bare_interval_s: float | None) -> Latency:
    progress(f"Latency of {contender} at {rate:,} events/s")
    with scratch() as folder, fresh_broker() as (address, name):
        clicks, buys, middle, scores = (f"{name}.{topic}" for topic in ("clicks", "buys", "middle", "scores"))
        with Admin(Connection(address)) as admin:
            counts = admin.ensure(dict.fromkeys((clicks, buys, middle, scores), TopicPlan(PARTITIONS)))
        load = _prepare(timeline, rate, counts, clicks, buys)
        command: list[str | Path | float] = [CLICKWAKE, "run", "--broker", address, "--prefix", name]
        command += ["--clicks-topic", clicks, "--buys-topic", buys, "--state", "state"]
        if bare_interval_s is not None:
            command = [sys.executable, PEERS / "bare_loop.py", address, bare_interval_s, clicks, middle, scores]
        with running(folder, *command):
            time.sleep(START_UP_S)
            delays_ms = asyncio.run(_delays_ms(address, scores, load))
    return Latency(contender, rate, *np.percentile(delays_ms, [50, 99]))


def _prepare(timeline: Timeline, rate: int, counts: dict[str, int], clicks: str, buys: str) -> _Load:
    """Encoded beforehand, so that sending takes as little as possible of the machine."""
    outboxes, last_times_us, click_count = [], [], 0
    for events in timeline.batches(max(rate // SENDS_A_SECOND, 1)):
        outbox, is_buy = Outbox(counts), numbers_of(events["type"]) == BUY
        for topic, rows in ((clicks, events.filter(~is_buy)), (buys, events.filter(is_buy))):
            outbox.publish(topic, rows["session"], encode_events(rows))
        outboxes.append(outbox)
        last_times_us.append(events["time"][-1].as_py())
        click_count += int((~is_buy).sum())
    return _Load(outboxes, np.array(last_times_us), click_count)


async def _delays_ms(address: str, topic: str, load: _Load) -> Array:
    sent_at, (values, read_at) = await asyncio.gather(_send(address, load), _receive(address, topic, load.clicks))
    scores = pl.read_ndjson(io.BytesIO(b"\n".join(values)), schema={"time": pl.String})
    times_us = scores["time"].str.to_datetime(time_unit="us", time_zone="UTC").to_physical().to_numpy()
    sends = np.searchsorted(load.last_times_us, times_us)
    return np.asarray(1000 * (read_at - sent_at[sends])[sends >= WARM_UP_S * SENDS_A_SECOND])


async def _send(address: str, load: _Load) -> Array:
    """Returns when each send was due: if the sender falls behind, that counts as latency too."""
    async with open_writer(Connection(address)) as writer:
        due = time.monotonic() + 1 + np.arange(len(load.outboxes)) / SENDS_A_SECOND
        for outbox, at in zip(load.outboxes, due, strict=True):
            await asyncio.sleep(at - time.monotonic())
            await writer.send(outbox)
    return np.asarray(due)


async def _receive(address: str, topic: str, count: int) -> tuple[list[bytes], Array]:
    values: list[bytes] = []
    times, sizes, deadline = [], [], time.monotonic() + WARM_UP_S + MEASURED_S + PATIENCE_S
    async with AIOKafkaConsumer(
        topic, bootstrap_servers=address, isolation_level="read_committed", auto_offset_reset="earliest"
    ) as consumer:
        # noida-db answers an empty fetch at once, and asking again at once would take most of a core.
        tune_fetcher(consumer, longest_pause_s=0.005)
        while len(values) < count:
            if time.monotonic() > deadline:
                raise BenchmarkError(f"only {len(values):,} of {count:,} scores arrived")
            found = await consumer.getmany(timeout_ms=500)
            times.append(time.monotonic())
            read = [record.value for records in found.values() for record in records if b'"buy"' not in record.value]
            sizes.append(len(read))
            values += read
    return values, np.repeat(times, sizes)
