"""Scores, sessions and rejections on their way to the output files, in parts that survive a kill."""

import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Self

import pyarrow as pa

from state.packing import pack, unpack
from streams.engine.pipeline import Output
from streams.files import naming
from streams.helper import Helper

_STEPS_IN_FLIGHT = 8


class Spool:
    """Scoring and writing happen on a second thread, while the first goes on with the next batch."""

    def __init__(self, directory: Path, *, resuming_after: int) -> None:
        self._directory = directory
        if not resuming_after:
            self.remove()
        directory.mkdir(parents=True, exist_ok=True)
        # The records since the checkpoint will be made again, and not always in the same parts.
        for path in directory.glob("*-*.arrow"):
            if int(path.stem.rpartition("-")[2]) > resuming_after:
                path.unlink()
        self._helper = Helper()
        self._unsynced: list[Path] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._helper.stop()

    def add(self, part: int, output: Output, rejected: list[pa.Table]) -> None:
        """Parts are read back in the order of their numbers."""

        def write() -> None:
            scores = [batch.scores() for batch in output.unscored]
            for name, tables in (("scores", scores), ("sessions", output.sessions), ("rejected", rejected)):
                if any(map(len, tables)):
                    path = self._directory / f"{name}-{part:015d}.arrow"
                    with naming(self._directory):
                        path.write_bytes(pack(pa.concat_tables(tables), compress=True))
                    self._unsynced.append(path)

        self._helper.give(write)
        self._helper.wait(_STEPS_IN_FLIGHT)

    def after_syncing(self, checkpoint: Callable[[], None]) -> None:
        """The caller goes on meanwhile, and hears of a failure at a later call."""
        self._helper.give(self.sync)
        self._helper.give(checkpoint)

    def sync(self) -> None:
        """Put every part on disk, before a checkpoint says that it is."""
        for path in (*self._unsynced, self._directory):
            sync_path(path)
        self._unsynced.clear()

    def finish(self) -> None:
        self._helper.wait()

    def read(self, name: str) -> Iterator[pa.Table]:
        for path in sorted(self._directory.glob(f"{name}-*.arrow")):
            yield unpack(path.read_bytes())

    def remove(self) -> None:
        shutil.rmtree(self._directory, ignore_errors=True)


def sync_path(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
