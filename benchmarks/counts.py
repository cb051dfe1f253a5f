"""`replay --counts-only` against a Polars script, on real clicks."""

import json
import os
import statistics
import sys
from pathlib import Path

import polars as pl

from benchmarks.process import CLICKWAKE, BenchmarkError, Run, measure
from benchmarks.report import Result, progress
from benchmarks.workspace import PEERS, PROJECT, scratch

POLARS_COMMAND = (sys.executable, PEERS / "polars_counts.py")
CLICKWAKE_COMMAND = (CLICKWAKE, "replay", "--counts-only")


def real_clicks() -> Path:
    data = Path(os.environ.get("CLICKWAKE_DATA") or PROJECT.parent / "shared" / "data")
    return data.resolve() / "yoochoose" / "unlabelled-clicks.dat.gz"


def check_agreement(log: Path) -> int:
    """Run both sides once, which also warms their caches, and return the number of events."""
    progress("Checking that Polars and Clickwake agree")
    with scratch() as folder:
        measure(folder, *POLARS_COMMAND, log, "--out", "polars")
        measure(folder, *CLICKWAKE_COMMAND, log, "--out", "clickwake")
        summary = json.loads((folder / "clickwake" / "summary.json").read_text())
        sessions = pl.read_parquet(folder / "polars" / "sessions.parquet", columns=["clicks"])
        theirs = {"events": int(sessions["clicks"].sum()), "sessions": len(sessions), **_totals(folder / "polars")}
        ours = {"events": summary["events"], "sessions": summary["sessions"], **_totals(folder / "clickwake")}
    if ours != theirs:
        raise BenchmarkError(f"the totals differ:\nClickwake {ours}\nPolars    {theirs}")
    return theirs["events"]


def measure_counts(log: Path, events: int, runs: int, *options: str) -> tuple[Result, Result]:
    """Polars' and Clickwake's medians. The runs alternate, so that a busy spell slows both."""
    progress(f"Counts {' '.join(options) or 'without files'}: {runs} runs each")
    polars, clickwake = [], []
    for _ in range(runs):
        with scratch() as folder:
            polars.append(measure(folder, *POLARS_COMMAND, log, *options))
        with scratch() as folder:
            clickwake.append(measure(folder, *CLICKWAKE_COMMAND, log, *options))
    return _median("Polars script", events, polars), _median("`clickwake replay --counts-only`", events, clickwake)


def _totals(out: Path) -> dict[str, int]:
    pairs = pl.read_parquet(out / "pairs.parquet", columns=["count"])["count"]
    popularity = pl.read_parquet(out / "popularity.parquet", columns=["sessions"])["sessions"]
    return {
        "pairs": len(pairs),
        "sum of pair counts": int(pairs.sum()),
        "popularity rows": len(popularity),
        "sum of popularity": int(popularity.sum()),
    }


def _median(contender: str, events: int, runs: list[Run]) -> Result:
    return Result(contender, events, statistics.median(run.seconds for run in runs), max(r.peak_bytes for r in runs))
