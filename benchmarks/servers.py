"""A server as a process of its own. Linux only."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.request import urlopen

from benchmarks.process import BenchmarkError, running


class Server(NamedTuple):
    pid: int
    port: int

    def cpu_seconds(self) -> float:
        threads = Path(f"/proc/{self.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    def wait_until_ready(self) -> None:
        while True:
            with suppress(HTTPError), urlopen(f"http://127.0.0.1:{self.port}/readyz"):
                return
            time.sleep(0.05)


@contextmanager
def started(folder: Path, *command: str | Path | float) -> Iterator[Server]:
    with running(folder, *command) as process:
        if not (found := process.stdout and re.search(r"127\.0\.0\.1:(\d+)", process.stdout.readline())):
            raise BenchmarkError(f"{command} did not start: {process.communicate()[1]}")
        yield Server(process.pid, int(found[1]))
