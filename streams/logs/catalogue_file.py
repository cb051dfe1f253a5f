"""A catalogue in a file."""

from pathlib import Path

import pyarrow as pa

from state.columns import numbers_of
from streams.errors import InputError
from streams.events.catalogue import choose_catalogue_mapping, to_entries
from streams.events.schema import REASONS
from streams.logs.source import Piece, Source


def read_catalogue(path: Path, encoding: str = "utf-8") -> pa.Table:
    """All of it or nothing: a row left out could be the one that says an item is gone."""
    source = Source(path, encoding, choose_catalogue_mapping)

    def decode(piece: Piece) -> pa.Table:
        entries, problems = to_entries(piece.fields)
        if len(problems):
            (first,), raw = problems.slice(0, 1).to_pylist(), piece.raw_at(numbers_of(problems["position"])[:1])
            raise InputError(
                f"Line {first['position']} of {source.name}, {raw[0].as_py()[:100]!r}: {REASONS[first['reason']]}."
            )
        return entries

    if not (tables := list(source.read(decode))):
        raise InputError(f"{source.name} is empty. A catalogue without items still needs its header.")
    return pa.concat_tables(tables)
