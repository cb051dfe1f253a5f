"""One worker on Kafka: Clickwake's whole job, and the peers' smaller one, each on a backlog in a fresh broker."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl

from benchmarks.process import CLICKWAKE, BenchmarkError, Run, measure
from benchmarks.report import Result, progress
from benchmarks.topics import PARTITIONS, count_scores, fill_for_peer, fresh_broker
from benchmarks.workspace import PEERS, WARM_UP_EVENTS, peers_python, scratch, simulated_log


def measure_quix(events: int) -> Result:
    return _measure_peer("Quix Streams, global counts", "quix_job.py", events)


def measure_faust(events: int) -> Result:
    return _measure_peer("Faust Tables, counts a partition", "faust_job.py", events)


def measure_worker(events: int) -> Result:
    _drain(min(events, WARM_UP_EVENTS), 1)
    (run,) = _drain(events, 1)
    return Result("`clickwake run --drain`", events, run.seconds, run.peak_bytes)


def measure_cpu(events: int, workers: int) -> Result:
    """The CPU seconds of all workers together, start-up included, and the memory of the largest."""
    runs = _drain(events, workers)
    cpu_seconds, peak_bytes = sum(run.cpu_seconds for run in runs), max(run.peak_bytes for run in runs)
    return Result(f"{workers} x `clickwake run --drain`", events, cpu_seconds, peak_bytes)


def expected_scores(log: Path) -> int:
    return int(pl.scan_csv(log, infer_schema=False).select((pl.col("type") != "buy").sum()).collect().item())


def _measure_peer(contender: str, script: str, events: int) -> Result:
    """A peer times itself from its first event, so its start-up is left out."""
    python = peers_python()
    progress(f"{contender}: {events:,} events")
    with simulated_log(events) as log, scratch() as folder, fresh_broker() as (address, topic):
        fill_for_peer(address, topic, log)
        run = measure(folder, python, PEERS / script, address, topic, events, PARTITIONS)
    return Result(contender, events, float(run.output.split()[-1]), run.peak_bytes)


def _drain(events: int, workers: int) -> list[Run]:
    progress(f"{workers} x clickwake run: {events:,} events")
    with simulated_log(events) as log, scratch() as folder, fresh_broker() as (address, name):
        inputs = ["--broker", address, "--clicks-topic", f"{name}-clicks", "--buys-topic", f"{name}-buys"]
        command = [str(CLICKWAKE), "run", *inputs, "--drain", "--prefix", name, "--state"]
        if workers > 1:
            # Rival founders abort each other's transaction, after which noida-db hides committed records.
            measure(folder, *command, "founder")
        measure(folder, CLICKWAKE, "produce", log, *inputs)
        with ThreadPoolExecutor(workers) as threads:
            runs = list(threads.map(lambda number: measure(folder, *command, f"state-{number}"), range(workers)))
        found, expected = count_scores(address, f"{name}.scores"), expected_scores(log)
    if found != expected:
        raise BenchmarkError(f"the scores topic has {found:,} scores for {expected:,} clicks and carts")
    return runs
