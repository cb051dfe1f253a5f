"""A sparse table of counts that is added to cell by cell and read row by row."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from models.kernels import Array, Record, kernel, offsets_of, subkernel
from models.prefetch import prefetch
from state.ids import Ids, sorts_before
from state.pool import grown

# Each row is a small hash table of its own inside one array of cells. A key is its column plus one; 0 is empty.
_CELL = np.dtype([("key", "i4"), ("count", "i4"), ("strength", "f4")])
_ROW = np.dtype([("start", "i8"), ("capacity", "i4"), ("filled", "i4"), ("nonzero", "i4")], align=True)
_CELLS_AT_ONCE = 1 << 21
_LOOKAHEAD = 12  # cells are scattered, and waiting for each would take most of the time


class _Table(NamedTuple):
    rows: Array
    cells: Array
    cells_used: Array


class Rows(NamedTuple):
    """Several rows' cells, packed one row after another."""

    offsets: Array
    columns: Array
    counts: Array
    strengths: Array  # a second, weighted sum


class Leaders(NamedTuple):
    offsets: Array
    columns: Array
    counts: Array


class Lists(NamedTuple):
    offsets: Array
    items: Array


class CountTable:
    def __init__(self) -> None:
        self._table = _Table(np.zeros(0, _ROW), np.zeros(0, _CELL), np.zeros(1, np.int64))

    @property
    def row_sizes(self) -> Array:
        return self._table.rows["nonzero"]

    @property
    def nbytes(self) -> int:
        """Cells that were never used take no memory."""
        return self._table.rows.nbytes + int(self._table.cells_used[0]) * _CELL.itemsize

    def sizes_of(self, rows: Array) -> Array:
        self._make_rows(rows)
        return np.asarray(self.row_sizes[rows])

    def add(self, rows: Array, columns: Array, amounts: Array, strengths: Array | None = None) -> None:
        self._make_rows(rows)
        done, strengths = 0, np.zeros(len(rows), np.float32) if strengths is None else strengths
        while (done := _add(self._table, rows, columns, amounts, strengths, done)) < len(rows):
            self._compact(int(self.row_sizes[rows[done]]))

    def read(self, rows: Array) -> Rows:
        """The cells of these rows whose count is not zero, in no particular order."""
        offsets = offsets_of(self.sizes_of(rows))
        found = Rows(offsets, *(np.empty(offsets[-1], kind) for kind in (np.int32, np.int32, np.float32)))
        _read(self._table, rows.astype(np.int64), found)
        return found

    def portions(self, rows: Array) -> Iterator[tuple[Array, Rows]]:
        """Some of the rows and their cells, a bounded number of cells at a time."""
        portion = np.cumsum(self.sizes_of(rows)) // _CELLS_AT_ONCE
        for some in np.split(rows, np.flatnonzero(np.diff(portion)) + 1) if len(rows) else ():
            yield some, self.read(some)

    def look_up(self, rows: Array, columns: Array) -> Array:
        """The counts of cells that are known to be there."""
        counts = np.empty(len(rows), np.int32)
        _look_up(self._table, rows, columns, counts)
        return counts

    def _make_rows(self, rows: Array) -> None:
        self._table = self._table._replace(rows=grown(self._table.rows, rows.max(initial=-1) + 1))

    def _compact(self, growing_row_size: int) -> None:
        """Move to new cells, without the space that rows left behind as they grew."""
        needed = int(self._table.rows["capacity"].sum()) + 2 * growing_row_size
        old_cells = self._table.cells
        self._table = _Table(self._table.rows, np.zeros(needed * 3 // 2 + 65_536, _CELL), np.zeros(1, np.int64))
        _move_rows(self._table, old_cells)


def leaders(rows: Rows, minimums: Array, limit: int, ids: Ids) -> Leaders:
    """Each row's first cells of at least its minimum count, by count descending and then by id as text."""
    room = int(np.minimum(np.diff(rows.offsets), limit).sum())
    best = Leaders(np.zeros(len(rows.offsets), np.int64), np.empty(room, np.int32), np.empty(room, np.int32))
    _select_leaders(rows, minimums.astype(np.int64), limit, ids, best)
    return Leaders(best.offsets, best.columns[: best.offsets[-1]], best.counts[: best.offsets[-1]])


@subkernel
def _first_place(row: Record, key: int) -> int:
    return int((((key * 0x9E3779B1) & 0xFFFFFFFF) * row.capacity) >> 32)


@subkernel
def _cell_for(cells: Array, row: Record, key: int) -> Record:
    place = _first_place(row, key)
    while cells[row.start + place].key != key and cells[row.start + place].key != 0:
        place = place + 1 if place + 1 < row.capacity else 0
    return cells[row.start + place]


@subkernel
def _move_row(table: _Table, row: Record, old_cells: Array, capacity: int) -> None:
    old = old_cells[row.start : row.start + row.capacity]
    row.start, row.capacity, row.filled = table.cells_used[0], capacity, row.nonzero
    table.cells_used[0] += capacity
    for cell in old:
        if cell.count:
            moved = _cell_for(table.cells, row, cell.key)
            moved.key, moved.count, moved.strength = cell.key, cell.count, cell.strength


@kernel
def _move_rows(table: _Table, old_cells: Array) -> None:
    for row in table.rows:
        if row.filled > row.nonzero:
            _move_row(table, row, old_cells, min(row.capacity, 2 * row.nonzero + 2) if row.nonzero else 0)
            continue
        for place in range(row.capacity):
            table.cells[table.cells_used[0] + place] = old_cells[row.start + place]
        row.start = table.cells_used[0]
        table.cells_used[0] += row.capacity


@kernel
def _add(table: _Table, rows: Array, columns: Array, amounts: Array, strengths: Array, first: int) -> int:
    """Returns the index at which the cells ran out."""
    for index in range(first, len(rows)):
        if index + 2 * _LOOKAHEAD < len(rows):
            prefetch(table.rows, rows[index + 2 * _LOOKAHEAD])
            coming = table.rows[rows[index + _LOOKAHEAD]]
            prefetch(table.cells, coming.start + _first_place(coming, columns[index + _LOOKAHEAD] + 1))
        row = table.rows[rows[index]]
        if 5 * (row.filled + 1) > 4 * row.capacity:
            capacity = 2 * row.nonzero + 4
            if table.cells_used[0] + capacity > len(table.cells):
                return index
            _move_row(table, row, table.cells, capacity)
        cell = _cell_for(table.cells, row, columns[index] + 1)
        if cell.key == 0:
            cell.key = columns[index] + 1
            row.filled += 1
        row.nonzero -= cell.count != 0
        cell.count += amounts[index]
        cell.strength = cell.strength + strengths[index] if cell.count else 0
        row.nonzero += cell.count != 0
    return len(rows)


@kernel
def _read(table: _Table, rows: Array, found: Rows) -> None:
    used = 0
    for index in rows:
        row = table.rows[index]
        for cell in table.cells[row.start : row.start + row.capacity]:
            if cell.count:
                found.columns[used], found.counts[used] = cell.key - 1, cell.count
                found.strengths[used] = cell.strength
                used += 1


@kernel
def _look_up(table: _Table, rows: Array, columns: Array, counts: Array) -> None:
    for index in range(len(rows)):
        counts[index] = _cell_for(table.cells, table.rows[rows[index]], columns[index] + 1).count


@kernel
def _select_leaders(rows: Rows, minimums: Array, limit: int, ids: Ids, best: Leaders) -> None:
    for row in range(len(minimums)):
        start = end = best.offsets[row]
        for cell in range(rows.offsets[row], rows.offsets[row + 1]):
            column, count, place = rows.columns[cell], rows.counts[cell], end
            if count < minimums[row]:
                continue
            while place > start and (
                count > best.counts[place - 1]
                or (count == best.counts[place - 1] and sorts_before(ids, column, best.columns[place - 1]))
            ):
                if place < start + limit:
                    best.columns[place], best.counts[place] = best.columns[place - 1], best.counts[place - 1]
                place -= 1
            if place < start + limit:
                best.columns[place], best.counts[place] = column, count
                end = min(end + 1, start + limit)
        best.offsets[row + 1] = end
