"""Results as Markdown on standard output, progress on standard error."""

import os
import platform
import re
import sys
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

HEADER = ("Benchmark", "Contender", "Events", "Seconds", "Events/s", "Peak MB", "Against the peer")


@dataclass(frozen=True)
class Result:
    contender: str
    events: int
    seconds: float
    peak_bytes: int

    @property
    def rate(self) -> float:
        return self.events / self.seconds


@dataclass(frozen=True)
class Row:
    benchmark: str
    result: Result
    comparison: str = "the peer"


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def table(rows: list[Row]) -> str:
    return markdown([HEADER, ("---", "---", "--:", "--:", "--:", "--:", "---"), *map(_cells, rows)])


def markdown(lines: list[tuple[str, ...]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def machine() -> str:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    memory_gib = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{_processor()}, {cores} cores, {memory_gib:.0f} GiB, {platform.system()} {platform.machine()}, "
        f"Python {platform.python_version()}, Polars {version('polars')}"
    )


def _cells(row: Row) -> tuple[str, ...]:
    result = row.result
    figures = f"{result.events:,}", f"{result.seconds:.2f}", f"{result.rate:,.0f}", f"{result.peak_bytes / 1e6:,.0f}"
    return row.benchmark, result.contender, *figures, row.comparison


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return named[1] if named else platform.processor() or "unknown processor"
