"""What closed sessions give: their records, baskets, and lessons for the learners."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from models.kernels import Array, offsets_of
from models.purchase_features import PRICE, WIDTH
from state.columns import BUY, CART, CLICK
from state.sessions.layout import LONGEST_SESSION_US
from state.sessions.table import Extract, SessionTable
from streams.engine.knowledge import Knowledge
from streams.engine.records import (
    BASKETS,
    NO_OUTCOMES,
    NO_SAMPLES,
    NO_SEQUENCES,
    OUTCOMES,
    SAMPLES,
    SEQUENCES,
    SESSIONS,
    lists_of,
    table_of,
)


@dataclass(frozen=True)
class Closed:
    records: pa.Table  # SESSIONS, without their final scores
    baskets: pa.Table
    outcomes: pa.Table
    samples: pa.Table
    sequences: pa.Table
    last_rows: Array
    is_scored: Array
    knowledge: Knowledge

    @property
    def sessions(self) -> pa.Table:
        """The finished records. Making them changes no state, so a driver may do it on another thread."""
        scores = np.zeros(len(self.records), np.float32)
        scores[self.is_scored] = self.knowledge.score_finished(self.last_rows)
        place = SESSIONS.get_field_index("final_score")
        return self.records.set_column(place, "final_score", pa.array(scores, mask=~self.is_scored))


def closed_of(extract: Extract, table: SessionTable, knowledge: Knowledge, *, scoring: bool) -> Closed:
    sessions = extract.sessions
    too_long = sessions["end"] - sessions["start"] > LONGEST_SESSION_US
    no_pairs = (sessions["overflowed"] != 0) | too_long[:, None]
    lists = [lists_of(offsets, table.items.texts(records["item"])) for offsets, records in extract.entries]
    records = table_of(
        SESSIONS,
        session=table.ids.texts(sessions["id"]),
        user=table.users.texts(sessions["user"]),
        start=sessions["start"],
        end=sessions["end"],
        clicks=sessions["clicks"],
        items=lists[CLICK],
        carted=lists[CART],
        bought=lists[BUY],
        purchased=sessions["purchased"],
        final_score=pa.nulls(len(sessions), pa.float32()),
        oversized=no_pairs[:, CLICK] | no_pairs[:, BUY],
    )
    baskets = []
    for kind, event_type in enumerate((CLICK, BUY)):
        paired = np.flatnonzero((sessions["entry_count"][:, event_type] > 0) & ~no_pairs[:, event_type])
        kinds, days = np.full(len(paired), kind, np.int8), sessions["end_day"][paired]
        baskets.append(table_of(BASKETS, kind=kinds, day=days, items=lists[event_type].take(paired)))
    outcomes, samples, sequences = NO_OUTCOMES, NO_SAMPLES, NO_SEQUENCES
    if scoring:
        prices = lists_of(extract.entries[BUY].offsets, extract.entries[BUY].records["features"][:, PRICE])
        labels = {"end": sessions["end"], "purchased": sessions["purchased"]}
        outcomes = table_of(OUTCOMES, **labels, items=lists[CLICK], bought=lists[BUY], prices=prices)
        samples = _samples(table, sessions, knowledge.outlook.sample_one_in)
        sequences = table_of(SEQUENCES, end=sessions["end"], clicks=table.trails(sessions))
        sequences = sequences.filter((sessions["trail_length"] > 0) & ~no_pairs[:, CLICK])
    scored = sessions["scored"] > 0
    last_rows = table.last_rows(sessions["slot"][scored])
    return Closed(records, pa.concat_tables(baskets), outcomes, samples, sequences, last_rows, scored, knowledge)


def _samples(table: SessionTable, sessions: Array, one_in: int) -> pa.Table:
    """Every buyer, and one in so many of the others, drawn by their serial numbers."""
    is_drawn = ((sessions["serial"] * 0x9E3779B1) >> 16) % one_in == 0
    drawn = sessions.take(np.flatnonzero((sessions["scored"] > 0) & (sessions["purchased"] | is_drawn)))
    counts, earlier = table.earlier_rows(drawn)
    return table_of(
        SAMPLES,
        last_row=_rows(table.last_rows(drawn["slot"])),
        earlier_rows=lists_of(offsets_of(counts), _rows(earlier)),
        scored=drawn["scored"],
        purchased=drawn["purchased"],
        weight=np.where(drawn["purchased"], 1, one_in),
    )


def _rows(features: Array) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(features.ravel(), WIDTH)
