"""The whole job on a simulated log, with state and every output file."""

import polars as pl

from benchmarks.on_kafka import expected_scores
from benchmarks.process import CLICKWAKE, BenchmarkError, measure
from benchmarks.report import Result, progress
from benchmarks.workspace import WARM_UP_EVENTS, scratch, simulated_log


def measure_replay(events: int) -> Result:
    _replay(min(events, WARM_UP_EVENTS))
    return _replay(events)


def _replay(events: int) -> Result:
    progress(f"clickwake replay: {events:,} events")
    with simulated_log(events) as log, scratch() as folder:
        run = measure(folder, CLICKWAKE, "replay", log, "--state", "state", "--out", "out")
        scores = pl.scan_parquet(folder / "out" / "scores.parquet")
        found, expected = scores.select((pl.col("type") != "buy").sum()).collect().item(), expected_scores(log)
    if found != expected:
        raise BenchmarkError(f"scores.parquet has {found:,} scores for {expected:,} clicks and carts")
    return Result("`clickwake replay --state --out`", events, run.seconds, run.peak_bytes)
