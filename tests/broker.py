"""A Kafka broker for tests and benchmarks."""

import os
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Self

HOST = "127.0.0.1"
START_TIMEOUT_S = 60
STOP_TIMEOUT_S = 30

# ApiVersions, version 0: size, key, version, correlation id and no client id.
API_VERSIONS_REQUEST = struct.pack(">ihhih", 10, 18, 0, 1, -1)


def unique_name(stem: str) -> str:
    """For topics and groups, since the broker may be shared with other runs."""
    return f"{stem}-{uuid.uuid4().hex[:12]}"


class Broker:
    """The broker at CLICKWAKE_TEST_BROKER (`external`), or else one of our own for the length of a `with` block."""

    def __init__(self, *, saving: bool = True) -> None:
        """Unless `saving`, our own broker keeps its data in memory alone, and cannot be restarted."""
        self._saving = saving
        given = os.environ.get("CLICKWAKE_TEST_BROKER")
        self.external = bool(given)
        self.address = given or f"{HOST}:{_free_port()}"
        self._process: subprocess.Popen[bytes] | None = None
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def __enter__(self) -> Self:
        if not self.external:
            try:
                self.start()
            except BaseException:
                self.close()
                raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self) -> None:
        """Start on this broker's port and data folder, and wait until it answers."""
        self._require_own()
        if self._process is not None:
            raise RuntimeError("the broker is already running")
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="clickwake-broker-")
        folder, port = Path(self._folder.name), self.address.rpartition(":")[2]
        program = Path(sys.executable).with_name("noida-db")
        options = ["--only", "kafka", "--host", HOST, "--kafka-port", port, "--data-dir", str(folder / "data")]
        if not self._saving:
            # It rewrites all its data as JSON whenever any changes, which takes a whole core. Opening this blocks that.
            (folder / "data").mkdir()
            os.mkfifo(folder / "data" / "kafka.tmp")
        log = folder / "broker.log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                [program, "start", *options], stdin=subprocess.DEVNULL, stdout=output, stderr=output, process_group=0
            )
        deadline = time.monotonic() + START_TIMEOUT_S
        while not _answers(int(port)):
            if self._process.poll() is not None or time.monotonic() > deadline:
                self._end(signal.SIGKILL)
                raise RuntimeError(f"the broker did not start:\n{log.read_text(errors='replace')}")
            time.sleep(0.02)

    def stop(self) -> None:
        """Shut down cleanly, keeping the data for the next `start`."""
        self._require_own()
        self._end(signal.SIGTERM)

    def close(self) -> None:
        self._end(signal.SIGKILL)
        if self._folder is not None:
            self._folder.cleanup()
            self._folder = None

    def _require_own(self) -> None:
        if self.external:
            raise RuntimeError("the broker at CLICKWAKE_TEST_BROKER is not ours to start or stop")

    def _end(self, first_signal: signal.Signals) -> None:
        process, self._process = self._process, None
        if process is None:
            return
        # The launcher can exit before the server that it started, so the whole group is watched.
        deadline = time.monotonic() + STOP_TIMEOUT_S
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, first_signal)
            while first_signal != signal.SIGKILL and time.monotonic() < deadline:
                process.poll()
                os.killpg(process.pid, 0)
                time.sleep(0.02)
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def _answers(port: int) -> bool:
    try:
        with socket.create_connection((HOST, port), timeout=1) as connection:
            connection.sendall(API_VERSIONS_REQUEST)
            return bool(connection.recv(65_536))
    except OSError:
        return False
