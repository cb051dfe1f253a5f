"""The whole of the item tables as records, in text order and in portions."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from models.kernels import Array
from state.columns import TEXT, numbers_of
from state.counts import CountTable
from streams.engine.item_stage import ItemStage
from streams.engine.records import KINDS, PAIRS, POPULARITY, table_of


class TableRecords:
    def __init__(self, stage: ItemStage) -> None:
        self._stage = stage
        texts = stage.ids.texts(np.arange(stage.ids.code_limit))
        self._codes_by_rank = numbers_of(pc.sort_indices(texts)).astype(np.int64)
        self._texts_by_rank = texts.take(self._codes_by_rank)
        self._ranks = np.argsort(self._codes_by_rank)

    def recommendations(self, kinds: Iterable[str] = KINDS) -> Iterator[pa.Table]:
        for kind in kinds:
            yield from self._stage.lists(kind, self._in_text_order(self._stage.pairs[kind].filled_rows()))

    def pairs(self) -> Iterator[pa.Table]:
        for kind, table in self._stage.pairs.items():
            for items, others, counts in self._cells(table.counts, self._in_text_order(table.filled_rows())):
                once = np.flatnonzero(self._ranks[items] < others)
                items, others, counts = _sorted(self._ranks[items[once]], others[once], counts[once])
                kinds = pa.repeat(pa.scalar(kind, TEXT), len(once))
                texts = self._texts_by_rank
                yield table_of(PAIRS, kind=kinds, item=texts.take(items), other=texts.take(others), count=counts)

    def popularity(self) -> Iterator[pa.Table]:
        table = self._stage.popularity
        for cells in self._cells(table.counts, table.filled_rows()):
            days, items, counts = _sorted(*cells)
            yield table_of(POPULARITY, day=days.astype(np.int32), item=self._texts_by_rank.take(items), sessions=counts)

    def _in_text_order(self, codes: Array) -> Array:
        return np.asarray(self._codes_by_rank[np.sort(self._ranks[codes])])

    def _cells(self, table: CountTable, rows: Array) -> Iterator[tuple[Array, Array, Array]]:
        """Row, rank of the column's item, and count."""
        for some, cells in table.portions(rows):
            yield np.repeat(some, np.diff(cells.offsets)), self._ranks[cells.columns], cells.counts


def _sorted(first: Array, second: Array, counts: Array) -> tuple[Array, Array, Array]:
    order = np.argsort(first << 32 | second)
    return first[order], second[order], counts[order]
