"""State on disk: one RocksDB in a directory that one process at a time may write."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Self

from rocksdict import AccessType, DBCompressionType, Options, Rdict, WriteBatch, WriteOptions

from state.packing import Delta

FORMAT_VERSION = 1
_VERSION_KEY = "format"
_DATABASE, _LOCK = "rocksdb", "lock"


class StoreError(OSError):
    """A state directory cannot be used. The message names the cause and the remedy."""


class Store:
    def __init__(self, directory: Path, *, read_only: bool = False) -> None:
        self.directory = directory
        self._lock = None
        if read_only and not (directory / _DATABASE / "CURRENT").exists():
            raise StoreError(f"{directory} holds no state. Make one with: clickwake replay FILE --state {directory}")
        if not read_only:
            self._lock = _lock(directory)
        options = Options(raw_mode=True)
        options.set_compression_type(DBCompressionType.lz4())
        options.set_keep_log_file_num(2)
        # Large chunks go to blob files, so that compaction does not keep rewriting them.
        options.set_enable_blob_files(True)
        options.set_min_blob_size(64 * 1024)
        options.set_blob_compression_type(DBCompressionType.lz4())
        options.set_enable_blob_gc(True)
        access = AccessType.read_only(False) if read_only else AccessType.read_write()
        with self._explaining_failure("opened"):
            self._database = Rdict(str(directory / _DATABASE), options, access_type=access)
        version = self.get(_VERSION_KEY)
        if version is None and not read_only:
            self.write({_VERSION_KEY: b"%d" % FORMAT_VERSION})
        elif version is not None and int(version) != FORMAT_VERSION:
            self.close()
            raise StoreError(
                f"{directory} has state format {int(version)}, and this Clickwake reads format {FORMAT_VERSION}. "
                "Upgrade Clickwake, or use another --state."
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        # Closing flushes, which fails on a full disk; the write-ahead log has everything already.
        with suppress(Exception):
            self._database.close()
        if self._lock:
            self._lock.close()

    def get(self, key: str) -> bytes | None:
        with self._explaining_failure("read"):
            value: bytes | None = self._database.get(key.encode())
        return value

    def holds(self, prefix: str) -> bool:
        return next(self.scan(prefix), None) is not None

    def read(self, prefix: str) -> dict[str, bytes]:
        return dict(self.scan(prefix))

    def scan(self, prefix: str, start: str = "") -> Iterator[tuple[str, bytes]]:
        """Keys under the prefix, without it, and their values, in order from `start`."""
        with self._explaining_failure("read"):
            cursor = self._database.iter()
            cursor.seek((prefix + start).encode())
            while cursor.valid() and (key := cursor.key().decode()).startswith(prefix):
                yield key.removeprefix(prefix), cursor.value()
                cursor.next()
            cursor.status()

    def write(self, delta: Delta, *, replacing: str | None = None, sync: bool = False) -> None:
        """Apply all of a delta or none of it, after deleting the keys under the prefix `replacing`."""
        batch = WriteBatch(raw_mode=True)
        if replacing is not None:
            batch.delete_range(replacing.encode(), replacing.encode() + b"\xff")
        for key, value in delta.items():
            if value is None:
                batch.delete(key.encode())
            else:
                batch.put(key.encode(), value)
        options = WriteOptions()
        options.sync = sync
        with self._explaining_failure("written"):
            self._database.write(batch, options)

    @contextmanager
    def _explaining_failure(self, verb: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # rocksdict raises nothing narrower
            raise StoreError(f"The state in {self.directory} cannot be {verb}: {error}") from error


def _lock(directory: Path) -> IO[str]:
    # Open sessions hold visitors' ids, so a new directory is its owner's alone.
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = (directory / _LOCK).open("a+")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        with lock:
            lock.seek(0)
            raise StoreError(f"{directory} is in use by process {lock.read()}. Give each its own --state.") from None
    lock.truncate(0)
    lock.write(str(os.getpid()))
    lock.flush()
    return lock
