"""A Parquet file, read a batch at a time and only in the columns that are used."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from tempfile import TemporaryFile
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from state.columns import TEXT
from streams.events.mapping import Mapping
from streams.events.picking import pick_fields

_BATCH_ROWS = 32_768
_BUFFER_BYTES = 1 << 20
# What Parquet calls the leaves of lists and maps.
_UNNAMED_LEAVES = {"element", "item", "array", "key", "value"}


@contextmanager
def open_parquet(stream: BinaryIO, see: Callable[[bytes], None]) -> Iterator[pq.ParquetFile]:
    """Parquet is read from its end, which a pipe cannot do. `see` is shown all the bytes."""
    with TemporaryFile() as copy:
        for chunk in iter(partial(stream.read, _BUFFER_BYTES), b""):
            see(chunk)
            if not stream.seekable():
                copy.write(chunk)
        yield pq.ParquetFile(stream if stream.seekable() else copy, buffer_size=_BUFFER_BYTES, pre_buffer=False)


def batches_of(file: pq.ParquetFile, mapping: Mapping) -> Iterator[pa.RecordBatch]:
    paths = [path for _, alternatives in mapping.sources for joined in alternatives for path in joined]
    keys = {way if isinstance(way, str) else way.key for path in paths for way in path} | _UNNAMED_LEAVES
    leaves = [column.path for column in file.schema if column.name in keys]
    wanted = [
        leaf
        for name in mapping.columns
        for leaf in [leaf for leaf in leaves if leaf == name or leaf.startswith(f"{name}.")] or [name]
    ]
    yield from file.iter_batches(_BATCH_ROWS, columns=wanted, use_threads=False)


def fields_of(
    batch: pa.RecordBatch, first_row: int, mapping: Mapping
) -> tuple[pa.Table, Callable[[np.ndarray], pa.Array]]:
    """The fields with their row numbers as `position`, and a way to show rows as text."""

    def raw_at(positions: np.ndarray) -> pa.Array:
        rows = fields.take(np.searchsorted(fields["position"].to_numpy(), positions))
        texts = [rows[name].fill_null("") for name, _ in mapping.sources]
        return pc.utf8_slice_codeunits(pc.binary_join_element_wise(*texts, pa.scalar(",", TEXT)), 0, 10_000)

    batch.validate(full=True)
    fields = pick_fields(lambda name: batch.column(batch.schema.names.index(name)), len(batch), mapping)
    fields = fields.append_column("position", pc.add(fields["record"], first_row)).drop_columns("record")
    return fields, raw_at
