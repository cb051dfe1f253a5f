"""The next-click graph by text id, and the forms in which it is stored."""

import numpy as np
import pyarrow as pa

from models.kernels import Array, offsets_of
from models.next_click.graph import ROW_SIZE, Graph, Sessions, new_graph
from state.columns import numbers_of, one_chunk
from state.ids import IdTable
from state.packing import pack, unpack

_WEIGHTS = np.int64  # a link's two weights as one number, which NumPy moves much faster


class NextCounts:
    """Codes are in order of first click, also after a restart, so ties between items always fall the same way."""

    def __init__(self, packed: bytes | None = None) -> None:
        self.ids, self._room = IdTable(), new_graph(0)
        self.graph = self._room
        if packed:
            self._put(unpack(packed))

    def coded(self, sequences: pa.Table) -> Sessions:
        """Gives each new item an empty row."""
        lists = one_chunk(sequences["clicks"])
        offsets, clicks = numbers_of(lists.offsets), self._intern(lists.flatten())
        return Sessions(numbers_of(sequences["end"]), offsets - offsets[0], clicks)

    def packed(self) -> bytes:
        return pack(self._rows(np.ones(len(self.ids), np.bool_)))

    def keep(self, is_kept: Array) -> None:
        """Forget the other items, and the links to them."""
        rows = self._rows(is_kept)
        self.ids, self._room = IdTable(), new_graph(0)
        self._put(rows)

    def _intern(self, items: pa.Array) -> Array:
        codes, count = self.ids.intern(items), len(self.ids)
        if count > len(self._room.sizes):
            self._room = new_graph(2 * count)  # the spare half takes no memory until it is used
            for larger, column in zip(self._room, self.graph, strict=True):
                larger[: len(column)] = column
        self.graph = Graph(*(column[:count] for column in self._room))
        return codes

    def _rows(self, is_kept: Array) -> pa.Table:
        """A neighbour is the number of its row."""
        graph, kept = self.graph, np.flatnonzero(is_kept)
        is_link, sizes = _is_link(graph.sizes), graph.sizes
        if is_kept.all():
            neighbours = graph.neighbours[is_link]
        else:
            is_link &= is_kept[:, None] & is_kept[graph.neighbours]
            neighbours, sizes = (np.cumsum(is_kept, dtype=np.int32) - 1)[graph.neighbours[is_link]], is_link.sum(axis=1)
        offsets = offsets_of(sizes[kept])
        return pa.table(
            {
                "item": self.ids.texts(kept),
                "seen": graph.seen_us[kept],
                "counts": pa.FixedSizeListArray.from_arrays(graph.counts[kept].ravel(), graph.counts.shape[1]),
                "neighbours": pa.LargeListArray.from_arrays(offsets, neighbours),
                "weights": pa.LargeListArray.from_arrays(offsets, graph.weights.view(_WEIGHTS)[:, :, 0][is_link]),
            }
        )

    def _put(self, rows: pa.Table) -> None:
        self.graph = self._room
        self._intern(rows["item"])
        graph, neighbours = self.graph, one_chunk(rows["neighbours"])
        graph.seen_us[:], graph.sizes[:] = rows["seen"], np.diff(neighbours.offsets)
        graph.counts.ravel()[:] = one_chunk(rows["counts"]).flatten()
        is_link = _is_link(graph.sizes)
        graph.neighbours[is_link] = neighbours.flatten()
        graph.weights.view(_WEIGHTS)[:, :, 0][is_link] = one_chunk(rows["weights"]).flatten()


def _is_link(sizes: Array) -> Array:
    return np.arange(ROW_SIZE, dtype=np.int32) < sizes[:, None]
