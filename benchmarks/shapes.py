"""Simulated logs of one size, in shapes that strain different parts of the engine."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from benchmarks.workspace import SEED
from streams.simulation import ShopShape, write_log

_SESSION, _ITEM, _ROW = pl.col("session"), pl.col("item"), pl.int_range(pl.len())
_Writer = Callable[[Path, int], None]


def _shop(shape: ShopShape, **changed: pl.Expr) -> _Writer:
    def write(path: Path, events: int) -> None:
        write_log(path, events, SEED, shape)
        if changed:
            pl.read_csv(path, infer_schema=False).with_columns(**changed).write_csv(path)

    return write


def _uuid_like(ids: pl.Expr) -> pl.Expr:
    parts = (
        (ids.hash(seed) % 10**width).cast(pl.String).str.zfill(width) for seed, width in enumerate((8, 4, 4, 4, 12))
    )
    return pl.concat_str(parts, separator="-")


_USUAL = ShopShape()
SHAPES: dict[str, _Writer] = {
    "Usual": _shop(_USUAL),
    "Text ids": _shop(_USUAL, session=_uuid_like(_SESSION), item=pl.format("harbour-linen-shirt-{}-größe-m", _ITEM)),
    "A million items": _shop(_USUAL, item=pl.struct(_SESSION, _ITEM).hash() % 1_000_000),
    "One item in half": _shop(
        _USUAL,
        item=pl.when(_SESSION.is_first_distinct(), _SESSION.hash() % 2 == 0).then(pl.lit("bag")).otherwise(_ITEM),
    ),
    # Half of the events are in sessions of about 300. Those add no pairs, so the other half is left as it is.
    "Long sessions": _shop(
        _USUAL,
        session=pl.when(_SESSION.hash() % 100 < 50)
        .then(pl.format("{}-{}", _ROW // 30_000, _SESSION.hash() % 100))
        .otherwise(_SESSION),
    ),
    "Sparse, years": _shop(ShopShape(clicks_per_day=300)),
}
