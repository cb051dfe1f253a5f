"""Room for the tables of logs of any size: memory at first, and then a temporary file."""

import mmap
from collections.abc import Callable
from tempfile import TemporaryFile, gettempdir
from typing import IO

import pyarrow as pa

from streams.errors import InputError

MEMORY_BYTES = 1 << 28
_RUN_BYTES = 1 << 26


class Shelf:
    """The file has no name, so that nobody else can open it and no kill leaves it behind."""

    def __init__(self) -> None:
        self.piles: list[Pile] = []
        self._room = MEMORY_BYTES
        self._file: IO[bytes] | None = None
        self._maps: list[mmap.mmap] = []
        self._nulls: dict[pa.DataType, pa.Array] = {}

    @property
    def is_on_disk(self) -> bool:
        return self._room < 0

    def has_room_for(self, table: pa.Table) -> bool:
        """Once it has not, what was in memory goes to disk too: a large log's counts will need the room."""
        had_room, self._room = self._room >= 0, self._room - table.get_total_buffer_size()
        if had_room and self._room < 0:
            for pile in self.piles:
                pile.move_to_disk()
            pa.default_memory_pool().release_unused()
        return self._room >= 0

    def write(self, table: pa.Table) -> Callable[[], pa.Table]:
        """Returns the way to get it back, as a view of the file that takes no memory until it is read."""
        filled = table.select([name for name in table.column_names if table[name].null_count < len(table)])
        try:
            self._file = file = self._file or TemporaryFile(prefix="clickwake-")  # noqa: SIM115 - lives as long as this
            start = file.tell()
            with pa.ipc.new_stream(pa.PythonFile(file, "w"), filled.schema) as writer:
                writer.write_table(filled)
            file.flush()
        except OSError as error:
            raise InputError(
                f"The logs do not fit in memory, and cannot be sorted in {gettempdir()}: {error.strerror or error}. "
                "Set TMPDIR to a folder with more room."
            ) from error
        end, schema = file.tell(), table.schema
        return lambda: self._view(file, start, end, schema)

    def release(self) -> None:
        """Give back the memory of what has been read. It can be read again."""
        for mapped in self._maps:
            mapped.madvise(mmap.MADV_DONTNEED)

    def _view(self, file: IO[bytes], start: int, end: int, schema: pa.Schema) -> pa.Table:
        if not self._maps or len(self._maps[-1]) < end:
            self._maps.append(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        filled = pa.ipc.open_stream(pa.py_buffer(self._maps[-1])[start:end]).read_all()
        self.release()
        names = filled.column_names
        columns = [filled[f.name] if f.name in names else self._no_values(len(filled), f.type) for f in schema]
        return pa.table(columns, schema=schema)

    def _no_values(self, size: int, kind: pa.DataType) -> pa.Array:
        """Even nulls take memory, so all the tables share theirs."""
        if len(self._nulls.get(kind, ())) < size:
            self._nulls[kind] = pa.nulls(2 * size, kind)
        return self._nulls[kind].slice(0, size)


class Pile:
    """Tables of one kind. On disk they are gathered into runs, each sorted by one column."""

    def __init__(self, shelf: Shelf, order: str) -> None:
        self._shelf, self._order = shelf, order
        self._in_memory: list[pa.Table] = []
        self._on_disk: list[Callable[[], pa.Table]] = []
        self.rows = 0
        shelf.piles.append(self)

    def add(self, table: pa.Table) -> None:
        if len(table):
            self.rows += len(table)
            self._in_memory.append(table)
            if not self._shelf.has_room_for(table) and _bytes_of(self._in_memory) >= _RUN_BYTES:
                self.move_to_disk()

    def finish(self) -> None:
        if self._shelf.is_on_disk:
            self.move_to_disk()

    def move_to_disk(self) -> None:
        while self._in_memory:
            parts = [self._in_memory.pop(0)]
            while self._in_memory and _bytes_of(parts) < _RUN_BYTES:
                parts.append(self._in_memory.pop(0))
            run = pa.concat_tables(parts, promote_options="default").combine_chunks()
            keys = run[self._order].to_numpy()
            is_sorted = (keys[1:] >= keys[:-1]).all()
            self._on_disk.append(self._shelf.write(run if is_sorted else run.take(keys.argsort(kind="stable"))))

    def tables(self) -> list[pa.Table]:
        return [get() for get in self._on_disk] + self._in_memory

    def take_tables(self) -> list[pa.Table]:
        tables, self._on_disk, self._in_memory = self.tables(), [], []
        return tables


def _bytes_of(tables: list[pa.Table]) -> int:
    return sum(table.get_total_buffer_size() for table in tables)
