"""State on disk: one RocksDB in a directory that one process at a time may write."""

import fcntl
import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Self

from rocksdict import AccessType, DBCompressionType, DBRecoveryMode, Options, Rdict, WriteBatch, WriteOptions

from state.packing import Delta

FORMAT_VERSION = 1
_VERSION_KEY = "format"
_DATABASE, _LOCK, _CLOSED_AT = "rocksdb", "lock", "closed-at"
_REMEDY = "Restore a copy of it, or replay the logs into a new --state. A Kafka worker restores an empty one by itself."


class StoreError(OSError):
    """A state directory cannot be used. The message names the cause and the remedy."""


class Store:
    def __init__(self, directory: Path, *, read_only: bool = False) -> None:
        self.directory = directory
        self._lock, self._closed_at = None, 0
        with suppress(FileNotFoundError, ValueError):
            self._closed_at = int((directory / _CLOSED_AT).read_bytes())
        exists = (directory / _DATABASE / "CURRENT").exists()
        # RocksDB would start afresh here, and delete the tables.
        if not exists and any(path.suffix in (".sst", ".blob", ".log") for path in (directory / _DATABASE).glob("*")):
            raise self._damaged(f"{_DATABASE}/CURRENT is missing")
        if read_only and not exists:
            raise StoreError(f"{directory} holds no state. Make one with: clickwake replay FILE --state {directory}")
        with ExitStack() as unless_opened:
            if not read_only:
                self._lock = unless_opened.enter_context(_lock(directory))
            # Opening for writing changes files, so what is to be refused is found out without it.
            if exists:
                self._open(AccessType.read_only(False))
                self._check(every_value=not read_only)
            else:
                (directory / _CLOSED_AT).unlink(missing_ok=True)
            if not read_only:
                self._open(AccessType.read_write())
                if self.get(_VERSION_KEY) is None:
                    self.write({_VERSION_KEY: b"%d" % FORMAT_VERSION})
            unless_opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        # Closing flushes, which fails on a full disk; the write-ahead log has everything already.
        with suppress(Exception):
            writes = self._database.latest_sequence_number()
            self._database.close()
            if self._lock:
                (self.directory / _CLOSED_AT).write_text(str(writes))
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

    def _open(self, access: AccessType) -> None:
        options = Options(raw_mode=True)
        options.set_compression_type(DBCompressionType.lz4())
        options.set_keep_log_file_num(2)
        # A kill can cut off the log's last write. By default, damage before that would silently drop all later writes.
        options.set_wal_recovery_mode(DBRecoveryMode.tolerate_corrupted_tail_records())
        # Large chunks go to blob files, so that compaction does not keep rewriting them.
        options.set_enable_blob_files(True)
        options.set_min_blob_size(64 * 1024)
        options.set_blob_compression_type(DBCompressionType.lz4())
        options.set_enable_blob_gc(True)
        with self._explaining_failure("opened"):
            self._database = Rdict(str(self.directory / _DATABASE), options, access_type=access)

    def _check(self, *, every_value: bool) -> None:
        if (version := int(self.get(_VERSION_KEY) or FORMAT_VERSION)) != FORMAT_VERSION:
            raise StoreError(
                f"{self.directory} has state format {version}, and this Clickwake reads format {FORMAT_VERSION}. "
                "Upgrade Clickwake, or use another --state."
            )
        # RocksDB takes a manifest that was cut off for an earlier, valid one.
        if self._closed_at > self._database.latest_sequence_number():
            raise self._damaged("it has lost writes since it was last closed")
        if every_value:
            deque(self.scan(""), 0)

    def _damaged(self, how: str) -> StoreError:
        return StoreError(f"The state in {self.directory} is damaged: {how}. {_REMEDY}")

    @contextmanager
    def _explaining_failure(self, verb: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # rocksdict raises nothing narrower
            remedy = (
                f". {_REMEDY}" if re.search("Corruption|No such file|while reading", str(error), re.IGNORECASE) else ""
            )
            raise StoreError(f"The state in {self.directory} cannot be {verb}: {error}{remedy}") from error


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
