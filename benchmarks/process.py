"""Run a contender as a whole process, and measure it."""

import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

CLICKWAKE = Path(sys.executable).with_name("clickwake")
STOPWATCH = Path(__file__).with_name("stopwatch.py")
TIMEOUT_S = 3_600
ERROR_TAIL_CHARS = 4_000


class BenchmarkError(Exception):
    """A contender failed or gave a wrong result, so there is no figure to report."""


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    output: str


def measure(folder: Path, *command: str | Path | float) -> Run:
    with NamedTemporaryFile("r", dir=folder) as reading:
        with running(folder, sys.executable, "-I", STOPWATCH, reading.name, *command) as process:
            try:
                output, errors = process.communicate(timeout=TIMEOUT_S)
            except subprocess.TimeoutExpired:
                raise BenchmarkError(f"{shlex.join(map(str, command))} did not finish in {TIMEOUT_S} s") from None
        if process.returncode:
            words = shlex.join(map(str, command))
            raise BenchmarkError(f"{words} exited {process.returncode}:\n{errors[-ERROR_TAIL_CHARS:]}")
        seconds, cpu_seconds, peak_bytes = reading.read().split()
    return Run(float(seconds), float(cpu_seconds), int(peak_bytes), output)


@contextmanager
def running(folder: Path, *command: str | Path | float) -> Iterator[subprocess.Popen[str]]:
    """Run in `folder` and without CLICKWAKE_* variables, so that the user's own settings do not apply."""
    with subprocess.Popen(
        list(map(str, command)),
        cwd=folder,
        env={name: value for name, value in os.environ.items() if not name.startswith("CLICKWAKE_")},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
