"""The whole job on a simulated log, with state and every output file."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from benchmarks.on_kafka import expected_scores
from benchmarks.process import CLICKWAKE, BenchmarkError, measure
from benchmarks.report import Result, progress
from benchmarks.workspace import WARM_UP_EVENTS, scratch, simulated_log


def measure_replay(events: int, look_at_state: Callable[[Path], object] = id) -> Result:
    _replay(min(events, WARM_UP_EVENTS), id)
    return _replay(events, look_at_state)


def _replay(events: int, look_at_state: Callable[[Path], object]) -> Result:
    progress(f"clickwake replay: {events:,} events")
    with simulated_log(events) as log, scratch() as folder:
        run = measure(folder, CLICKWAKE, "replay", log, "--state", "state", "--out", "out")
        scores = pl.scan_parquet(folder / "out" / "scores.parquet")
        found, expected = scores.select((pl.col("type") != "buy").sum()).collect().item(), expected_scores(log)
        look_at_state(folder / "state")
    if found != expected:
        raise BenchmarkError(f"scores.parquet has {found:,} scores for {expected:,} clicks and carts")
    return Result("`clickwake replay --state --out`", events, run.seconds, run.peak_bytes)
