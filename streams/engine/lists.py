"""Recommendation records, from the pair counts of their items."""

import numpy as np
import pyarrow as pa

from models.kernels import Array, offsets_of
from models.repeat_buying import FIT_NAMES, fit_series, lowest_listed
from state.columns import TEXT
from state.counts import Rows, leaders
from state.ids import IdTable
from state.pool import NONE
from streams.engine.records import RECOMMENDATIONS, lists_of_structs, table_of
from streams.engine.suggestions import SOURCE_NAMES, Suggested, Suggester
from streams.settings import Settings

_FIT_NAMES, _SOURCE_NAMES = pa.array(FIT_NAMES, TEXT), pa.array(SOURCE_NAMES, TEXT)


class ListMaker:
    def __init__(self, ids: IdTable, suggester: Suggester, clock_us: int, settings: Settings) -> None:
        self._ids, self._suggester, self._clock_us, self._settings = ids, suggester, clock_us, settings

    def records(self, kind: str, items: Array, rows: Rows) -> tuple[pa.Table, Suggested]:
        ids, settings, clock_us = self._ids, self._settings, self._clock_us
        fits, histograms = fit_series(rows.offsets, rows.counts, settings.fit_rule)
        thresholds = lowest_listed(fits, strict=settings.strict)
        best = leaders(rows, thresholds, settings.list_size, ids.arrays)
        suggested = self._suggester.suggest(kind, items, rows, thresholds)
        is_filled = suggested.items != NONE
        records = table_of(
            RECOMMENDATIONS,
            item=ids.texts(items),
            kind=pa.repeat(pa.scalar(kind, TEXT), len(items)),
            time=pa.array(np.full(len(items), clock_us), mask=np.full(len(items), clock_us < 0)),
            n=fits["n"],
            **{name: pa.array(fits[name], mask=np.isnan(fits[name])) for name in ("w", "q", "chi2")},
            fit=_FIT_NAMES.take(fits["fit"]),
            threshold=pa.array(fits["threshold"], mask=fits["threshold"] == 0),
            items=lists_of_structs(best.offsets, item=ids.texts(best.columns), count=best.counts.astype(np.int64)),
            suggestions=lists_of_structs(
                offsets_of(suggested.sizes),
                item=ids.texts(suggested.items[is_filled]),
                source=_SOURCE_NAMES.take(suggested.sources[is_filled]),
            ),
            histogram=lists_of_structs(histograms.offsets, count=histograms.counts, items=histograms.items),
        )
        return records, suggested
