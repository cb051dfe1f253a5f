"""Recommendation records, from the pair counts of their items."""

import numpy as np
import pyarrow as pa

from models.kernels import Array
from models.repeat_buying import FIT_NAMES, FITS, fit_items
from state.columns import TEXT
from state.counts import Rows, leaders
from state.ids import IdTable
from streams.engine.records import RECOMMENDATIONS, ranked_lists, table_of
from streams.settings import Settings

_FIT_NAMES = pa.array(FIT_NAMES, TEXT)


def recommendations(items: Array, kind: str, rows: Rows, ids: IdTable, clock_us: int, settings: Settings) -> pa.Table:
    fits = fit_items(rows.offsets, rows.counts, settings.cutoff)
    listed = (fits["threshold"] > 0) & ((fits["fit"] == FITS) | (not settings.strict))
    best = leaders(rows, np.where(listed, fits["threshold"], np.iinfo(np.int64).max), settings.list_size, ids.arrays)
    return table_of(
        RECOMMENDATIONS,
        item=ids.texts(items),
        kind=pa.repeat(pa.scalar(kind, TEXT), len(items)),
        time=pa.array(np.full(len(items), clock_us), mask=np.full(len(items), clock_us < 0)),
        n=fits["n"],
        **{name: pa.array(fits[name], mask=np.isnan(fits[name])) for name in ("w", "q", "chi2")},
        fit=_FIT_NAMES.take(fits["fit"]),
        threshold=pa.array(fits["threshold"], mask=fits["threshold"] == 0),
        items=ranked_lists(best.offsets, ids.texts(best.columns), best.counts, "count"),
    )
