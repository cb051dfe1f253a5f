"""Run a contender as a whole process, and measure it."""

import os
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

CLICKWAKE = Path(sys.executable).with_name("clickwake")
STOPWATCH = Path(__file__).with_name("stopwatch.py")
TIMEOUT_S = 3_600
ERROR_TAIL_CHARS = 4_000


class BenchmarkError(Exception):
    """A contender failed or gave a wrong result, so there is no figure to report."""


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    output: str


def measure(folder: Path, *command: str | Path | int) -> Run:
    """Run in `folder` and without CLICKWAKE_* variables, so that the user's own settings do not apply."""
    words = [str(word) for word in command]
    reading = folder / "stopwatch.txt"
    with subprocess.Popen(
        [sys.executable, "-I", STOPWATCH, reading, *words],
        cwd=folder,
        env={name: value for name, value in os.environ.items() if not name.startswith("CLICKWAKE_")},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
    ) as process:
        try:
            output, errors = process.communicate(timeout=TIMEOUT_S)
        except subprocess.TimeoutExpired:
            raise BenchmarkError(f"{shlex.join(words)} did not finish in {TIMEOUT_S} s") from None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        raise BenchmarkError(f"{shlex.join(words)} exited {process.returncode}:\n{errors[-ERROR_TAIL_CHARS:]}")
    seconds, peak_bytes = reading.read_text().split()
    return Run(float(seconds), int(peak_bytes), output)
